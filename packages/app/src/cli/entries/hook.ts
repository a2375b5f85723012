/** `highwater hook CLIENT`, when it has no flags but those that `init` writes. */

import { readSync, writeSync } from "node:fs"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { blocking, type HookResponse, LONGEST_EVENT, respond } from "../../adapters/hooks/respond.js"
import { HOOK_CLIENTS } from "../../classify/hookSettings.js"
import { hookOptions, readFlags, runLean } from "./lean.js"

const [, name = "", ...flags] = process.argv.slice(2)

/** Node's streams for stdin and stdout would take longer to load than the decision does. */
const whenReady = (step: () => number): number => {
  for (;;) {
    const outcome = Either.try(step)
    if (Either.isRight(outcome)) return outcome.right
    if (!(outcome.left instanceof Error && "code" in outcome.left && outcome.left.code === "EAGAIN")) return 0
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1)
  }
}

const readInput = (): Buffer => {
  const chunks: Array<Buffer> = []
  for (let size = 0; size <= LONGEST_EVENT;) {
    const chunk = Buffer.allocUnsafe(65_536)
    const count = whenReady(() => readSync(0, chunk))
    if (count === 0) break
    chunks.push(chunk.subarray(0, count))
    size += count
  }
  return Buffer.concat(chunks)
}

const leave = ({ status, stdout, stderr }: HookResponse): never => {
  for (const [fd, bytes] of [
    [1, Buffer.from(stdout)],
    [2, Buffer.from(stderr)]
  ] as const)
    for (let done = 0; done < bytes.length;) done += whenReady(() => writeSync(fd, bytes, done)) || bytes.length
  return process.exit(status)
}

process.on("uncaughtException", (error) => leave(blocking(error.message)))

const client = HOOK_CLIENTS.find((each) => each === name) ?? leave(blocking(`there is no client named ${name}`))
const input = readInput()
// Each kind of event runs other code, which the launcher then adds to its cache.
Reflect.set(
  process,
  Symbol.for("highwater/path"),
  [/"(PreToolUse|BeforeTool)"/, /"command"/].reduce(
    (path, sign) => path * 2 + Number(sign.test(input.toString("latin1", 0, 4096))),
    0
  )
)
runLean(Effect.map(respond(client, input, hookOptions(readFlags(flags).all)), leave))
