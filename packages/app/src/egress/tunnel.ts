/** Carries bytes both ways, untouched. */

import type { Socket } from "node:net"
import { type Duplex, Transform } from "node:stream"
import { type Claim, claimIn } from "./claimedName.js"
import { passOn } from "./download.js"

const CUT = new Error("cut")

/** Asks before it lets each chunk through. */
export const gate = (mayGoOn: () => boolean): Transform =>
  new Transform({ transform: (chunk, _, done) => (mayGoOn() ? done(null, chunk) : done(CUT)) })

/** Holds the first bytes back until the host that they ask for has been accepted. */
export const untilAccepted = (
  port: number,
  accepts: (claim: Exclude<Claim, "incomplete">) => Promise<boolean>
): Transform => {
  let held: Buffer | undefined = Buffer.alloc(0)
  return new Transform({
    transform: (chunk: Buffer, _, done) => {
      if (held === undefined) return done(null, chunk)
      const bytes = (held = Buffer.concat([held, chunk]))
      const claim = claimIn(bytes, port)
      if (claim === "incomplete") return done()
      held = undefined
      void accepts(claim).then((isSo) => (isSo ? done(null, bytes) : done(CUT)))
    }
  })
}

/** Either side may stop sending and go on receiving. */
export const join = (client: Socket, server: Socket, ...outward: ReadonlyArray<Transform>): void => {
  const end = (): void => void (client.destroy(), server.destroy())
  if (client.destroyed || server.destroyed) return end()
  for (const stream of [client, server, ...outward]) stream.on("error", end)
  for (const side of [client, server]) side.on("close", () => side.readableEnded || end())
  outward.reduce<Duplex>((from, step) => from.pipe(step), client).pipe(server)
  passOn(server, server, client)
}
