import { cpSync, mkdirSync, renameSync, rmSync, symlinkSync } from "node:fs"
import { expect, it } from "@effect/vitest"
import { lastingPath } from "../../src/classify/lastingPath.js"
import { Home } from "../support/Home.js"
import { BIN } from "../support/paths.js"

it.each([
  ["/opt/homebrew/Cellar/node/25.2.1_1/bin/node", "/opt/homebrew/opt/node/bin/node"],
  ["/usr/local/Cellar/node@22/22.1.0/bin/node", "/usr/local/opt/node@22/bin/node"],
  ["/snap/node/10653/bin/node", "/snap/node/current/bin/node"],
  ["/usr/bin/node", "/usr/bin/node"]
])("%s lasts as %s", (path, lasting) => {
  expect(lastingPath(path, () => true)).toBe(lasting)
})

const withHomebrew = () => {
  const home = new Home("version: 1\nconfine: never\n")
  const node = home.file("brew/Cellar/node/22.1.0/bin/node")
  cpSync(process.execPath, node)
  mkdirSync(home.file("brew/opt"))
  symlinkSync("../Cellar/node/22.1.0", home.file("brew/opt/node"))
  home.write(".claude/settings.json", "{}")
  const upgrade = () => {
    renameSync(home.file("brew/Cellar/node/22.1.0"), home.file("brew/Cellar/node/22.2.0"))
    rmSync(home.file("brew/opt/node"))
    symlinkSync("../Cellar/node/22.2.0", home.file("brew/opt/node"))
  }
  return { home, node, upgrade }
}

it("doctor finds a wrapper that Homebrew's next Node would break, and after init an upgrade breaks nothing", async () => {
  const { home, node, upgrade } = withHomebrew()
  const old = { command: node, args: [BIN, "run", "--name", "old", "--client", "claude-code", "--", "true"] }
  home.write(".claude.json", JSON.stringify({ mcpServers: { old, fresh: { command: "true" } } }))
  expect((await home.cli("doctor")).stdout).toContain(`the next upgrade of Node removes ${node}`)

  expect(await home.exec([node, BIN, "init", "--yes"])).toMatchObject({ status: 0 })
  upgrade()
  expect((await home.json("doctor")).findings).toEqual([])
})
