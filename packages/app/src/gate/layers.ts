import * as Path from "node:path"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { BlobStore } from "highwater/blobs"
import * as Symlinks from "../host/Symlinks.js"
import { homeKey } from "../journal/signingKey.js"
import * as FileStore from "../ledger/file/FileStore.js"
import * as Ledger from "../ledger/Ledger.js"
import type { LedgerStore } from "../ledger/LedgerStore.js"
import { keepSealed } from "../ledger/seals.js"
import type { PolicyError } from "../policy/Error.js"
import { Gate, type Options } from "./Gate.js"
import { make } from "./make.js"
import * as PolicySource from "./PolicySource.js"

export type Stores = LedgerStore | BlobStore.BlobStore

/** The gate, and what it stands on, for a program that also reads the evidence. */
export type Services = Gate | Ledger.Ledger | Stores

export interface HomeOptions extends Options, Ledger.Options {
  readonly home: string
  /** The policy's path. Without it, `<home>/policy.yaml` if there is one. */
  readonly policyFile?: string | undefined
  /** Signs each session that it wrote to with the home's key, every 30 seconds and when it closes. */
  readonly seal?: boolean | undefined
  /** Policies below that one, the lowest first. */
  readonly bases?: ReadonlyArray<string> | undefined
  /** Ready policies for every server. */
  readonly use?: ReadonlyArray<string> | undefined
}

export interface MemoryOptions extends Options, Omit<Ledger.Options, "seal"> {
  /** The policy's text. */
  readonly policy?: string | undefined
  readonly use?: ReadonlyArray<string> | undefined
}

export const policyPath = ({ home, policyFile }: Pick<HomeOptions, "home" | "policyFile">): string =>
  Path.resolve(policyFile ?? Path.join(home, "policy.yaml"))

export const MOST_SESSIONS = 256

const layerOnLedger = (options: Options & Ledger.Options) =>
  Layer.provideMerge(Layer.effect(Gate, make(options)), Ledger.layer(options))

/** With the policy on disk, and the ledger's and the blobs' stores left to you. */
export const layerWithStores = (
  options: HomeOptions
): Layer.Layer<Gate | Ledger.Ledger, PolicyError, Stores | FileSystem.FileSystem> =>
  layerOnLedger({ mostSessions: MOST_SESSIONS, ...options, protect: [options.home, ...(options.protect ?? [])] }).pipe(
    (gate) =>
      Layer.provideMerge(
        Layer.scopedDiscard(options.seal ? keepSealed(homeKey(options.home), Infinity) : Effect.void),
        gate
      ),
    Layer.provide(
      PolicySource.layerFile(policyPath(options), {
        use: options.use,
        bases: options.bases,
        optional: options.policyFile === undefined
      })
    ),
    Layer.provide(Symlinks.layerNode)
  )

/** On the files of a home, shared with `highwater run` and the other commands. */
export const layer = (options: HomeOptions): Layer.Layer<Services, PolicyError, FileSystem.FileSystem> => {
  const home = Path.resolve(options.home)
  return Layer.provideMerge(
    layerWithStores(options),
    Layer.merge(FileStore.layer(home), BlobStore.layerFileSystem(Path.join(home, "blobs")))
  )
}

/** With the policy as a text and no look at the disk, and the stores left to you. */
export const layerOnStoresInMemory = (options: MemoryOptions): Layer.Layer<Gate | Ledger.Ledger, PolicyError, Stores> =>
  Layer.provide(layerOnLedger(options), [PolicySource.layerText(options.policy, options.use), Symlinks.layerMemory()])

/** The same rules, with nothing on disk. */
export const layerMemory = (options: MemoryOptions = {}): Layer.Layer<Services, PolicyError> =>
  Layer.provideMerge(layerOnStoresInMemory(options), Layer.merge(FileStore.layerMemory, BlobStore.layerMemory))
