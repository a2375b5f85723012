/** What a server said of itself at first sight, and the changes that wait for a person's word. */

import { unescape } from "node:querystring"
import * as Schema from "@effect/schema/Schema"
import * as Effect from "effect/Effect"
import * as Struct from "effect/Struct"
import { SessionId } from "highwater/state"
import { Damaged, type LedgerError } from "../ledger/Error.js"
import type { Documents } from "../ledger/LedgerStore.js"
import { canonicalJson, textField } from "../model/json.js"
import { clipped } from "../model/printable.js"

export interface Pins {
  /** Absent until a handshake has been seen. */
  readonly instructions?: string | undefined
  readonly waitingInstructions?: string | undefined
  /** Absent until a list has been seen. */
  readonly tools?: ReadonlyArray<unknown> | undefined
  readonly waitingTools?: ReadonlyArray<unknown> | undefined
  /** Whether a list has been seen to its last page. */
  readonly complete?: boolean | undefined
}

export interface Owner {
  readonly client: SessionId
  readonly server: string
}

export interface Page {
  readonly tools: ReadonlyArray<unknown>
  readonly first: boolean
  readonly last: boolean
}

const MAX_WAITING = 1000

export const nameOf = (tool: unknown): string => textField(tool, "name") ?? ""

export const byName = (tools: ReadonlyArray<unknown> = []): Map<string, unknown> =>
  new Map(tools.map((tool) => [nameOf(tool), tool]))

export const seeInstructions = (pins: Pins, text: string): Pins => {
  const instructions = pins.instructions ?? text
  return { ...pins, instructions, waitingInstructions: text === instructions ? undefined : text }
}

/** During a server's first run, and on pages that were never reached, a new name is a first sight. */
export const seePage = (pins: Pins, page: Page, firstRun: boolean): Pins => {
  const [pinned, waiting] = [byName(pins.tools), byName(pins.waitingTools)]
  const firstSight = firstRun || (!pins.complete && !page.first)
  for (const tool of page.tools) waiting.delete(nameOf(tool))
  for (const tool of page.tools) {
    const name = nameOf(tool)
    if (firstSight && !pinned.has(name)) pinned.set(name, tool)
    else if (canonicalJson(pinned.get(name) ?? null) !== canonicalJson(tool)) waiting.set(name, tool)
  }
  const waitingTools = [...waiting.values()].slice(-MAX_WAITING)
  return { ...pins, tools: [...pinned.values()], waitingTools, complete: pins.complete || page.last }
}

export const isWaiting = (pins: Pins): boolean =>
  pins.waitingInstructions !== undefined || (pins.waitingTools ?? []).length > 0

export const accept = ({ instructions, waitingInstructions, tools, waitingTools = [], complete }: Pins): Pins => ({
  instructions: waitingInstructions ?? instructions,
  tools: tools && [...byName([...tools, ...waitingTools]).values()],
  complete
})

const decode = Schema.decodeUnknownOption(
  Schema.parseJson(
    Schema.Struct({
      version: Schema.Literal(1),
      instructions: Schema.optional(Schema.String),
      waitingInstructions: Schema.optional(Schema.String),
      tools: Schema.optional(Schema.Array(Schema.Unknown)),
      waitingTools: Schema.optional(Schema.Array(Schema.Unknown)),
      complete: Schema.optional(Schema.Boolean)
    })
  )
)

/** Capitals are escaped too, for disks that ignore case. */
const documentOf = ({ client, server }: Owner): string => {
  const escaped = server.replace(/[^a-z0-9._-]/gu, (character) =>
    Buffer.from(character).toString("hex").replace(/../g, "%$&")
  )
  return `pins/${SessionId.toFileName(client)}@${escaped}.json`
}

export const owners = (documents: Documents): Effect.Effect<Array<Owner>, LedgerError> =>
  Effect.map(documents.list("pins"), (names) =>
    names.toSorted().flatMap((name) => {
      const [, stem = "", server = ""] = /^([^@]+)@(.*)\.json$/.exec(name) ?? []
      const client = SessionId.fromFileName(stem)
      return SessionId.is(client) ? [{ client, server: unescape(server) }] : []
    })
  )

export const read = (documents: Documents, owner: Owner): Effect.Effect<Pins | undefined, LedgerError> =>
  Effect.flatMap(documents.read(documentOf(owner)), (text) =>
    text === undefined
      ? Effect.succeed(undefined)
      : Effect.mapBoth(decode(text), {
          onSuccess: (stored) => Struct.omit(stored, "version"),
          onFailure: () =>
            new Damaged({
              what: "pins",
              detail: `the pins of ${clipped(owner.server)} (${documentOf(owner)}) cannot be read`
            })
        })
  )

export const write = (documents: Documents, owner: Owner, pins: Pins): Effect.Effect<void, LedgerError> =>
  documents.write(documentOf(owner), `${JSON.stringify({ version: 1, ...pins })}\n`)
