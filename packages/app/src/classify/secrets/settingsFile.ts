/** Masks and restores a file of settings, value by value. */

import { type Dialect, isPlain, type Quote, type Setting } from "./Dialect.js"
import { secretSpans } from "./inSettings.js"
import type { Unopened } from "./seal.js"
import { type Binding, type SealedValue, sealValue, unsealValue } from "./sealedValue.js"
import type { Secret, SecretRule } from "./Secret.js"
import { type Edit, edited, enclosing, type Span, textOf } from "./spans.js"
import { BLANK, STAND_IN, standInSpans, withoutStandIns } from "./standIn.js"
import { urlsIn } from "./urls.js"

export const utf8 = (latin1: string): string => Buffer.from(latin1, "latin1").toString()

interface Slot extends Binding {
  /** Absent in a comment or a command. */
  readonly setting: Setting | undefined
}

/** Says where each stand-in of a text stands. Masking and restoring both ask this of the masked text, so they agree. */
const slotsOf = (masked: string, dialect: Dialect): ((standIn: Span) => Slot) => {
  const [settings, urls] = [dialect.settings(masked), urlsIn(masked)]
  return (standIn) => {
    const setting = enclosing(settings, standIn)
    const host = withoutStandIns(enclosing(urls, standIn)?.origin ?? setting?.host ?? "", STAND_IN)
    return { setting, name: withoutStandIns(utf8(setting?.name ?? ""), STAND_IN), host: utf8(host) }
  }
}

const NAMELESS = "a comment or a command"

interface Found extends Span {
  readonly secret: Secret
  readonly value: SealedValue
  readonly binding: Binding
}

const find = (text: string, dialect: Dialect, rule: SecretRule): Array<Found> => {
  const spans = secretSpans(text, dialect, rule)
  const draft = edited(
    text,
    spans.map((span) => ({ ...span, text: BLANK, original: span }))
  )
  const slotOf = slotsOf(draft.text, dialect)
  const shown = new Set(draft.text.split(/[ \t\r\n=:@/"'`<>]/))
  return draft.edits.map(({ original, ...standIn }) => {
    const { setting, name, host } = slotOf(standIn)
    const [written, quote] = [textOf(text, original), setting?.quote ?? ""]
    const secret = { name: name || NAMELESS, value: utf8(dialect.decode(written, quote)), host }
    return {
      ...original,
      secret: { ...secret, isShownElsewhere: shown.has(written) },
      value: { written, quote, dialect },
      binding: { name, host }
    }
  })
}

export const secretsInSettings = (text: string, dialect: Dialect, rule: SecretRule): Array<Secret> =>
  find(text, dialect, rule).map(({ secret }) => secret)

export const maskSettings = (
  text: string,
  dialect: Dialect,
  rule: SecretRule,
  key: Uint8Array,
  saltOf: (secret: Secret, index: number) => string
): string =>
  edited(
    text,
    find(text, dialect, rule).map(({ start, end, secret, value, binding }, index) => ({
      start,
      end,
      text: sealValue(key, value, binding, saltOf(secret, index))
    }))
  ).text

/** The value as this dialect writes it. */
const translated = (value: SealedValue, dialect: Dialect): { readonly written: string; readonly quote: Quote } =>
  value.dialect === dialect ? value : dialect.encode(value.dialect.decode(value.written, value.quote))

/** The edits that give a setting the quotes that its secret needs. There are none if the rest would change its meaning. */
const requoted = (text: string, setting: Setting, quote: Quote): Array<Edit> => {
  const rest = withoutStandIns(textOf(text, setting))
  if ((quote === "" ? /[\s"'`\\#]/ : /["'`\\]/).test(rest)) return []
  const { start, end, quote: present } = setting
  return [
    { start: start - present.length, end: start, text: quote },
    { start: end, end: end + present.length, text: quote === "" && text[end + 1] === "#" ? " " : quote }
  ]
}

export interface Restored<Content> {
  readonly content: Content
  /** The names whose values are back. */
  readonly restored: ReadonlyArray<string>
  /** The stand-ins that stay. One is "shown" if masking the new content would not wholly hide its value again. */
  readonly left: ReadonlyArray<{ readonly name: string; readonly why: Unopened | "shown" }>
}

/** A stand-in that opens where it stands. */
interface Opened extends Edit {
  readonly name: string
  readonly setting: Setting | undefined
  readonly quote: Quote
}

/** The text with these values in it, and those among them that masking would show. */
const tryRestoring = (
  text: string,
  opened: ReadonlyArray<Opened>,
  dialect: Dialect,
  rule: SecretRule
): { readonly content: string; readonly shown: ReadonlySet<Opened> } => {
  const quotes = new Map<Setting, Quote>()
  for (const { setting, quote, text: written } of opened)
    if (setting !== undefined && setting.quote !== quote && !isPlain(written)) quotes.set(setting, quote)
  const edits: Array<Edit & { readonly of?: Opened }> = [
    ...opened.map((each) => ({ ...each, of: each })),
    ...[...quotes].flatMap(([setting, quote]) => requoted(text, setting, quote))
  ]
  const result = edited(
    text,
    edits.sort((a, b) => a.start - b.start || a.end - b.end)
  )
  const hidden = secretSpans(result.text, dialect, rule)
  const shown = result.edits.flatMap((edit) => (enclosing(hidden, edit) === undefined ? (edit.of ?? []) : []))
  return { content: result.text, shown: new Set(shown) }
}

/** Leaving one stand-in can change how another is masked. If that goes on for this many rounds, all of them stay. */
const ROUNDS = 4

export const restoreSettings = (
  text: string,
  dialect: Dialect,
  rule: SecretRule,
  key: Uint8Array
): Restored<string> => {
  const slotOf = slotsOf(text, dialect)
  const left: Array<Restored<string>["left"][number]> = []
  let opened: Array<Opened> = []
  for (const standIn of standInSpans(text)) {
    const { setting, ...binding } = slotOf(standIn)
    const name = binding.name || NAMELESS
    const value = unsealValue(key, textOf(text, standIn), binding)
    if (typeof value === "string") left.push({ name, why: value })
    else {
      const { written, quote } = translated(value, dialect)
      opened.push({ ...standIn, text: written, name, setting, quote })
    }
  }
  for (let round = 1; opened.length > 0; round++) {
    const { content, shown } = tryRestoring(text, opened, dialect, rule)
    if (shown.size === 0) return { content, restored: [...new Set(opened.map(({ name }) => name))], left }
    for (const { name } of round < ROUNDS ? shown : opened) left.push({ name, why: "shown" })
    opened = round < ROUNDS ? opened.filter((each) => !shown.has(each)) : []
  }
  return { content: text, restored: [], left }
}
