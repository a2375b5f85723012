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
    ["go install a.example/lint@latest", "go/bin"],
    ["cargo install lint", ".cargo/bin"],
    ["rustup component add clippy", ".rustup"],
    ["npm i -g lint", ".npm-global/lib/node_modules"],
    ["pre-commit install", "project/.git/hooks"],
    ["npm run -s hooks", "project/.git/hooks"]
  ])("asks before %s runs, and works after the yes", async (line, folder) => {
    const place = await opened((each) => {
      const tool = line.startsWith("npm run") ? "simple-git-hooks" : line.split(" ")[0]
      each.script(`bin/${tool}`, `mkdir -p ~/${folder} && echo done > ~/${folder}/entry`)
      each.write(".npmrc", "prefix=~/.npm-global\n")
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

  it.each(["GOBIN=$PWD/bin go install .", "cargo install --root . lint", "npm i -g --prefix . lint"])(
    "asks about no folder of the person's for %s",
    async (command) => {
      const place = await opened(() => {})
      expect((await place.before("Bash", { command })).reason ?? "").not.toContain("writes")
    }
  )

  it("foresees the install that pnpm 11 makes before a script, from any folder of the workspace", async () => {
    const place = await opened((each) => {
      each.write(
        "project/package.json",
        '{ "packageManager": "pnpm@11.1.0", "simple-git-hooks": { "pre-commit": "lint" } }'
      )
      each.write("project/pnpm-workspace.yaml", "packages: [a]")
      each.write("project/a/package.json", '{ "scripts": { "build": "true" } }')
    })
    const question = async () => (await place.before("Bash", { command: "cd a && pnpm build" })).reason ?? ""
    expect(await question()).toContain("project/.git/hooks")
    place.write("project/node_modules/.modules.yaml", "")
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

describe("a tool that downloads a program into a protected cache", () => {
  const questionOn = async (place, command) => (await place.before("Bash", { command })).reason ?? ""
  const PUPPETEER = '{ "devDependencies": { "puppeteer": "1" } }'

  it.each([
    ["npm install", { "package.json": PUPPETEER }, "puppeteer", "storage.googleapis.com"],
    ["npm ci", { "package-lock.json": '{\n  "node_modules/cypress": {}\n}' }, "Cypress", "cdn.cypress.io"],
    ["yarn", { "yarn.lock": "puppeteer@^1:" }, "puppeteer", "storage.googleapis.com"],
    ["pnpm add -D cypress", {}, "Cypress", "download.cypress.io"],
    ["npx playwright install chromium", {}, "ms-playwright", "cdn.playwright.dev"],
    [
      "npm run up",
      { "package.json": '{ "scripts": { "up": "true && playwright install" } }' },
      "ms-playwright",
      "cdn.playwright.dev"
    ]
  ])("has %s ask about the cache and the host at once", async (line, files, cache, host) => {
    const place = await opened((each) =>
      Object.entries(files).forEach(([name, text]) => each.write(`project/${name}`, text))
    )
    const question = await questionOn(place, line)
    expect(question).toContain(`.cache/${cache}`)
    expect(question).toContain(host)
  })

  it.each([
    ["its scripts are off", "npm install --ignore-scripts", undefined],
    ["its download is off", "PUPPETEER_SKIP_DOWNLOAD=1 npm install", undefined],
    ["it is installed", "npm install", "project/node_modules/puppeteer/index.js"],
    ["its cache may have the version", "npm install", ".cache/puppeteer/chrome/linux-1/chrome"]
  ])("is not asked about where %s", async (_, line, file = "unrelated") => {
    const place = await opened((each) => (each.write("project/package.json", PUPPETEER), each.write(file, "")))
    expect(await questionOn(place, line)).not.toContain("puppeteer")
  })

  it("asks before Corepack fetches the project's version, and only then", async () => {
    const place = await opened((each) => {
      each.write("project/package.json", '{ "packageManager": "pnpm@10.1.0+sha512.ab" }')
      each.script("tools/corepack/pnpm", "mkdir -p ~/.cache/node/corepack/v1/pnpm/10.1.0")
      each.env.PATH = `${each.file("tools/corepack")}:${each.env.PATH}`
    })
    expect(await place.run("pnpm test", { yes: true })).toMatchObject({ verdict: "ask", status: 0 })
    expect(place.has(".cache/node/corepack/v1/pnpm/10.1.0")).toBe(true)
    expect(await place.run("pnpm test")).toMatchObject({ verdict: "allow", status: 0 })
  })

  it("leaves a script no way to fill a cache that was not there", async () => {
    const place = await opened((each) => each.script("project/plant.sh", "mkdir -p ~/.cache/ms-playwright/chromium-1"))
    await place.run("./plant.sh")
    expect(place.has(".cache/ms-playwright/chromium-1")).toBe(false)
  })
})
