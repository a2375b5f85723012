import { spawn } from "node:child_process"
import { once } from "node:events"
import { writeFileSync } from "node:fs"
import { join } from "node:path"
import * as Arr from "effect/Array"
import { listField, textField } from "../packages/app/src/model/json.js"
import { beside, BIN, newDirectory, timed } from "./measure.js"
import { onJsonLines } from "./raw/lines.mjs"

export interface Caller {
  readonly pid: number | undefined
  readonly call: (size: number) => Promise<void>
  readonly end: () => Promise<unknown>
}

const SERVER = [process.execPath, beside("raw/server.mjs")]

const callerOf = (args: ReadonlyArray<string>): Caller => {
  const child = spawn(process.execPath, args, { stdio: ["pipe", "pipe", "inherit"] })
  const waiting = new Map<unknown, (answer: string | undefined) => void>()
  let id = 0
  onJsonLines(child.stdout, (message) => {
    waiting.get(message.id)?.(textField(listField(message, "result", "content")[0], "text"))
    waiting.delete(message.id)
  })
  return {
    pid: child.pid,
    call: async (size) => {
      const params = { name: "read_text_file", arguments: { path: "/srv/notes/today.txt", size } }
      child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id: ++id, method: "tools/call", params })}\n`)
      const text = await new Promise<string | undefined>((resolve) => waiting.set(id, resolve))
      // A refusal would be quick too.
      if (text?.length !== size) throw new Error(`not the server's answer: ${text?.slice(0, 300)}`)
    },
    end: () => once(child.stdin.end() && child, "close")
  }
}

/** A home as init leaves it for a filesystem server. */
export const newHome = (): string => {
  const home = newDirectory()
  writeFileSync(join(home, "policy.yaml"), "version: 1\nservers: { files: { use: filesystem } }\n")
  return home
}

export const runArguments = (home: string, server = SERVER, flags: ReadonlyArray<string> = []): Array<string> => [
  BIN,
  "run",
  ...flags,
  "--home",
  home,
  "--name",
  "files",
  "--",
  ...server
]

export const throughHighwater = (home = newHome(), flags: ReadonlyArray<string> = []): Caller =>
  callerOf(runArguments(home, SERVER, flags))

export const throughFloor = (): Caller =>
  callerOf([beside("raw/floorProxy.mjs"), join(newDirectory(), "journal"), ...SERVER])

/** Calls per second, with so many in flight. */
export const rate = async (inFlight: number, each: number, call: (lane: number) => Promise<unknown>): Promise<number> =>
  (inFlight * each * 1000) /
  (await timed(1, () => Promise.all(Arr.makeBy(inFlight, (lane) => timed(each, () => call(lane))))))
