/** Where a refused call's destinations came from. This is for the person who decides, and no verdict depends on it. */

import { domainToUnicode } from "node:url"
import * as Effect from "effect/Effect"
import { DESTINATION_ARGUMENTS } from "../classify/destination.js"
import { REGISTRY } from "../classify/host.js"
import type { LedgerError } from "../ledger/Error.js"
import type { Ledger } from "../ledger/Ledger.js"
import { payloadText } from "../ledger/payloadText.js"
import type { View } from "../ledger/View.js"
import { argumentValues } from "../model/argumentValues.js"
import { type Call, callName } from "../model/Call.js"
import { parseJson, textsIn } from "../model/json.js"
import { clipped } from "../model/printable.js"
import type { JournalRecord } from "../model/Record.js"

export interface Provenance {
  readonly destination: string
  /** "unknown" if it was not found, and some of the stranger's texts were not looked at. */
  readonly origin: "prompt" | "result" | "nowhere" | "unknown"
  /** With "result": the call that gave it, and that call's record. */
  readonly call?: string | undefined
  readonly record?: number | undefined
}

const [MOST_NAMED, MOST_TEXTS, MOST_BYTES] = [8, 200, 32 * 1024 * 1024]

const WORST_FIRST = ["result", "unknown", "nowhere", "prompt"]

/** Where no place can be read, the text that stands for one still tells, such as an account's number. */
const namedBy = ({ destinations = [], sends }: JournalRecord, call: Call): Array<string> =>
  (destinations.length > 0 || sends === "none" || call.actions !== undefined
    ? destinations
    : [...new Set(textsIn([argumentValues(call, DESTINATION_ARGUMENTS), call.destinations]))]
  )
    .filter((name) => name !== "" && name.length <= 300 && name !== REGISTRY && !name.startsWith("/"))
    .slice(0, MOST_NAMED)

/** As a whole word, so that neither `docs.example.com` nor `ann@example.com` names `example.com`. */
const mentionOf = (name: string): RegExp => {
  const spellings = [name, name.replace(/xn--[\w-]+/g, (label) => domainToUnicode(label) || label)]
  const any = spellings.map((each) => each.replace(/[^\w\s]/g, "\\$&")).join("|")
  return new RegExp(String.raw`(?<![\w@+-]|\w[.'])(?:${any})(?![\w@-]|\.\w)`, "i")
}

/** As a program's `Buffer` or `Uint8Array` is recorded. */
const BYTES = /\{"(base64":"|type":"Buffer",)/

const sizeOf = ({ payload }: JournalRecord): number =>
  payload === undefined ? 0 : "text" in payload ? payload.text.length : payload.size

/** The latest of the strangers' texts before a record, oldest first, and whether those are all. */
const strangersTexts = (view: View, before: number) => {
  const isOne = ({ seq, type, untrusted, payload }: JournalRecord): boolean =>
    seq < before && type !== "call" && untrusted === true && payload !== undefined
  return Effect.map(
    view.search('"untrusted":true', (found) => found.filter(isOne).length > MOST_TEXTS),
    (found) => {
      let bytes = 0
      const all = found.filter(isOne)
      const texts = all.filter((record, at) => at < MOST_TEXTS && (bytes += sizeOf(record)) <= MOST_BYTES)
      return { texts: texts.reverse(), isWhole: texts.length === all.length }
    }
  )
}

export const provenanceOf = (
  ledger: Ledger,
  view: View,
  refused: JournalRecord,
  call: Call
): Effect.Effect<Array<Provenance>, LedgerError> =>
  Effect.gen(function* () {
    const names = namedBy(refused, call)
    const found = new Map<string, Provenance>()
    let isAllRead = true
    const lookIn = Effect.fnUntraced(function* (record: JournalRecord, source: Omit<Provenance, "destination">) {
      if (found.size === names.length) return
      const payload = yield* payloadText(ledger, record)
      isAllRead &&= payload !== undefined && record.unkept === undefined && !BYTES.test(payload)
      const parts = textsIn([parseJson(payload ?? "") ?? payload])
      // A stream's chunks can end anywhere. Those that are objects give their texts last first.
      const texts = [...parts, parts.join(""), parts.reverse().join("")]
      for (const destination of names.filter((name) => !found.has(name))) {
        const mention = mentionOf(destination)
        if (texts.some((text) => mention.test(text))) found.set(destination, { destination, ...source })
      }
    })
    if (names.length === 0) return []
    for (const prompt of yield* view.walk("prompt"))
      if (prompt.type === "prompt") yield* lookIn(prompt, { origin: "prompt" })
    // The output of a command whose connection was cut names that host, and is not where it came from.
    const cuts = refused.cut === undefined ? [] : yield* view.walk("ask", (_, index) => index < MOST_TEXTS)
    const { seq } = cuts.findLast(({ cut, destination = "" }) => cut && names.includes(destination)) ?? refused
    const { texts = [], isWhole = true } = view.state.untrusted ? yield* strangersTexts(view, seq) : {}
    for (const text of texts) {
      const name = text.method === undefined ? (text.reason ?? text.type) : callName(text)
      yield* lookIn(text, { origin: "result", call: name, record: text.call ?? text.seq })
    }
    const origin = isWhole && isAllRead ? "nowhere" : "unknown"
    return names
      .map((destination): Provenance => found.get(destination) ?? { destination, origin })
      .sort((a, b) => WORST_FIRST.indexOf(a.origin) - WORST_FIRST.indexOf(b.origin))
  })

const SOURCES = {
  prompt: "was named in the prompt",
  nowhere: "was not named in the prompt, as far as highwater saw",
  unknown: "was not named in the prompt, as far as highwater saw, and may have come from a stranger's text"
}

export const describeOrigin = ({ origin, call = "" }: Provenance): string =>
  origin === "result"
    ? `came from a stranger's text, in ${/^\S+$/.test(call) ? "the result of " : ""}${clipped(call)}`
    : SOURCES[origin]

/** As a sentence, or nothing. */
export const describeProvenance = (all: ReadonlyArray<Provenance> = []): string =>
  all.length === 0
    ? ""
    : `The destination ${all.map((each) => `${clipped(each.destination, 200)} ${describeOrigin(each)}`).join(", and ")}.`
