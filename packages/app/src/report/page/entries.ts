/** The list's entries: the records in order, but with what a command did under that command. */

import { answersIn, type Phrase } from "./answers.js"
import { LEVELS, type Row } from "./data.js"

export interface Entry {
  readonly row: Row
  /** The command that it stands under. */
  readonly command: Entry | undefined
  /** Later parts of that command which read the same, as an install's connections do. They get no entry. */
  readonly alike: Array<Row>
  /** The rises that its verdict follows from. */
  readonly causes: ReadonlyArray<ReadonlyArray<Phrase>>
  readonly answer: ReadonlyArray<Phrase>
}

const causeOf = ({ seq, call = seq, part, name, type, cause, level }: Row): Array<Phrase> => [
  "After ",
  part === undefined ? { seq: call, text: `${name || type} (${call})` } : { seq, text: `${name} (${seq})` },
  cause === undefined ? "" : { text: `, with ${cause},` },
  ` made the session ${LEVELS[level]}`
]

export const entriesOf = (rows: ReadonlyArray<Row>): Array<Entry> => {
  const [raises, answerTo] = [rows.filter(({ raised }) => raised), answersIn(rows)]
  const entryOf = (row: Row, command?: Entry): Entry => ({
    row,
    command,
    alike: [],
    causes: row.outcome !== undefined && row.byState ? raises.filter(({ seq }) => seq < row.seq).map(causeOf) : [],
    answer: answerTo(row)
  })
  const groups: Array<{ readonly head: Entry; readonly parts: Map<string, Entry> }> = []
  const commands = new Map<number | undefined, (typeof groups)[number]>()
  for (const row of rows) {
    const group = row.part === undefined ? undefined : commands.get(row.call)
    if (group === undefined) {
      const own = { head: entryOf(row), parts: new Map<string, Entry>() }
      groups.push(own)
      if (row.type === "call") commands.set(row.seq, own)
      continue
    }
    const key = row.outcome !== undefined || row.raised ? row.id : JSON.stringify([row.part, row.summary, row.payload])
    const first = group.parts.get(key)
    if (first === undefined) group.parts.set(key, entryOf(row, group.head))
    else first.alike.push(row)
  }
  return groups.flatMap(({ head, parts }) => [head, ...parts.values()])
}

export const timeOf = ({ ts }: Row): string => ts.slice(0, 19).replace("T", " ")
export const kindOf = ({ outcome, verdict, part, type }: Row): string =>
  outcome === "observed" ? `would ${verdict}` : (outcome ?? (part === "key" ? "lent key" : part) ?? type)
export const riseOf = ({ raised, level }: Row): string => (raised ? `now ${LEVELS[level]}` : "")
