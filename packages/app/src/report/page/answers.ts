/** What became of each question. An answer belongs to the one record that it names, though repeats share its id. */

import type { Row } from "./data.js"

/** A text, or one that is set apart because it came from outside, and that may lead to a record. */
export type Phrase = string | { readonly text: string; readonly seq?: number }

const linkTo = ({ seq }: Row, text: string): Phrase => ({ seq, text: `${text} (${seq})` })

const wordFor = ({ type }: Row): string => (type === "approval" ? "approved" : "declined")

/** The function gives nothing for a record that asked nobody. */
export const answersIn = (rows: ReadonlyArray<Row>): ((row: Row) => Array<Phrase>) => {
  const [byCall, byId] = [new Map<number | undefined, Row>(), new Map<string | undefined, Row>()]
  for (const row of rows) {
    if (row.type !== "approval" && row.type !== "declined") continue
    if (row.inDialog || !byCall.has(row.call)) byCall.set(row.call, row)
    byId.set(row.approval, row)
  }
  return ({ seq, verdict, outcome, approval }) => {
    if (verdict !== "ask" || outcome === "observed") return []
    const [own, latest] = [byCall.get(seq), approval === undefined ? undefined : byId.get(approval)]
    if (own?.inDialog) return [linkTo(own, "Approved")]
    if (own !== undefined && outcome !== "asked")
      return [linkTo(own, own.type === "approval" ? "Approved" : "Declined")]
    // A client tells of a yes alone, by running the call. An answer from elsewhere is for the next try.
    if (own !== undefined)
      return ["No yes is recorded in the client. It was ", linkTo(own, `${wordFor(own)} elsewhere`), "."]
    if (latest?.call === undefined || latest.call < seq) return ["No yes is recorded for it."]
    return ["No yes is recorded for it. A later repeat was ", linkTo(latest, wordFor(latest)), "."]
  }
}
