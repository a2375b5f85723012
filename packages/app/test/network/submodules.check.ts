import { readFileSync } from "node:fs"
import { expect, it } from "@effect/vitest"
import { CANARY } from "../support/Workplace.js"
import { online } from "./online.js"

const HUB = "https://github.com/me"

/** The project and its submodule `lib` are private, and each remote is one commit ahead. git's dumb protocol serves them. */
const withSubmodule = async () => {
  const { place, web } = await online({
    prepare: (each) => {
      const git = (folder, line) => each.git("-C", each.file(folder), ...line.split(" "))
      const local = `-c protocol.file.allow=always -c url.${each.file("hub")}.insteadOf=${HUB}`
      git(".", "init -q hub/lib")
      git("hub/lib", "commit -q --allow-empty -m first")
      git("project", `${local} submodule -q add ${HUB}/lib`)
      git("project", "commit -qm lib")
      git(".", `${local} clone -q --recurse-submodules project hub/app`)
      git("project", `remote add origin ${HUB}/app`)
      git("project", `${local} fetch -q`)
      git("project", "branch -qu origin/main")
      each.write("hub/lib/new.txt", "new\n")
      git("hub/lib", "add new.txt")
      git("hub/lib", "commit -qm second")
      git("hub/app", `${local} submodule -q update --remote`)
      git("hub/app", "commit -qam newer")
      for (const name of ["app", "lib"]) git(`hub/${name}`, "update-server-info")
      git(".", "config --global credential.helper store")
      each.write(".git-credentials", `https://me:${CANARY}@github.com\n`)
    }
  })
  web.wantsLogin = ({ login }) => login !== `me:${CANARY}`
  web.otherwise = (url) => {
    const name = url.replace(/^.*?\/me\/(\w+)/, "hub/$1/.git")
    return place.has(name) ? readFileSync(place.file(name)) : undefined
  }
  return place
}

it.each([
  [`git clone -q --recurse-submodules ${HUB}/app copy`, "copy/lib"],
  ["git pull -q --recurse-submodules", "lib"],
  ["git fetch -q --recurse-submodules && git checkout -q --recurse-submodules origin/main", "lib"],
  ["git submodule update --remote", "lib"],
  ["git submodule update --init --remote --merge", "lib"]
])("%s brings a private submodule up to date, unasked", async (line, folder) => {
  const place = await withSubmodule()
  const { verdict, reason, status, all } = await place.run(line)
  expect(verdict, reason).toBe("allow")
  expect(status, all).toBe(0)
  expect(all).not.toContain("highwater")
  expect(place.read(`project/${folder}/new.txt`)).toBe("new\n")
})

it("git asks before it follows a submodule's branch into which a script has put a protected file", async () => {
  const place = await withSubmodule()
  place.script(
    "project/plant.sh",
    `cd lib; blob=$(echo theirs | git hash-object -w --stdin)
    tree=$(printf '100644 blob %s\\t.mcp.json\\n' $blob | git mktree)
    git update-ref refs/remotes/origin/main $(git commit-tree -m planted $tree)`
  )
  await place.run("./plant.sh")
  expect(await place.run("git submodule update --remote --no-fetch")).toMatchObject({
    verdict: "ask",
    reason: expect.stringContaining("lib/.mcp.json")
  })
})
