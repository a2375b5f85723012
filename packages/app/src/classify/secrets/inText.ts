/** The secrets in a comment, a command or any other text that is not a setting. */

import { hasPublicForm, isRandom, tokensIn } from "./forms.js"
import { labelledIn } from "./labelled.js"
import { gapsBetween, merged, shifted, type Span, spansOf, textOf } from "./spans.js"
import { urlsIn } from "./urls.js"

/** The parts of URLs that are secrets. The password of a server on loopback is none. */
export const urlSecretsIn = (text: string): Array<Span> =>
  urlsIn(text).flatMap(({ isLoopback, password, token, keys }) =>
    [token ?? [], isLoopback ? [] : (password ?? []), keys].flat()
  )

/** Finds things in the text between its URLs. */
export const outsideUrls = (text: string, find: (text: string) => Array<Span>): Array<Span> =>
  gapsBetween(urlsIn(text), text.length).flatMap((gap) => shifted(find(textOf(text, gap)), gap.start))

export const randomWordsIn = (text: string): Array<Span> =>
  spansOf(text, /[\w+/~-][\w+/~.-]{18,}[\w+/~-]={0,2}/g).filter(
    (span) => isRandom(textOf(text, span)) && !hasPublicForm(textOf(text, span))
  )

/** A shell would end a bare value at "&", "|" or ">". A connection string would not, so the rest is hidden too. */
export const labelledWordsIn = (text: string): Array<Span> => {
  const rest = /(?:[&|<>\\][^ \t\r\n;"']{0,200})?/y
  return merged(labelledIn(text)).map(({ start, end }) => {
    rest.lastIndex = end
    return { start, end: end + (rest.exec(text)?.[0].length ?? 0) }
  })
}

/** A password in a sentence, such as "the password is hunter2". It has a digit, unlike the words around it. */
const TOLD =
  /(?<=(?<![a-z])(?:password|passcode|pin|secret|token|key)(?: is| was|:) |(?:_password|_secret|_token|_key) )(?=[^ \t\r\n]{0,40}\d)(?!\d+-[a-z]+\b|base64|\()[^ \t\r\n]{4,}/gi

export const secretsInText = (text: string): Array<Span> => [
  ...tokensIn(text),
  ...urlSecretsIn(text),
  ...outsideUrls(text, (rest) => [...labelledWordsIn(rest), ...randomWordsIn(rest), ...spansOf(rest, TOLD)])
]

/** In the comment after a secret, a word of letters and digits is likely the value before it. */
export const formerValuesIn = (comment: string): Array<Span> =>
  outsideUrls(comment, (rest) =>
    spansOf(rest, /[^ \t#:=,()"']{7,}/g).filter((span) =>
      /^(?!\d+-|base\d|\w+-\d+\b)(?=.*\d)(?=.*[a-z])/i.test(textOf(rest, span))
    )
  )
