import { execFileSync, spawnSync } from "node:child_process"
import { writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect, it } from "@effect/vitest"
import { scratch } from "../../../state/test/support/scratch.js"
import { DIALECTS, dotenvFile, expectFaithful } from "../support/dotenvFiles.js"
import { masked } from "../support/masking.js"
import { scaled, seeded } from "../support/seeded.js"

const run = (folder, program, ...words) =>
  execFileSync(program, words, { cwd: folder, env: { PATH: process.env.PATH, HOME: folder }, maxBuffer: 2 ** 28 })

/** Each reads the named files, and gives their values by name. */
const PARSERS = {
  python: (folder, names) => {
    const script = "import dotenv, json, sys; print(json.dumps({n: dotenv.dotenv_values(n) for n in sys.argv[1:]}))"
    return JSON.parse(run(folder, "/usr/bin/python3", "-c", script, ...names))
  },
  compose: (folder, names) => {
    const services = Object.fromEntries(names.map((name) => [name, { image: "none", env_file: name }]))
    writeFileSync(join(folder, "compose.yaml"), JSON.stringify({ name: "dialects", services }))
    const config = JSON.parse(run(folder, "docker-compose", "config", "--format", "json"))
    return Object.fromEntries(names.map((name) => [name, config.services[name].environment ?? {}]))
  }
}

it.each(Object.keys(PARSERS))("%s reads the same names and harmless values from a stand-in file", (dialect) => {
  const [folder, random] = [scratch(), seeded(dialect)]
  const files = Array.from({ length: scaled(300, 3000) }, () => dotenvFile(random, DIALECTS[dialect]))
  const names = files.flatMap(({ text }, index) => {
    writeFileSync(join(folder, `real${index}`), text, "latin1")
    writeFileSync(join(folder, `seen${index}`), masked(text), "latin1")
    return [`real${index}`, `seen${index}`]
  })
  const values = PARSERS[dialect](folder, names)
  files.forEach((file, index) => expectFaithful(file, values[`real${index}`], values[`seen${index}`]))
})

it.each([
  ["the shell", /[Ss]yntax error/, "sh", "hidden"],
  ["bash", /syntax error/, "bash", "hidden"],
  ["PHP", /Parse error/, "php", "hidden"],
  [
    "Python's INI",
    /MissingSectionHeaderError/,
    "/usr/bin/python3",
    "-c",
    "import configparser as c; c.ConfigParser().read('hidden')"
  ],
  ["git's INI", /bad config line 1/, "git", "config", "--file", "hidden", "--list"]
])("a file that is masked whole is a syntax error in %s", (_, error, program, ...words) => {
  const folder = scratch()
  writeFileSync(join(folder, "hidden"), masked("a = 1", "terraform.tfvars"))
  const { status, stdout, stderr } = spawnSync(program, words, { cwd: folder, encoding: "utf8" })
  expect(stdout + stderr).toMatch(error)
  expect(status).not.toBe(0)
})
