/** How a hook puts its event to the resident. The files in this folder load no library. */

import type { Socket } from "node:net"
import { DEADLINE_SECONDS, type HookResponse } from "../../exec/terms.js"
import { readResponse } from "../messages.js"
import { reachResident } from "./findResident.js"

/** A request that sees this many residents end is not sent to another. */
const MOST_DEATHS = 5

const exchange = (socket: Socket, request: string): Promise<HookResponse | undefined> =>
  new Promise((resolve) => {
    let reply = ""
    socket.setEncoding("utf8").on("close", () => resolve(undefined))
    socket.on("data", (text: string) => readResponse((reply += text)) && resolve(readResponse(reply))).write(request)
  })

/** Settles within the deadline. A resident that dies before it answers is replaced, and asked again. */
export const ask = (home: string, request: string, seconds: number): Promise<HookResponse> => {
  const deadline = process.uptime() + seconds
  const late = (): Error => new Error(`it took more than ${DEADLINE_SECONDS} s`)
  const keepAsking = async (): Promise<HookResponse> => {
    for (let deaths = 0; deaths < MOST_DEATHS; deaths++) {
      const response = await exchange(await reachResident(home), request)
      // A process that was stopped may see the answer before its timer.
      if (process.uptime() > deadline) throw late()
      if (response !== undefined) return response
    }
    throw new Error("its resident process keeps ending")
  }
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(late()), seconds * 1000)
    void keepAsking()
      .then(resolve, reject)
      .finally(() => clearTimeout(timer))
  })
}
