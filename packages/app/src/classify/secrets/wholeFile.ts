/** The stand-in of a file that is one secret. No parser accepts it, so its tool fails and never runs on an empty config. */

import { seal, type Unopened, unseal } from "./seal.js"
import { textOf } from "./spans.js"
import { standInSpans } from "./standIn.js"

const BINDING = "a whole file"

/** The brackets are the syntax error. PHP prints what lies outside its tag, and so needs the tag to fail. */
const textAround = (standIn: string): string =>
  `]) <?php ]) highwater hides this file because it holds secrets, so put HIGHWATER_SECRETS=1 before a command that needs it.\n[${standIn}\n`

export const maskWhole = (content: Buffer, key: Uint8Array, salt: string): Buffer =>
  Buffer.from(textAround(seal(key, content, BINDING, salt)))

const squeezed = (text: string): string => text.replace(/\s+/g, " ").trim()

/** The stand-in, if the text is a masked file and nothing more. An editor may have changed its line ends. */
export const wholeStandIn = (text: string): string | undefined => {
  const [span] = standInSpans(text)
  const standIn = span && textOf(text, span)
  return standIn !== undefined && squeezed(text) === squeezed(textAround(standIn)) ? standIn : undefined
}

export const unsealWhole = (standIn: string, key: Uint8Array): Buffer | Unopened => unseal(key, standIn, BINDING)
