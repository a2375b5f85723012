/** What the page says of a session's evidence, at its top. */

import type { Gap } from "../evidence/gaps.js"
import type { Report } from "../evidence/verify.js"
import { counted, printable } from "../model/printable.js"
import type { Verification } from "./page/data.js"

export const idOfFinding = (index: number): string => `f${index}`

const INCOMPLETE: Record<Gap["kind"], string> = {
  removal: "Incomplete: earlier records were removed, and only the later ones verify",
  recovery: "Incomplete: the session was recovered from damage, so records may be missing",
  "unexplained-state": "Incomplete: no record explains the session's state, so records may be missing",
  torn: "Incomplete: the journal broke off within a record, so records may be missing"
}

const standingOf = ({ ok, removed, gaps: [gap] }: Report): Pick<Verification, "standing" | "headline"> => {
  if (!ok) return { standing: "failed", headline: "Verification FAILED" }
  if (removed) return { standing: "removed", headline: "The records were removed, so there is nothing to verify" }
  if (gap !== undefined) return { standing: "incomplete", headline: INCOMPLETE[gap.kind] }
  return { standing: "sound", headline: "Verified: chain, payloads and state agree" }
}

const factsOf = ({ records, seals, unsealed, head, signers, erased, removal }: Report): Array<string> =>
  removal === null
    ? [
        `${counted(records, "record")}; ${seals === 0 ? "no seal" : `${counted(seals, "seal")}, and ${counted(unsealed, "record")} after the last`}. Head ${head ?? "none"}`,
        ...signers.map((key) => `Signed by ${key}`),
        ...erased.map((digest) => `Blob ${digest} was erased, by a signed record`),
        "Records that are cut from the end may leave no trace. Only a head that you kept shows that: highwater verify --head HASH"
      ]
    : [
        removal.signer === null
          ? "No sound signature vouches for the removal"
          : `The removal of head ${removal.head} is signed by ${removal.signer}`
      ]

const sentence = (message: string): string => printable(message.charAt(0).toUpperCase() + message.slice(1))

export const verificationOf = (report: Report): Verification => ({
  ...standingOf(report),
  problems: [
    ...report.findings.map(({ seq, message }, index) => ({
      text: printable(message),
      id: seq === undefined ? undefined : idOfFinding(index)
    })),
    ...(report.moreFindings === 0 ? [] : [{ text: `and ${counted(report.moreFindings, "more finding")}` }]),
    ...report.gaps.map(({ seq, message }) => ({
      text: sentence(message),
      id: seq === undefined ? undefined : `r${seq}`
    }))
  ],
  facts: factsOf(report)
})
