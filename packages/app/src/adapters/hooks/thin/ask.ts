/** How a hook or a supervisor puts a request to the resident. The files in this folder load no library. */

import { readFileSync } from "node:fs"
import { connect } from "node:net"
import type { Answers, Ask, Caller, Reply } from "../messages.js"
import { DEADLINE_SECONDS } from "../terms.js"
import { attempt } from "./attempt.js"
import { addressOf, startResident } from "./findResident.js"

const RETRY_MILLIS = 5
/** A request that sees this many residents end is not sent to another. */
const MOST_DEATHS = 5

type Exchange = { readonly reply: string } | { readonly wasReached: boolean }

const exchange = (address: string, line: string): Promise<Exchange> =>
  new Promise((resolve) => {
    // A named pipe is not in the file system, so there the file holds its name.
    const socket = connect(
      process.platform === "win32" ? (attempt(() => readFileSync(address, "utf8")) ?? address) : address
    )
    let [wasReached, reply] = [false, ""]
    socket
      .setEncoding("utf8")
      .on("error", () => {})
      .on("close", () => resolve({ wasReached }))
    socket.on("connect", () => {
      wasReached = true
      socket.write(line)
    })
    socket.on("data", (text: string) => {
      reply += text
      if (text.endsWith("\n")) resolve({ reply })
    })
  })

/** Settles within the deadline. A resident that dies before it answers is replaced, and asked again. */
export const ask = <Asked extends Ask>(
  home: string,
  caller: Caller,
  asked: Asked,
  seconds = DEADLINE_SECONDS
): Promise<Answers[Asked["kind"]]> => {
  const [line, deadline] = [`${JSON.stringify({ caller, ask: asked })}\n`, process.uptime() + seconds]
  const late = (): Error => new Error(`it took more than ${DEADLINE_SECONDS} s`)
  const keepAsking = async (): Promise<Answers[Asked["kind"]]> => {
    let failedStart: Error | undefined
    for (let deaths = 0; deaths < MOST_DEATHS && failedStart === undefined;) {
      const address = addressOf(home)
      const outcome = await exchange(address, line)
      // A process that was stopped may see the answer before its timer.
      if (process.uptime() > deadline) throw late()
      if ("reply" in outcome) {
        const reply: Reply<Asked["kind"]> = JSON.parse(outcome.reply)
        if ("failure" in reply) throw new Error(reply.failure)
        return reply.answer
      }
      if (outcome.wasReached) deaths++
      else startResident(home, address, (error) => (failedStart = error))
      await new Promise((resolve) => setTimeout(resolve, RETRY_MILLIS))
    }
    throw failedStart ?? new Error("its resident process keeps ending")
  }
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(late()), seconds * 1000)
    void keepAsking()
      .then(resolve, reject)
      .finally(() => clearTimeout(timer))
  })
}
