/** A command's input and output. */

import { createInterface } from "node:readline"
import type { Readable, Writable } from "node:stream"
import * as Arr from "effect/Array"
import * as Context from "effect/Context"
import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import * as FiberRef from "effect/FiberRef"
import * as FiberRefs from "effect/FiberRefs"
import * as Logger from "effect/Logger"
import * as Scope from "effect/Scope"
import { CurrentMachine } from "../host/CurrentMachine.js"
import { asFailed, Failed } from "../model/causes.js"
import type { Machine } from "../model/Machine.js"
import { printable, printableLines, withFullDocPaths } from "../model/printable.js"
import { CannotDo, WrongCall } from "./Error.js"

export class OutputClosed extends Data.TaggedError("OutputClosed") {}

export interface Streams {
  readonly stdin: Readable & { readonly isTTY?: boolean; readonly setRawMode?: (isRaw: boolean) => unknown }
  readonly stdout: Writable & { readonly isTTY?: boolean }
  readonly stderr: Writable & { readonly isTTY?: boolean }
}

/** The process's own, unless a test gives others. */
export class Terminal extends Context.Reference<Terminal>()("highwater/Terminal", {
  defaultValue: (): Streams => process
}) {}

/** Notes that nobody reads are dropped past this, since they must never hold up a call. */
const MAX_UNREAD_NOTES = 1024 * 1024

type Output = Effect.Effect<void, OutputClosed | Failed>

export const write = (output: string | Uint8Array): Output =>
  Effect.flatMap(Terminal, ({ stdout }) =>
    Effect.async((resume) => {
      stdout.write(output, (error) => {
        if (!error) return resume(Effect.void)
        resume(Effect.fail("code" in error && error.code === "EPIPE" ? new OutputClosed() : asFailed(error)))
      })
    })
  )

/** Each text is one line, with its control characters escaped. */
export const print = (...lines: ReadonlyArray<string>): Output => printAll(lines)

export const printAll = (lines: ReadonlyArray<string>): Output =>
  lines.length === 0
    ? Effect.void
    : Effect.flatMap(CurrentMachine, (machine) =>
        write(lines.map((line) => `${printable(withFullDocPaths(line, machine))}\n`).join(""))
      )

export const printJsonLines = (lines: ReadonlyArray<string>): Output =>
  lines.length === 0 ? Effect.void : write(lines.map((line) => `${printable(line)}\n`).join(""))

export const printJson = (value: unknown): Output => printJsonLines([JSON.stringify(value)])

/** Prints the value as JSON if that was asked for, and otherwise the lines. */
export const show = (json: boolean | undefined, value: unknown, lines: ReadonlyArray<string>): Output =>
  json ? printJson(value) : printAll(lines)

/** Bytes as they are, unless a terminal would obey them. */
export const writePayload = (bytes: Uint8Array): Output =>
  Effect.flatMap(Terminal, ({ stdout }) => write(stdout.isTTY ? printableLines(Buffer.from(bytes).toString()) : bytes))

const writeNote = ({ stderr }: Streams, machine: Machine, text: string): void => {
  if (stderr.writableLength < MAX_UNREAD_NOTES)
    stderr.write(`highwater: ${printable(withFullDocPaths(text, machine))}\n`)
}

export const note = (text: string): Effect.Effect<void> =>
  Effect.zipWith(Terminal, CurrentMachine, (streams, machine) => writeNote(streams, machine, text))

export const logger: Logger.Logger<unknown, void> = Logger.make(({ message, context }) => {
  const services = FiberRefs.getOrDefault(context, FiberRef.currentContext)
  writeNote(Context.get(services, Terminal), Context.get(services, CurrentMachine), Arr.ensure(message).join(" "))
})

/** Succeeds only on the person's word: --yes, or "y" typed at a terminal. */
export const confirm = (question: string, yes: boolean | undefined): Effect.Effect<void, WrongCall | CannotDo> =>
  Effect.flatMap(Terminal, ({ stdin, stderr }): Effect.Effect<void, WrongCall | CannotDo> => {
    if (yes) return Effect.void
    if (!stdin.isTTY)
      return new WrongCall({ message: "nothing was done: this needs a terminal to confirm on, or --yes" })
    return Effect.async((resume) => {
      const lines = createInterface({ input: stdin, output: stderr })
      const declined = new CannotDo({ message: "nothing was done" })
      lines.on("close", () => resume(declined))
      lines.question(`${printable(question)} [y/N] `, (answer) => {
        resume(/^y(es)?$/i.test(answer.trim()) ? Effect.void : declined)
        lines.close()
      })
    })
  })

const BAR_WIDTH = 30

/** Draws a bar on a terminal's stderr until the scope closes. */
export const progressBar = (
  title: string,
  total: number
): Effect.Effect<(done: number) => Effect.Effect<void>, never, Scope.Scope> =>
  Effect.gen(function* () {
    const { stderr } = yield* Terminal
    if (!stderr.isTTY) return () => Effect.void
    yield* Effect.addFinalizer(() => Effect.sync(() => stderr.write("\r\x1b[K")))
    return (done: number) =>
      Effect.sync(() => {
        const share = Math.min(1, done / Math.max(1, total))
        const bar = "#".repeat(Math.round(share * BAR_WIDTH)).padEnd(BAR_WIDTH, "-")
        stderr.write(`\r\x1b[K${title.slice(0, 32)} [${bar}] ${Math.round(share * 100)}%`)
      })
  })
