/** A tool's settings with a mark in the place of each token. Such a file is read-only in a sandbox, so nothing is restored. */

import { hash } from "node:crypto"
import { tokensIn } from "./forms.js"
import { labelledWordsIn, outsideUrls, secretsInText, urlSecretsIn } from "./inText.js"
import type { Secret } from "./Secret.js"
import { edited, enclosing, merged, shifted, type Span, spansOf, textOf } from "./spans.js"
import { ALPHABET, STAND_IN } from "./standIn.js"
import { urlsIn } from "./urls.js"

/** These only look like the names of secrets. Their values are a key's id, a file or a program. */
const NAMES_NO_SECRET = /^\s*(signing_?key|ask_?pass|ssl_?key|client[-_]key)\s*[=:]\s*"?$/i

const SETTING = /^["']?(:?[\w./-]+)["']?[ \t]*[=:][ \t]*(["']?)(.*?)\2$/d
/** In a file of logins, every other value is taken for a secret. Bundler has a host's login under a name with "__". */
const NO_LOGIN =
  /^(repository|username|index(-servers)?|ca_cert|credential-provider|BUNDLE_(?!.*__).*|BUNDLE_(BUILD|GEM|LOCAL|MIRROR)__.*)$/

/** A heading stays, and so does a line that only names one, as in a `.pypirc`. A comment or any other line may hold a login. */
const loginsIn = (text: string): Array<Span> =>
  spansOf(text, /[^\s\uFEFF#;].*\S|[^\s\uFEFF#;]/g).flatMap((span) => {
    const line = textOf(text, span)
    if (/^(\[.*\]|---)$/.test(line) || text.includes(`[${line}]`)) return []
    const setting = SETTING.exec(line)
    if (setting === null) return span
    const { 1: name = "", indices } = setting
    const [start = 0, end = 0] = indices?.[3] ?? []
    return NO_LOGIN.test(name) || start === end ? [] : shifted([{ start, end }], span.start)
  })

export interface Marked extends Secret {
  readonly mark: string
  /** The last name in the heading above it, such as `corp` under `[registries.corp]`. */
  readonly section: string | undefined
}

export interface Redacted {
  readonly text: string
  readonly secrets: ReadonlyArray<Marked>
}

/** It tells the tokens apart by their places, and so shows nothing of a value. */
const markFor = (path: string, index: number): string =>
  `${STAND_IN}-${Array.from(hash("sha256", `${index} ${path}`, "buffer").subarray(0, 12), (byte) => ALPHABET[byte % 32]).join("")}`

export const redacted = (path: string, text: string, holdsLogins = false): Redacted => {
  const lineBefore = (at: number): string => text.slice(text.lastIndexOf("\n", at) + 1, at)
  const labelled = outsideUrls(text, labelledWordsIn).filter(({ start }) => !NAMES_NO_SECRET.test(lineBefore(start)))
  const spans = merged([
    ...tokensIn(text),
    ...urlSecretsIn(text),
    ...labelled,
    ...(holdsLogins ? [...loginsIn(text), ...secretsInText(text)] : [])
  ])
  const urls = urlsIn(text)
  const found = spans.map((span, index) => ({
    ...span,
    text: markFor(path, index),
    secret: {
      name: enclosing(urls, span)
        ? ""
        : (/([\w.@/-][\w.@/:-]*?)["']?\s*[=:]\s*["']?$/.exec(lineBefore(span.start).slice(-300))?.[1] ?? ""),
      value: textOf(text, span),
      host: enclosing(urls, span)?.origin ?? "",
      section: text
        .slice(0, span.start)
        .match(/(?<=^\[(?:.*[."'])?)[\w-]+(?=["']?\]+\s*$)/gm)
        ?.at(-1)
    }
  }))
  return { text: edited(text, found).text, secrets: found.map(({ secret, text: mark }) => ({ ...secret, mark })) }
}
