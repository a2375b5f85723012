/** The secrets among a process's variables, and their stand-ins. */

import { variable } from "./dialects.js"
import { hasKnownForm, isRandom } from "./forms.js"
import { secretParts } from "./inValue.js"
import { labelledIn } from "./labelled.js"
import { marksCredential } from "./names.js"
import { sealValue } from "./sealedValue.js"
import type { Secret, SecretRule } from "./Secret.js"
import { utf8 } from "./settingsFile.js"
import { edited, enclosing, type Span, textOf } from "./spans.js"
import { besideStandIns } from "./standIn.js"
import { urlsIn } from "./urls.js"

type Environment = Readonly<Record<string, string | undefined>>

/**
 * Terminals, desktops and package stores fill the environment with random ids and paths. So here a random word counts
 * only if it is the whole value, under a name that is not an id's.
 */
const mayHoldSecret = (name: string, value: string): boolean =>
  !/^(?:BASH_FUNC_|LS_COLORS$|PS\d$|PROMPT_COMMAND$)/.test(name) &&
  (marksCredential(name) ||
    hasKnownForm(value) ||
    value.includes("://") ||
    labelledIn(value).length > 0 ||
    (/^[\w+-][\w+/-]*={0,2}$/.test(value) &&
      isRandom(value) &&
      !/(?:ID|SESSION|HASH|SIGNATURE|NONCE|REF|NAME|BRANCH|TRACEPARENT)$/i.test(name)))

interface Variable {
  readonly name: string
  readonly text: string
  readonly parts: ReadonlyArray<Span & { readonly host: string }>
}

const withSecrets = (environment: Environment, rule: SecretRule): Array<Variable> =>
  Object.entries(environment).flatMap(([name, value = ""]) => {
    const isListed = rule.names(name)
    if (!(isListed ?? mayHoldSecret(name, value))) return []
    const text = Buffer.from(value).toString("latin1")
    const urls = urlsIn(text)
    const parts = besideStandIns(text, secretParts({ name, text, quote: "", dialect: variable }, isListed)).map(
      (span) => {
        const url = enclosing(urls, span)
        return { ...span, host: url === undefined || url.start === span.start ? "" : utf8(url.origin) }
      }
    )
    return parts.length === 0 ? [] : { name, text, parts }
  })

export const secretsInVariables = (environment: Environment, rule: SecretRule): ReadonlyArray<Secret> =>
  withSecrets(environment, rule).flatMap(({ name, text, parts }) =>
    parts.map((part) => ({ name, value: utf8(textOf(text, part)), host: part.host }))
  )

/** The variables that hold a secret, each with its stand-in. One is restored under the same name in a `.env` file. */
export const maskVariables = (environment: Environment, rule: SecretRule, key: Uint8Array): Record<string, string> =>
  Object.fromEntries(
    withSecrets(environment, rule).map(({ name, text, parts }) => {
      const edits = parts.map(({ host, ...span }, index) => ({
        ...span,
        text: sealValue(
          key,
          { written: textOf(text, span), quote: "", dialect: variable },
          { name, host },
          `variable ${index}`
        )
      }))
      return [name, utf8(edited(text, edits).text)]
    })
  )
