/** `highwater hook CLIENT`: passes the event on stdin to the resident, and prints its answer. */

import { read, readFileSync, writeSync } from "node:fs"
import { parseArgs } from "node:util"
import { printable } from "../../../model/printable.js"
import type { HookResponse } from "../messages.js"
import { blockedBecause, DEADLINE_SECONDS, ENVIRONMENT_FLAG, LONGEST_EVENT } from "../terms.js"
import { ask, callerWith, enterHome } from "./ask.js"

const isBusy = (error: unknown): boolean => error instanceof Error && "code" in error && error.code === "EAGAIN"

/** Node's streams for stdin and stdout would take longer to load than the decision does. */
const leave = ({ status, stdout, stderr }: HookResponse): never => {
  for (const [index, bytes] of [stdout, stderr].map((text) => Buffer.from(text)).entries())
    for (let done = 0; done < bytes.length;)
      try {
        done += writeSync(index + 1, bytes, done)
      } catch (error) {
        if (!isBusy(error)) process.exit(2)
      }
  return process.exit(status)
}

/** Any status but 2 would let the call run. */
const block = (error: unknown): never =>
  leave({
    status: 2,
    stdout: "",
    stderr: `${printable(blockedBecause(error instanceof Error ? error.message : String(error)))}\n`
  })

const readEvent = (then: (text: string) => void, chunks: Array<Buffer> = [], size = 0): void =>
  read(0, Buffer.allocUnsafe(65_536), 0, 65_536, null, (error, count, buffer) => {
    if (isBusy(error)) setTimeout(() => readEvent(then, chunks, size), 1)
    else if (error !== null || count === 0) then(new TextDecoder().decode(Buffer.concat(chunks)))
    else if (size + count > LONGEST_EVENT) block("the event is longer than the limit of 64 MiB")
    else readEvent(then, chunks.concat(buffer.subarray(0, count)), size + count)
  })

export const passEventOn = (argv: ReadonlyArray<string>): void => {
  process.on("uncaughtException", block)
  const options = { home: { type: "string" }, [ENVIRONMENT_FLAG]: { type: "string" } } as const
  const { home, [ENVIRONMENT_FLAG]: fd } = parseArgs({ args: [...argv], options, strict: false }).values
  const caller = callerWith(argv, fd === undefined ? undefined : readFileSync(Number(fd)))
  enterHome(caller, home)
  readEvent((text) => void ask(caller, { kind: "event", text }, DEADLINE_SECONDS - process.uptime()).then(leave, block))
}
