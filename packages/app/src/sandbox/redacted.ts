import { tokensIn } from "../classify/secrets/forms.js"
import { STAND_IN } from "../classify/secrets/index.js"
import { labelledWordsIn, outsideUrls, urlSecretsIn } from "../classify/secrets/inText.js"
import { merged } from "../classify/secrets/spans.js"

/** A tool's settings with a mark in the place of each token and password, or undefined if they hold none. */
export const redacted = (text: string): string | undefined => {
  const spans = merged([...tokensIn(text), ...urlSecretsIn(text), ...outsideUrls(text, labelledWordsIn)])
  return spans.length === 0
    ? undefined
    : spans.reduceRight((rest, { start, end }) => rest.slice(0, start) + STAND_IN + rest.slice(end), text)
}
