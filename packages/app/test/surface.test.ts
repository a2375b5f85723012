import { readFileSync } from "node:fs"
import { join } from "node:path"
import { expect, it } from "@effect/vitest"
import * as App from "highwater"
import * as Blobs from "highwater/blobs"
import * as Control from "highwater/control"
import * as Postgres from "highwater/postgres"
import * as Promised from "highwater/promise"
import * as State from "highwater/state"
import { Home } from "./support/Home.js"
import { ROOT } from "./support/paths.js"

const promised = JSON.parse(readFileSync(new URL("surface.json", import.meta.url), "utf8"))

const namesIn = (module) =>
  Object.entries(module).flatMap(([name, value]) =>
    value[Symbol.toStringTag] === "Module" ? Object.keys(value).map((inner) => `${name}.${inner}`) : [name]
  )

/** Each command's help, by the command's words. */
const helps = async (home, words = []) => {
  const help = await home.ok(...words, "--help")
  const commands = [...(help.split("Commands:")[1] ?? "").split("Example:")[0].matchAll(/^ {2}(?!help\b)(\w+)/gm)]
  const below = await Promise.all(commands.map(([, name]) => helps(home, [...words, name])))
  return Object.assign({ [["highwater", ...words].join(" ")]: help }, ...below)
}

it("the exports are those that were promised", () => {
  const modules = {
    highwater: App,
    "highwater/promise": Promised,
    "highwater/state": State,
    "highwater/control": Control,
    "highwater/blobs": Blobs,
    "highwater/postgres": Postgres
  }
  const found = Object.fromEntries(
    Object.entries(modules).map(([name, module]) => [
      name,
      namesIn(module)
        .toSorted((a, b) => a.localeCompare(b, "en"))
        .join(" ")
    ])
  )

  expect(found).toEqual(promised.exports)
})

it("the commands and flags are those that were promised, each with an example and in the docs", async () => {
  const all = Object.entries(await helps(new Home()))
  const flagsIn = (help) =>
    [...help.split("Global Options:")[0].matchAll(/^ {2}(?:-\w, )?(--(?!help)[\w-]+)/gm)].map(([, flag]) => flag)

  expect(Object.fromEntries(all.map(([command, help]) => [command, flagsIn(help).join(" ")]))).toEqual(promised.flags)
  const docs = readFileSync(join(ROOT, "docs/command-line.md"), "utf8")
  for (const [command, help] of all) {
    expect(help).toContain(`Example:\n  ${command}`)
    expect(flagsIn(help).filter((flag) => !docs.includes(flag))).toEqual([])
  }
})
