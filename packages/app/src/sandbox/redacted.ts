import { tokensIn } from "../classify/secrets/forms.js"
import { STAND_IN } from "../classify/secrets/index.js"
import { labelledWordsIn, outsideUrls, urlSecretsIn } from "../classify/secrets/inText.js"
import { merged } from "../classify/secrets/spans.js"

/** These only look like the names of secrets. Their values are a key's id, a file or a program. */
const NAMES_NO_SECRET = /^\s*(signing_?key|ask_?pass|ssl_?key|client[-_]key)\s*[=:]\s*"?$/i

/** A tool's settings with a mark in the place of each token and password, or undefined if they hold none. */
export const redacted = (text: string): string | undefined => {
  const labelled = outsideUrls(text, labelledWordsIn).filter(
    ({ start }) => !NAMES_NO_SECRET.test(text.slice(text.lastIndexOf("\n", start) + 1, start))
  )
  const spans = merged([...tokensIn(text), ...urlSecretsIn(text), ...labelled])
  return spans.length === 0
    ? undefined
    : spans.reduceRight((rest, { start, end }) => rest.slice(0, start) + STAND_IN + rest.slice(end), text)
}
