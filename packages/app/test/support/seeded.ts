import { createHash } from "node:crypto"

/** Whole numbers below a bound, the same for the same seed. */
export const seeded = (seed) => {
  let counter = 0
  return (bound) => createHash("sha256").update(`${seed} ${counter++}`).digest().readUInt32BE() % bound
}

/** `npm run soak` runs the same tests for longer. */
export const scaled = (quick, soak) => (process.env.SOAK ? soak : quick)
