/** Holds one running server to its pins. */

import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { Label } from "highwater/state"
import type { LedgerError } from "../ledger/Error.js"
import type { Documents } from "../ledger/LedgerStore.js"
import { type Call, methodOf, TOOL_CALL } from "../model/Call.js"
import type { Objection } from "../model/Facts.js"
import { canonicalJson } from "../model/json.js"
import { clipped, counted, shellWord } from "../model/printable.js"
import type { Mode } from "../model/Record.js"
import * as Pins from "./Pins.js"

export interface ToolFacts extends Pick<Call, "hints" | "parameters"> {
  readonly objection?: Objection
}

export interface PinKeeper {
  readonly about: (call: Call) => Effect.Effect<ToolFacts>
  /** Whether the instructions differ from the pinned ones. */
  readonly reviewInstructions: (text: string) => Effect.Effect<boolean>
  /** The tools to list instead, or undefined if the server's own list stands. */
  readonly reviewTools: (page: Pins.Page) => Effect.Effect<ReadonlyArray<unknown> | undefined, LedgerError>
  /** What every result carries: a client keeps changed instructions from one session to the next. */
  readonly label: () => Label
  /** What the agent has yet to be told of tools that were held back. */
  readonly takeNotice: () => string | undefined
}

export interface Options extends Pins.Owner {
  readonly mode: Effect.Effect<Mode>
  readonly seenAt: Pins.SeenAt
  readonly homeFlags: string
}

export const make = (documents: Documents, options: Options): Effect.Effect<PinKeeper> =>
  // Pins that cannot be read refuse each call later, with the cause.
  Effect.map(
    Effect.orElseSucceed(Pins.ownerFor(documents, options, options.seenAt), () => options),
    (owner) => keep(documents, { ...options, ...owner })
  )

const keep = (documents: Documents, options: Options): PinKeeper => {
  const acceptCommand = `highwater pins accept ${shellWord(options.server)} --client ${options.client}${options.homeFlags}`
  let known: { pins: Pins.Pins; facts: Map<string, ToolFacts>; waiting: Map<string, unknown> } | undefined
  /** Set while what this run has seen could not be stored. It still holds for this run. */
  let unsaved = false
  let notice: string | undefined
  let noticed = ""
  let firstRun = false
  let instructions: string | undefined
  let instructionsChanged = false

  const learn = (pins: Pins.Pins): Pins.Pins => {
    const facts = new Map([...Pins.byName(pins.tools)].map(([name, tool]) => [name, Pins.declaredIn(tool)]))
    known = { pins, facts, waiting: Pins.byName(pins.waitingTools) }
    instructionsChanged =
      instructions !== undefined && Pins.seeInstructions(pins, instructions).waitingInstructions !== undefined
    return pins
  }
  const reload = Effect.suspend(() =>
    unsaved && known !== undefined
      ? Effect.succeed(known.pins)
      : Effect.map(Pins.read(documents, options), (pins) => learn(pins ?? known?.pins ?? {}))
  )

  const update = (change: (pins: Pins.Pins) => Pins.Pins): Effect.Effect<Pins.Pins, LedgerError> =>
    Effect.gen(function* () {
      const before = yield* reload
      const after = change(before)
      if (!unsaved && canonicalJson(after) === canonicalJson(before)) return before
      const save = Effect.tap(Effect.map(reload, change), (pins) =>
        Pins.write(documents, options, { seenAt: options.seenAt, ...pins })
      )
      const saved = yield* Effect.either(documents.locked(save))
      unsaved = Either.isLeft(saved)
      if (Either.isLeft(saved)) yield* Effect.logWarning(`the pins were not stored: ${saved.left.message}`)
      return learn(Either.getOrElse(saved, () => after))
    })

  const about = (tool: string): ToolFacts => {
    if (!known?.waiting.has(tool)) return known?.facts.get(tool) ?? {}
    const reason = known.facts.has(tool)
      ? "its definition has changed since it was pinned"
      : "it was added since the server's tools were pinned"
    const remedy = `The person can review the change with \`${acceptCommand}\`.`
    return { ...known.facts.get(tool), objection: { rule: "pins", reason, remedy } }
  }

  return {
    about: (call) => {
      const tool = call.tool ?? ""
      if (methodOf(call) !== TOOL_CALL) return Effect.succeed({})
      if (known !== undefined && !known.waiting.has(tool) && !instructionsChanged) return Effect.succeed(about(tool))
      // Read again, so that an acceptance takes effect at the next call.
      return Effect.match(reload, {
        onSuccess: () => about(tool),
        onFailure: ({ message }) => ({
          objection: { rule: "pins", reason: message, remedy: "Only the person can put this right." }
        })
      })
    },
    reviewInstructions: (text) => {
      instructions = text
      return Effect.match(
        update((pins) => Pins.seeInstructions(pins, text)),
        {
          onSuccess: () => instructionsChanged,
          onFailure: () => (instructionsChanged = text !== "")
        }
      )
    },
    reviewTools: (page) =>
      Effect.gen(function* () {
        const pins = yield* update((pins) => Pins.seePage(pins, page, (firstRun ||= Pins.startsFirstRun(pins, page))))
        const [pinned, waiting] = [Pins.byName(pins.tools), Pins.byName(pins.waitingTools)]
        const names = page.tools.map(Pins.nameOf)
        const held = names.filter((name) => waiting.has(name))
        if (held.length === 0 || (yield* options.mode) !== "enforce") return undefined
        // A name is the server's own text, which has raised nothing, so the agent gets only the count.
        if (noticed !== held.join()) {
          const words = `held back ${counted(held.length, "new or changed tool")} of the server ${options.server}. The person can review that with \`${acceptCommand}\`.`
          notice = `highwater ${words}`
          yield* Effect.logWarning(`${words} They are: ${clipped(held.join(", "), 400)}`)
        }
        noticed = held.join()
        return names.flatMap((name) => (pinned.has(name) ? [pinned.get(name)] : []))
      }),
    takeNotice: () => {
      const taken = notice
      notice = undefined
      return taken
    },
    label: () => (instructionsChanged ? { class: "public", untrusted: true } : Label.lowest)
  }
}
