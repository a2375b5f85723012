import { createHash } from "node:crypto"
import { setImmediate } from "node:timers/promises"

/** Whole numbers below a bound, the same for the same seed. */
export const seeded = (seed) => {
  let counter = 0
  return (bound) => createHash("sha256").update(`${seed} ${counter++}`).digest().readUInt32BE() % bound
}

/** `npm run soak` runs the same tests for longer. */
export const scaled = (quick, soak) => (process.env.SOAK ? soak : quick)

/** It lets the event loop turn between rounds, since the runner gives up on a worker that is silent for a minute. */
export const inRounds = async (rounds, play) => {
  for (let round = 0; round < rounds; round++) await setImmediate(play())
}
