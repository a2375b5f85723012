/** How much of each payload the page holds. Calls have room of their own, since Find must reach every one of them. */

import type { JournalRecord } from "../model/Record.js"

const PAYLOAD_BYTES = 64 * 1024
/** For the calls, and as much again for all else. */
const ROOM_BYTES = 8 * 1024 * 1024

const sizeOf = ({ payload }: JournalRecord): number =>
  payload === undefined ? 0 : Math.min("text" in payload ? payload.text.length : payload.size, PAYLOAD_BYTES)

/** The greatest length at which all of these fit, if the longer ones are cut to it. */
const evenShare = (sizes: ReadonlyArray<number>): number => {
  let room = ROOM_BYTES
  for (const [index, size] of sizes.toSorted((a, b) => a - b).entries()) {
    const share = Math.floor(room / (sizes.length - index))
    if (size > share) return share
    room -= size
  }
  return PAYLOAD_BYTES
}

/** The function gives the length to which a record's payload is cut, or 0 if it is left out. */
export const shareRoom = (records: ReadonlyArray<JournalRecord>): ((record: JournalRecord) => number) => {
  const raisers = new Set(records.flatMap(({ raised, call, seq }) => (raised ? [seq, call] : [])))
  // A reader comes for what raised the session and for the refusals, and then for the latest.
  const rank = ({ seq, verdict = "allow" }: JournalRecord): number =>
    raisers.has(seq) ? 2 : verdict === "allow" ? 0 : 1
  const wanted = records.filter((record) => record.type !== "call" || rank(record) > 0)
  const whole = new Set<JournalRecord>()
  let room = ROOM_BYTES
  for (const record of wanted.toSorted((a, b) => rank(b) - rank(a) || b.seq - a.seq)) {
    if (sizeOf(record) > room) continue
    room -= sizeOf(record)
    whole.add(record)
  }
  const share = evenShare(records.filter((record) => record.type === "call" && !whole.has(record)).map(sizeOf))
  return (record) => (whole.has(record) ? PAYLOAD_BYTES : record.type === "call" ? share : 0)
}
