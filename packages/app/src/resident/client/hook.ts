/** `highwater hook CLIENT`: passes the event on stdin to the resident, and prints its answer. */

import { readFileSync, readSync, writeSync } from "node:fs"
import { parseArgs } from "node:util"
import {
  blockedBecause,
  DEADLINE_SECONDS,
  ENVIRONMENT_FLAG,
  LONGEST_EVENT,
  type HookResponse
} from "../../exec/terms.js"
import { printable } from "../../model/printable.js"
import { writeRequest } from "../messages.js"
import { ask } from "./ask.js"
import { hasCode, messageOf } from "./attempt.js"
import { callerWith } from "./caller.js"
import { enterHome } from "./findResident.js"

/** Node's streams for stdin and stdout would take longer to load than the decision does. */
const whenReady = (step: () => number): number => {
  for (;;)
    try {
      return step()
    } catch (error) {
      if (!hasCode(error, "EAGAIN")) return 0
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1)
    }
}

const leave = ({ status, stdout, stderr }: HookResponse): never => {
  for (const [index, bytes] of [stdout, stderr].map((text) => Buffer.from(text)).entries())
    for (let done = 0; done < bytes.length;) done += whenReady(() => writeSync(index + 1, bytes, done)) || bytes.length
  return process.exit(status)
}

/** Any status but 2 would let the call run. */
const block = (error: unknown): never =>
  leave({
    status: 2,
    stdout: "",
    stderr: `${printable(blockedBecause(messageOf(error)))}\n`
  })

const readEvent = (): string => {
  const chunks: Array<Buffer> = []
  for (let size = 0; size <= LONGEST_EVENT;) {
    const chunk = Buffer.allocUnsafe(65_536)
    const count = whenReady(() => readSync(0, chunk))
    if (count === 0) return Buffer.concat(chunks).toString()
    chunks.push(chunk.subarray(0, count))
    size += count
  }
  return block("the event is longer than the limit of 64 MiB")
}

export const passEventOn = (argv: ReadonlyArray<string>): void => {
  process.on("uncaughtException", block)
  const options = { home: { type: "string" }, [ENVIRONMENT_FLAG]: { type: "string" } } as const
  const { home, [ENVIRONMENT_FLAG]: fd } = parseArgs({ args: [...argv], options, strict: false }).values
  const caller = callerWith(argv, fd === undefined ? undefined : readFileSync(Number(fd)))
  const text = readEvent()
  ask(enterHome(caller, home), writeRequest(caller, text), DEADLINE_SECONDS - process.uptime()).then(leave, block)
}
