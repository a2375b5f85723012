import * as Path from "node:path"
import * as Effect from "effect/Effect"
import { BlobStore, Digest } from "highwater/blobs"
import { eraseBlob, referencesTo } from "../../evidence/erasure.js"
import { publicKeyText } from "../../journal/Signature.js"
import { homeKey, homePublicKey, readPrivateKey } from "../../journal/signingKey.js"
import { Ledger } from "../../ledger/Ledger.js"
import { LedgerStore } from "../../ledger/LedgerStore.js"
import { command, KEY_FLAG, type Register, YES_FLAG } from "../Cli.js"
import { CannotDo, WrongCall } from "../Error.js"
import { Locations } from "../Locations.js"
import { withRoom } from "../stores.js"
import * as Terminal from "../Terminal.js"
import { parseDigest } from "../values.js"

const eraseOne = (digest: Digest, flags: { reason: string; key?: string; yes?: boolean }) =>
  Effect.gen(function* () {
    if (flags.reason.trim() === "") return yield* new WrongCall({ message: "--reason must say why" })
    const { home, blobs, store } = yield* Locations
    const given = flags.key === undefined ? undefined : yield* readPrivateKey(flags.key)
    const references = referencesTo(
      yield* LedgerStore,
      digest,
      given === undefined ? yield* homePublicKey(home) : publicKeyText(given)
    )
    yield* references.refresh
    const sessions = [...references.referring]
    const present = yield* (yield* BlobStore.BlobStore).has(digest)
    if (!present && sessions.length === 0) {
      return yield* new CannotDo({
        message: references.erasures.size > 0 ? `blob ${digest} was erased already` : `there is no blob ${digest}`
      })
    }
    yield* Effect.forEach(sessions, (yield* Ledger).view)
    yield* Terminal.print(
      present ? `The bytes of blob ${digest} will be removed for good.` : `Blob ${digest} is missing already.`,
      sessions.length === 0 ? "No session refers to it." : `A signed record will say so in: ${sessions.join(", ")}.`,
      ...(store === undefined && blobs !== Path.join(home, "blobs")
        ? ["Another home that shares this store would find it missing."]
        : [])
    )
    yield* Terminal.confirm("Erase it?", flags.yes)
    yield* eraseBlob(digest, flags.reason, given ?? (yield* homeKey(home)), references)
    yield* Terminal.print("Erased.")
  })

export const erase: Register = ({ program, act, parsePath }) =>
  command(
    program,
    "erase",
    "remove a blob's bytes, and leave a signed record of that",
    `erase 9f86d081… --reason "a leaked key"`
  )
    .argument("<digest>", "the blob, as `log --show` names it", parseDigest)
    .requiredOption("--reason <text>", "why, for the record")
    .option(...KEY_FLAG, parsePath)
    .option(...YES_FLAG)
    .action((digest, flags) => act(withRoom(eraseOne(digest, flags))))
