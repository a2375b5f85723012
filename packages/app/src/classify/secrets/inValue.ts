/** Which parts of one setting's value are secrets. */

import type { Dialect, Quote } from "./Dialect.js"
import { hasKnownForm, hasPublicForm, isScrambled, privateKeysIn, tokensIn } from "./forms.js"
import { labelledWordsIn, outsideUrls, randomWordsIn, secretsInText, urlSecretsIn } from "./inText.js"
import { isPublic, namesIdentifier, namesPassword } from "./names.js"
import { gapsBetween, merged, shifted, type Span, spansOf, textOf } from "./spans.js"
import { isLoopback, urlsIn } from "./urls.js"
import { isCredentialByName } from "./values.js"

/** Google's keys for browsers and Supabase's anonymous tokens have a secret's form, and are made to be published. */
const isPublishedToken = (name: string, value: string): boolean =>
  (value.startsWith("AIza") && /FIREBASE|MAPS?_/i.test(name)) ||
  (value.startsWith("eyJ") && Buffer.from(value.split(".")[1] ?? "", "base64url").includes('"role":"anon"'))

const isUrl = (value: string): boolean => /^(?:jdbc:)?[a-z][a-z\d+.-]{0,30}:\/\/[^ \t\r\n]*$/i.test(value)

/** Whether it is a connection string, such as `Server=localhost;Password=x`, whose every host is on loopback. */
const connectsToLoopback = (value: string): boolean => {
  const hosts = value.match(/(?<=(?:^|[; ])(?:server|host|hostaddr|data source)=|@tcp\()[^;, )]+/gi) ?? []
  return hosts.length > 0 && hosts.every(isLoopback)
}

/** One setting's value, as it is written. */
export interface Written {
  readonly name: string
  readonly text: string
  readonly quote: Quote
  readonly dialect: Dialect
}

const partsByForm = (name: string, text: string): Array<Span> => {
  const whole = [{ start: 0, end: text.length }]
  const isOneWord = !/[ \t\n]|:\/\//.test(text)
  const mayBeRandom = !namesIdentifier(name) && !hasPublicForm(text)
  const words = [...tokensIn(text), ...(mayBeRandom ? outsideUrls(text, randomWordsIn) : [])]
  const labelled = connectsToLoopback(text) ? [] : outsideUrls(text, labelledWordsIn)
  if (privateKeysIn(text).length > 0) return whole
  if (isOneWord && labelled.length === 0 && (words.length > 0 || (mayBeRandom && isScrambled(text)))) return whole
  const parts = [...words, ...labelled, ...urlSecretsIn(text)]
  // A part of a value that has quotes or escapes could not be put back if a script wrote the rest in another way.
  return parts.length > 0 && /["'\\\n]/.test(text) && !text.includes("$(") ? whole : parts
}

/** The parts that would be secrets, before references to variables are set aside. `isListed` is the policy's word. */
export const secretParts = ({ name, text, quote, dialect }: Written, isListed: boolean | undefined): Array<Span> => {
  const whole = [{ start: 0, end: text.length }]
  if (isListed !== undefined) return isListed ? whole : []
  if (isPublic(name)) {
    const passwords = urlsIn(text).flatMap((url) => (url.isLoopback ? [] : (url.password ?? [])))
    return hasKnownForm(text) && !isPublishedToken(name, text) ? whole : passwords
  }
  const isByName = isCredentialByName(name, dialect.decode(text, quote)) && (!isUrl(text) || namesPassword(name))
  return isByName ? whole : partsByForm(name, text)
}

const referencesIn = ({ text, quote, dialect }: Written): Array<Span> =>
  quote === "'" && !/^\$\{\w+\}$/.test(text) ? [] : spansOf(text, dialect.reference)

/** The literal in `${NAME:-literal}`, and the secrets in a command. */
const literalsIn = (reference: string): Array<Span> => {
  const start = /^"?\$\{\w+:?[-=+]/.exec(reference)?.[0].length
  return start === undefined ? secretsInText(reference) : [{ start, end: reference.lastIndexOf("}") }]
}

/** The secrets in a value, and the variables that are interpolated into them. */
export const withoutReferences = (
  written: Written,
  parts: ReadonlyArray<Span>
): { spans: Array<Span>; uses: Array<string> } => {
  const found = merged(parts).map((part) => {
    const text = textOf(written.text, part)
    const references = referencesIn({ ...written, text })
    const hasLiteral = gapsBetween(references, text.length).some((gap) => /[^ :._/-]/.test(textOf(text, gap)))
    return {
      spans:
        hasLiteral || references.length === 0
          ? [part]
          : references.flatMap((span) => shifted(literalsIn(textOf(text, span)), part.start + span.start)),
      uses: references.flatMap((span) => /^"?\$\{?(\w+)/.exec(textOf(text, span))?.[1] ?? [])
    }
  })
  return { spans: found.flatMap(({ spans }) => spans), uses: found.flatMap(({ uses }) => uses) }
}
