import { mkdirSync } from "node:fs"
import { describe, expect, it } from "@effect/vitest"
import { Workplace } from "../support/Workplace.js"

const opened = (prepare) => {
  const place = new Workplace()
  prepare(place)
  return place.open()
}

describe("a tool that writes what a shell or git acts on", () => {
  it.each([
    ["direnv allow", ".local/share/direnv/allow"],
    ["mise trust", ".local/state/mise/trusted-configs"],
    ["pyenv rehash", ".pyenv/shims"],
    ["pre-commit install", "project/.git/hooks"],
    ["npm run -s hooks", "project/.git/hooks"]
  ])("asks before %s runs, and works after the yes", async (line, folder) => {
    const place = await opened((each) => {
      for (const tool of ["direnv", "mise", "pyenv", "pre-commit", "simple-git-hooks"])
        each.script(`bin/${tool}`, `mkdir -p ~/${folder} && echo done > ~/${folder}/entry`)
      each.write("project/package.json", '{ "scripts": { "hooks": "simple-git-hooks" } }')
      mkdirSync(each.file(".pyenv/shims"), { recursive: true })
      each.env.PATH += `:${each.file(".pyenv/shims")}`
    })
    expect(await place.run(line, { yes: true })).toMatchObject({ verdict: "ask", status: 0 })
    expect(place.read(`${folder}/entry`)).toBe("done\n")
    place.script("project/later.sh", `cat ~/${folder}/entry; touch ~/${folder}/unasked`)
    expect((await place.run("./later.sh")).stdout).toBe("done\n")
    expect(place.has(`${folder}/unasked`)).toBe(false)
  })

  it("asks before an install only while simple-git-hooks has yet to write its hooks", async () => {
    const place = await opened((each) =>
      each.write("project/package.json", '{ "simple-git-hooks": { "pre-commit": "lint" } }')
    )
    const question = async () => (await place.before("Bash", { command: "npm install" })).reason
    expect(await question()).toContain(".git/hooks")
    place.write("project/.git/hooks/pre-commit", "#!/bin/sh\nlint")
    expect(await question()).not.toContain(".git/hooks")
  })

  it("is not promised a question that would not open a masked file", async () => {
    const place = await opened((each) => each.write("project/.mcp.json", "{}"))
    place.script("project/write.sh", "echo '{ }' > .mcp.json")
    const { told } = await place.run("./write.sh")
    expect(told).toContain("HIGHWATER_SECRETS=1")
    expect(told).not.toContain("again")
  })

  it("is not promised a question that an earlier yes has answered", async () => {
    const place = await opened((each) => each.commit({ ".curlrc": "ours" }))
    place.script("project/write.sh", "echo new > .curlrc")
    await place.run("echo mine > .curlrc", { yes: true })
    expect((await place.run("./write.sh")).all).toContain("again, and it may write there")
    expect(await place.run("./write.sh")).toMatchObject({ verdict: "allow", status: 0 })
  })
})
