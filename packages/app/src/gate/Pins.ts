/** What a server said of itself at first sight, and the changes that wait for a person's word. */

import { unescape } from "node:querystring"
import * as Schema from "@effect/schema/Schema"
import * as Effect from "effect/Effect"
import * as Struct from "effect/Struct"
import { SessionId } from "highwater/state"
import { Damaged, type LedgerError } from "../ledger/Error.js"
import type { Documents } from "../ledger/LedgerStore.js"
import type { Call } from "../model/Call.js"
import { canonicalJson, field, isObject, jsonReaderOf, textField } from "../model/json.js"
import { clipped } from "../model/printable.js"

const SeenAt = Schema.Struct({
  /** A hash of its command or URL. */
  command: Schema.String,
  directory: Schema.String
})
export type SeenAt = typeof SeenAt.Type

const Pins = Schema.Struct({
  /** Absent until a handshake has been seen. */
  instructions: Schema.optional(Schema.String),
  waitingInstructions: Schema.optional(Schema.String),
  /** Absent or empty until a tool has been seen. */
  tools: Schema.optional(Schema.Array(Schema.Unknown)),
  waitingTools: Schema.optional(Schema.Array(Schema.Unknown)),
  /** Whether a list has been seen to its last page. */
  complete: Schema.optional(Schema.Boolean),
  /** Which of several servers of one name these are for. */
  seenAt: Schema.optional(SeenAt)
})
export type Pins = typeof Pins.Type

export interface Owner {
  readonly client: SessionId
  readonly server: string
  /** Set for all but the first server of this name. */
  readonly variant?: string | undefined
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

const DEFAULTS: Readonly<Record<string, unknown>> = {
  readOnlyHint: false,
  destructiveHint: true,
  idempotentHint: false,
  openWorldHint: true,
  taskSupport: "forbidden"
}
const isEmpty = (value: unknown): boolean =>
  value === undefined || value === null || /^(\[\]|\{\})$/.test(JSON.stringify(value))
const tidied = (text: string): string => text.trim().replace(/[ \t\r\n]+/g, " ")

/** Without the order of sets, spacing, a schema's dialect, and whatever only spells out a default. */
const meaningOf = (value: unknown, key = ""): unknown => {
  if (typeof value === "string") return key === "description" || key === "title" ? tidied(value) : value
  if (Array.isArray(value)) {
    const items = value.map((each) => canonicalJson(meaningOf(each)))
    return key === "required" || key === "enum" || key === "type" ? items.sort() : items
  }
  if (!isObject(value)) return value
  // Below "properties" the keys are the tool's own names, which mean something whatever they are.
  const entries = Object.entries(value).map(
    ([name, inner]) => [name, meaningOf(inner, key === "properties" ? "" : name)] as const
  )
  const saysNothing = (name: string, inner: unknown): boolean =>
    name === "$schema" ||
    DEFAULTS[name] === inner ||
    (/^(required|properties|annotations|execution|_meta|icons|title|outputSchema)$/.test(name) && isEmpty(inner))
  return Object.fromEntries(entries.filter(([name, inner]) => key === "properties" || !saysNothing(name, inner)))
}

export const meansTheSame = (a: unknown, b: unknown): boolean =>
  canonicalJson([meaningOf(a)]) === canonicalJson([meaningOf(b)])

const hasTools = ({ tools = [] }: Pins): boolean => tools.length > 0

export const seeInstructions = (pins: Pins, text: string): Pins => {
  const instructions = pins.instructions ?? text
  return { ...pins, instructions, waitingInstructions: tidied(text) === tidied(instructions) ? undefined : text }
}

/** A server that is still loading lists nothing, so its first run is the first in which it lists a tool. */
export const startsFirstRun = (pins: Pins, page: Page): boolean => !hasTools(pins) && page.tools.length > 0

/** During a server's first run, and on pages that were never reached, a new name is a first sight. */
export const seePage = (pins: Pins, page: Page, firstRun: boolean): Pins => {
  if (!hasTools(pins) && page.tools.length === 0) return pins
  const [pinned, waiting] = [byName(pins.tools), byName(pins.waitingTools)]
  const firstSight = firstRun || (!pins.complete && !page.first)
  for (const tool of page.tools) waiting.delete(nameOf(tool))
  for (const tool of page.tools) {
    const name = nameOf(tool)
    if (firstSight && !pinned.has(name)) pinned.set(name, tool)
    else if (!meansTheSame(pinned.get(name), tool)) waiting.set(name, tool)
  }
  const waitingTools = [...waiting.values()].slice(-MAX_WAITING)
  return {
    ...pins,
    tools: [...pinned.values()],
    waitingTools,
    complete: (hasTools(pins) && pins.complete) || page.last
  }
}

export const isWaiting = (pins: Pins): boolean =>
  pins.waitingInstructions !== undefined || (pins.waitingTools ?? []).length > 0

export const accept = ({
  instructions,
  waitingInstructions,
  tools,
  waitingTools = [],
  complete,
  seenAt
}: Pins): Pins => ({
  instructions: waitingInstructions ?? instructions,
  tools: tools && [...byName([...tools, ...waitingTools]).values()],
  complete,
  seenAt
})

const readStored = jsonReaderOf(Schema.Struct({ version: Schema.Literal(1), ...Pins.fields }))

/** Capitals are escaped too, for disks that ignore case. */
const documentOf = ({ client, server, variant }: Owner): string => {
  const escaped = server.replace(/[^a-z0-9._-]/gu, (character) =>
    Buffer.from(character).toString("hex").replace(/../g, "%$&")
  )
  return `pins/${SessionId.toFileName(client)}@${escaped}${variant === undefined ? "" : `@${variant}`}.json`
}

export const owners = (documents: Documents): Effect.Effect<Array<Owner>, LedgerError> =>
  Effect.map(documents.list("pins"), (names) =>
    names.toSorted().flatMap((name) => {
      const [, stem = "", server = "", variant] = /^([^@]+)@([^@]*)(?:@(\w+))?\.json$/.exec(name) ?? []
      const client = SessionId.fromFileName(stem)
      return SessionId.is(client) ? [{ client, server: unescape(server), variant }] : []
    })
  )

export const read = (documents: Documents, owner: Owner): Effect.Effect<Pins | undefined, LedgerError> =>
  Effect.flatMap(documents.read(documentOf(owner)), (json) => {
    const stored = json === undefined ? undefined : readStored(json)
    if (stored !== undefined) return Effect.succeed(Struct.omit(stored, "version"))
    const detail = `the pins of ${clipped(owner.server)} (${documentOf(owner)}) cannot be read`
    return json === undefined ? Effect.succeed(undefined) : new Damaged({ what: "pins", detail })
  })

/** Two servers of one name have their own pins only if both their commands and their projects differ. */
export const ownerFor = (
  documents: Documents,
  named: Owner,
  { command, directory }: SeenAt
): Effect.Effect<Owner, LedgerError> =>
  Effect.gen(function* () {
    const same = (yield* owners(documents)).filter(
      ({ client, server }) => client === named.client && server === named.server
    )
    const found = yield* Effect.forEach(same, (owner) =>
      Effect.map(read(documents, owner), (pins) => ({ owner, seenAt: pins?.seenAt }))
    )
    const own =
      found.find(({ seenAt }) => seenAt?.directory === directory) ??
      found.find(({ seenAt }) => (seenAt?.command ?? command) === command)
    return own?.owner ?? (found.length === 0 ? named : { ...named, variant: command })
  })

export type Declared = Pick<Call, "hints" | "parameters">

const HINTS = ["readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint"]

export const declaredIn = (tool: unknown): Declared => {
  const hints = HINTS.flatMap((hint) => {
    const value = field(tool, "annotations", hint)
    return typeof value === "boolean" ? [[hint, value] as const] : []
  })
  const properties = field(tool, "inputSchema", "properties")
  return {
    hints: hints.length > 0 ? Object.fromEntries(hints) : undefined,
    parameters: isObject(properties) ? Object.keys(properties) : undefined
  }
}

/** The pinned tools of every server of this name, under any client. */
export const toolsOf = (documents: Documents, server: string): Effect.Effect<Map<string, unknown>, LedgerError> =>
  Effect.flatMap(owners(documents), (all) =>
    Effect.forEach(
      all.filter((owner) => owner.server === server),
      (owner) => read(documents, owner)
    )
  ).pipe(Effect.map((found) => byName(found.flatMap((pins) => pins?.tools ?? []))))

export const declaredBy = (documents: Documents, server: string, tool: string): Effect.Effect<Declared, LedgerError> =>
  Effect.map(toolsOf(documents, server), (tools) => declaredIn(tools.get(tool)))

export const write = (documents: Documents, owner: Owner, pins: Pins): Effect.Effect<void, LedgerError> =>
  documents.write(documentOf(owner), `${JSON.stringify({ version: 1, ...pins })}\n`)
