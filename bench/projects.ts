/** The two machines on which confinement is measured: a tiny project, and a large one in a crowded home. */

import { execFileSync, spawn } from "node:child_process"
import { once } from "node:events"
import { mkdirSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { beside, newDirectory } from "./measure.js"

export interface Setting {
  readonly user: string
  readonly cwd: string
  readonly variables: Readonly<Record<string, string>>
  readonly close?: () => void
}

const write = (path: string, text: string): void => {
  mkdirSync(dirname(path), { recursive: true })
  writeFileSync(path, text)
}

const git = (cwd: string, ...args: ReadonlyArray<string>): void =>
  void execFileSync("git", ["-c", "user.name=A", "-c", "user.email=a@example.com", "-c", "gc.auto=0", ...args], { cwd })

const dotenv = (index: number): string => `PORT=${3000 + index}\nAPI_TOKEN=tok${index}Zq8Lm2Xv9Rt4Kw7Np3Yd6Hs1\n`

const project = (fill: (cwd: string) => void): Setting => {
  const user = newDirectory()
  const cwd = join(user, "code/app")
  write(join(cwd, ".gitignore"), ".env\n")
  write(join(cwd, ".env"), dotenv(0))
  write(join(cwd, "src/main.ts"), "export {}\n")
  fill(cwd)
  git(cwd, "init", "-q")
  git(cwd, "add", ".")
  git(cwd, "commit", "-qm", "Start")
  // So deep that the sandboxes of the person who runs this do not find its sockets.
  const TMPDIR = join(newDirectory(), "a/tmp")
  mkdirSync(TMPDIR, { recursive: true })
  return { user, cwd, variables: { TMPDIR } }
}

export const tiny = (): Setting => project(() => {})

const [PACKAGES, FILES_IN_FOLDER, CHECKOUTS, PORTS, DEAD_SOCKETS] = [300, 10, 200, 200, 1500]

export const large = async (files = 150_000): Promise<Setting> => {
  const setting = project((cwd) => {
    for (let index = 0; index < PACKAGES; index++) {
      const root = join(cwd, "packages", `p${index}`)
      write(join(root, ".env"), dotenv(index))
      write(join(root, "CLAUDE.md"), "Run the tests.\n")
      for (let folder = 0; folder < files / PACKAGES / FILES_IN_FOLDER; folder++) {
        mkdirSync(join(root, "src", `m${folder}`), { recursive: true })
        for (let file = 0; file < FILES_IN_FOLDER; file++)
          writeFileSync(join(root, "src", `m${folder}`, `f${file}.ts`), "")
      }
    }
  })
  for (let index = 0; index < CHECKOUTS; index++) {
    const root = join(setting.user, "code", `other${index}`)
    write(join(root, ".env"), dotenv(index))
    write(join(root, "CLAUDE.md"), "Run the tests.\n")
    git(root, "init", "-q")
  }
  const args = [beside("raw/crowd.mjs"), setting.variables.TMPDIR ?? "", String(DEAD_SOCKETS), String(PORTS)]
  const crowd = spawn(process.execPath, args, { stdio: ["pipe", "pipe", "inherit"] })
  await once(crowd.stdout, "data")
  return { ...setting, close: () => void crowd.kill() }
}
