import { generateKeyPairSync } from "node:crypto"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import { FileStore, Gate, Ledger, LedgerStore, PolicySource, Symlinks } from "highwater"
import { BlobStore } from "highwater/blobs"
import { SessionId, SessionLock } from "highwater/state"
import { storedEvidence, verifyEvidence } from "../../src/evidence/verify.js"
import { publicKeyText } from "../../src/journal/Signature.js"
import { POLICY } from "./Home.js"

export const KEY = generateKeyPairSync("ed25519").privateKey
const PUBLIC_KEY = publicKeyText(KEY)
export const SESSION = SessionId("default")

const policy = Effect.runSync(Effect.provide(PolicySource.PolicySource, PolicySource.layerText(POLICY)))

/** A new process's services, on a simulated disk. */
export const bootOn = (disk) =>
  Layer.effect(Gate.Gate, Gate.make()).pipe(
    Layer.provide([Layer.succeed(PolicySource.PolicySource, policy), Symlinks.layerMemory()]),
    Layer.provideMerge(Ledger.layer()),
    Layer.provideMerge(
      Layer.merge(
        Layer.scoped(
          LedgerStore,
          FileStore.make("/users/home", { sessions: SessionLock.makeMemory(), home: SessionLock.makeMemory() })
        ),
        BlobStore.layerFileSystem("/users/home/blobs")
      )
    ),
    Layer.provideMerge(Layer.succeed(FileSystem.FileSystem, disk.fs)),
    Layer.merge(Layer.setTracerEnabled(false)),
    Layer.fresh
  )

export const guarded = (tool, effect = Effect.succeed(`result of ${tool}`), args = {}) =>
  Effect.flatMap(Gate.Gate, (gate) => gate.guard({ server: "a", tool, arguments: args }, effect))

/** What a verifier finds in a session, and whether the gate would open it. */
export const inspected = (session = SESSION) =>
  Effect.gen(function* () {
    const lines = []
    const report = yield* verifyEvidence(yield* storedEvidence(session), {
      trust: { required: [], local: PUBLIC_KEY },
      onLine: (line) => lines.push(line)
    })
    const state = yield* Effect.option(Effect.map((yield* Ledger.Ledger).view(session), ({ state }) => state))
    return { ...report, records: lines.map(({ record }) => record), state: Option.getOrUndefined(state) }
  })
