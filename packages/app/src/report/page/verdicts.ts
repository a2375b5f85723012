/** The policy's word on a call, and what then became of the call. The filter offers both, and the page explains them. */

import type { Outcome } from "./data.js"
import { html } from "./elements.js"

export const VERDICTS = {
  allow: "The call may run.",
  ask: "The call may run only if a person says yes.",
  deny: "The call may not run, and no yes changes that."
}

const OUTCOMES: Record<Outcome, string> = {
  asked: "The verdict was ask, and the client showed its own dialog. Only a yes is reported back.",
  refused:
    "highwater stopped the call: the verdict was deny, or it was ask and the call had to wait for a yes. After a yes, the next try is a record of its own.",
  observed: "The verdict was ask or deny, but highwater was set only to observe, so the call ran.",
  damaged: "A record is altered, missing or out of place, so nobody knows what it said."
}

export const [OF_POLICY, OF_CALL] = ["What the policy said", "What became of the call"]

const terms = (title: string, meanings: Readonly<Record<string, string>>): Array<HTMLElement> => [
  html("h3", {}, title),
  html("dl", {}, ...Object.entries(meanings).flatMap(([term, text]) => [html("dt", {}, term), html("dd", {}, text)]))
]

export const meanings = (): HTMLElement =>
  html(
    "details",
    { id: "meanings" },
    html("summary", {}, "What allow, ask, deny, asked and refused mean"),
    ...terms(OF_POLICY, VERDICTS),
    ...terms(OF_CALL, OUTCOMES)
  )
