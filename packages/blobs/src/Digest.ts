import { hash } from "node:crypto"
import * as Brand from "effect/Brand"

/** SHA-256 as 64 lower-case hex digits: what `sha256sum` prints. */
export type Digest = string & Brand.Brand<"Digest">

const brand = Brand.refined<Digest>(
  (text) => /^[0-9a-f]{64}$/.test(text),
  () => Brand.error("expected a SHA-256 digest: 64 lower-case hex digits")
)

// Brand's own constructor throws an array, which has no message and no stack.
const checked = (text: string): Digest => {
  if (brand.is(text)) return text
  throw new TypeError("a digest must be 64 lower-case hex digits")
}

export const Digest = Object.assign(checked, brand, {
  of: (bytes: Uint8Array): Digest => brand(hash("sha256", bytes))
})
