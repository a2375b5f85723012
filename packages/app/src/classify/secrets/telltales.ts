/** The texts by which a known secret is recognised in a result. */

import { isRandom, privateKeysIn, tokensIn } from "./forms.js"
import { urlSecretsIn } from "./inText.js"
import { labelledIn } from "./labelled.js"
import type { Secret } from "./Secret.js"
import { textOf } from "./spans.js"
import { STAND_IN } from "./standIn.js"

const SHORTEST = 8

/** Words of which placeholders and the passwords of tutorials are made. */
const COMMON =
  /change|replace|insert|enter|example|sample|placeholder|dummy|fake|default|insecure|development|production|local(?:host)?|test(?:ing)?|demo|dev|todo|your|here|this|please|some|super|very|random|long|strong|secure|string|value|not|real|pass(?:word|w0rd)?|p@ssw[o0]rd|secret|token|key|api|app|jwt|auth|access|session|client|admin|root|user|guest|postgres(?:ql)?|mysql|redis|mongo|minio|qwerty|letmein|welcome|foo|bar|abc(?:def)?|me|my|it|in|db|x{3,}|1234?5?6?7?8?9?0?/g

const mayTurnUpByChance = (value: string): boolean =>
  value.length < SHORTEST ||
  new Set(value).size < 5 ||
  (/^(?:[A-Z]?[a-z]{1,11}|\d{1,11}|[A-Z_]+|<.*>|\$?\{.*\}|your[ _-].*)$/.test(value) && !isRandom(value)) ||
  value
    .toLowerCase()
    .replace(COMMON, "")
    .replace(/[ ._!-]/g, "").length < 4

/** A key's first line is much the same in every key of its kind. */
const keyLines = (key: string): Array<string> => {
  const lines = key.replace(/\\[nr]/g, "\n").match(/[A-Za-z\d+/]{32,}/g) ?? []
  return (lines.length > 1 ? lines.slice(1) : lines).filter((line) => !line.includes("AAAA"))
}

/** The credentials inside a longer text. A field that is only called "key" is most often a table's. */
const credentialsIn = (text: string): Array<string> => [
  ...privateKeysIn(text).flatMap((key) => keyLines(textOf(text, key))),
  ...[
    ...tokensIn(text),
    ...labelledIn(text).filter((span) => !/^-*keys?$/i.test(span.name) || isRandom(textOf(text, span))),
    ...urlSecretsIn(text)
  ].map((span) => textOf(text, span))
]

/** A whole file counts as a value only if it is one word, as a file that holds just a token is. */
const textsOf = ({ value, isWhole }: Secret): Array<string> => [
  ...((isWhole ? /\s/ : /\n/).test(value.trim()) ? [] : [value.trim()]),
  ...credentialsIn(value),
  ...(isWhole ? [] : value.split(/\r?\n/).filter((line) => isRandom(line) && !value.includes("-----BEGIN ")))
]

/** The texts to look for in a result, without those so short or common that they would turn up by chance. */
export const telltales = (secrets: ReadonlyArray<Secret>): Array<string> =>
  [...new Set(secrets.filter((secret) => !secret.isShownElsewhere).flatMap(textsOf))].filter(
    (text) => !text.includes(STAND_IN) && !mayTurnUpByChance(text)
  )
