/** The process's own input and output. */

import { createInterface } from "node:readline"
import * as Arr from "effect/Array"
import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import * as Logger from "effect/Logger"
import * as Scope from "effect/Scope"
import { printable, printableLines } from "../model/printable.js"
import { CannotDo, WrongCall } from "./Error.js"

export class OutputClosed extends Data.TaggedError("OutputClosed") {}

/** Notes that nobody reads are dropped past this, since they must never hold up a call. */
const MAX_UNREAD_NOTES = 1024 * 1024

// A failed write is reported to its own callback.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {})

export const write = (output: string | Uint8Array): Effect.Effect<void, Error> =>
  Effect.async((resume) => {
    process.stdout.write(output, (error) => {
      if (!error) return resume(Effect.void)
      resume(Effect.fail("code" in error && error.code === "EPIPE" ? new OutputClosed() : error))
    })
  })

/** Each text is one line, with its control characters escaped. */
export const print = (...lines: ReadonlyArray<string>): Effect.Effect<void, Error> => printAll(lines)

export const printAll = (lines: ReadonlyArray<string>): Effect.Effect<void, Error> =>
  lines.length === 0 ? Effect.void : write(lines.map((line) => `${printable(line)}\n`).join(""))

export const printJson = (value: unknown): Effect.Effect<void, Error> => print(JSON.stringify(value))

/** Prints the value as JSON if that was asked for, and otherwise the lines. */
export const show = (
  json: boolean | undefined,
  value: unknown,
  lines: ReadonlyArray<string>
): Effect.Effect<void, Error> => (json ? printJson(value) : printAll(lines))

/** Bytes as they are, unless a terminal would obey them. */
export const writePayload = (bytes: Uint8Array): Effect.Effect<void, Error> =>
  write(process.stdout.isTTY ? printableLines(Buffer.from(bytes).toString()) : bytes)

const writeNote = (text: string): void => {
  if (process.stderr.writableLength < MAX_UNREAD_NOTES) process.stderr.write(`highwater: ${printable(text)}\n`)
}

export const note = (text: string): Effect.Effect<void> => Effect.sync(() => writeNote(text))

export const logger: Logger.Logger<unknown, void> = Logger.make(({ message }) =>
  writeNote(Arr.ensure(message).join(" "))
)

export const whenFlushed = (done: () => void): void => {
  process.stdout.write("", () => {
    setTimeout(done, 100)
    process.stderr.write("", done)
  })
}

/** Succeeds only on the person's word: --yes, or "y" typed at a terminal. */
export const confirm = (question: string, yes: boolean | undefined): Effect.Effect<void, WrongCall | CannotDo> => {
  if (yes) return Effect.void
  if (!process.stdin.isTTY) {
    return new WrongCall({ message: "nothing was done: this needs a terminal to confirm on, or --yes" })
  }
  return Effect.async((resume) => {
    const lines = createInterface({ input: process.stdin, output: process.stderr })
    const declined = new CannotDo({ message: "nothing was done" })
    lines.on("close", () => resume(declined))
    lines.question(`${printable(question)} [y/N] `, (answer) => {
      resume(/^y(es)?$/i.test(answer.trim()) ? Effect.void : declined)
      lines.close()
    })
  })
}

const BAR_WIDTH = 30

/** Draws a bar on a terminal's stderr until the scope closes. */
export const progressBar = (
  title: string,
  total: number
): Effect.Effect<(done: number) => Effect.Effect<void>, never, Scope.Scope> =>
  Effect.gen(function* () {
    if (!process.stderr.isTTY) return () => Effect.void
    yield* Effect.addFinalizer(() => Effect.sync(() => process.stderr.write("\r\x1b[K")))
    return (done: number) =>
      Effect.sync(() => {
        const share = Math.min(1, done / Math.max(1, total))
        const bar = "#".repeat(Math.round(share * BAR_WIDTH)).padEnd(BAR_WIDTH, "-")
        process.stderr.write(`\r\x1b[K${title.slice(0, 32)} [${bar}] ${Math.round(share * 100)}%`)
      })
  })
