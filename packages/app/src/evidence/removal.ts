import * as Either from "effect/Either"
import { SessionId, SessionState } from "highwater/state"
import type { Finding, Trust } from "../journal/Chain.js"
import * as Line from "../journal/Line.js"
import { signerOf } from "../journal/Signature.js"

/** What stands in place of a removed journal. */
export interface Removal {
  /** Null for a note that nobody signed, which anybody could have written. */
  readonly signer: string | null
  /** The last record that was removed. */
  readonly head: string | null
  readonly state: SessionState | null
}

const UNSIGNED: Removal = { signer: null, head: null, state: null }

export const checkRemoval = (
  session: SessionId,
  proof: string | undefined,
  { required, local }: Trust,
  report: (finding: Finding) => void
): Removal => {
  const refuse = (message: string): Removal => {
    report({ kind: "signature", message })
    return UNSIGNED
  }
  if (proof === undefined)
    return required.length === 0 ? UNSIGNED : refuse("its records are gone, and the note of their removal is unsigned")
  const line = Either.getOrUndefined(Line.decode(Buffer.from(proof)))
  const signer = line && signerOf(line)
  if (signer === undefined || line?.record.type !== "removal" || line.record.session !== session)
    return refuse("its removal is forged: the signature does not hold for this session")
  if (required.length > 0 && !required.includes(signer))
    return refuse(`its removal is signed by another key, ${signer}`)
  if (required.length === 0 && signer !== local)
    return refuse(`its removal is forged, or needs --public-key: its signer ${signer} is not this home's`)
  return { signer, head: line.record.prev, state: line.record.state }
}
