import { type Entry, kindOf, riseOf, timeOf } from "./entries.js"

/** An empty text lets everything pass. */
export interface Filter {
  readonly find: string
  readonly server: string
  readonly tool: string
  readonly verdict: string
}

const comparable = (text: string): string => text.toLowerCase().replace(/\s+/g, " ").trim()

/** What Find searches: all that an entry says of its record, open or not. */
const textOf = ({ row, causes, answer }: Entry): string => {
  const sentences = [...causes, answer].map((phrases) =>
    phrases.map((phrase) => (typeof phrase === "string" ? phrase : phrase.text)).join("")
  )
  const { seq, type, name, summary, cause, actions, payload, note } = row
  const shown = [type, seq, timeOf(row), kindOf(row), name, summary, riseOf(row), ...sentences]
  return comparable([...shown, cause, actions, payload, note].join(" "))
}

/** The function gives the entries that pass. A part of a command brings that command along, to stand under. */
export const makeFilter = (entries: ReadonlyArray<Entry>): ((filter: Filter) => Array<Entry>) => {
  const texts = new Map<Entry, string>()
  const holds = (entry: Entry, wanted: string): boolean => {
    const text = texts.get(entry) ?? textOf(entry)
    texts.set(entry, text)
    return text.includes(wanted)
  }
  return ({ find, server, tool, verdict }) => {
    const wanted = comparable(find)
    const passes = (entry: Entry): boolean => {
      const { row, command } = entry
      return (
        (server === "" || row.server === server) &&
        (tool === "" || row.name === tool || command?.row.name === tool) &&
        (verdict === "" || row.verdict === verdict || row.outcome === verdict) &&
        (wanted === "" || holds(entry, wanted))
      )
    }
    return [...new Set(entries.filter(passes).flatMap((entry) => (entry.command ? [entry.command, entry] : [entry])))]
  }
}
