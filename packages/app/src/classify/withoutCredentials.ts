/** Hides what looks like a credential in a text, which may be JSON. */

import { privateKeysIn, tokensIn } from "./secrets/forms.js"
import { labelledIn } from "./secrets/labelled.js"
import { edited, type Span } from "./secrets/spans.js"
import { besideStandIns } from "./secrets/standIn.js"
import { urlsIn } from "./secrets/urls.js"

const HIDDEN = "…"

/** A long random word alone does not count here, since commands and results are full of hashes and ids. */
const credentialsIn = (text: string): Array<Span> =>
  besideStandIns(text, [
    ...labelledIn(text),
    ...tokensIn(text),
    ...privateKeysIn(text).map(({ body }) => body),
    ...urlsIn(text).flatMap(({ password, token }) => [token ?? [], password ?? []].flat())
  ])

export const withoutCredentials = (text: string): string =>
  edited(
    text,
    credentialsIn(text).map((span) => ({ ...span, text: HIDDEN }))
  ).text

export const showsCredential = (text: string): boolean => credentialsIn(text).length > 0
