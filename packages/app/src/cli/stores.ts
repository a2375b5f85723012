/** The stores that a Locations names. A backend's code is loaded only if it is used. */

import * as FileSystem from "@effect/platform/FileSystem"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import { BlobStore, S3Backend } from "highwater/blobs"
import type { Stores } from "../gate/layers.js"
import * as FileStore from "../ledger/file/FileStore.js"
import { spendReserveIfFull } from "../ledger/file/reserve.js"
import * as Ledger from "../ledger/Ledger.js"
import { LedgerStore } from "../ledger/LedgerStore.js"
import type { Failure } from "../model/causes.js"
import { isS3, Locations, mustSee } from "./Locations.js"

const filesIn = (home: string): Layer.Layer<LedgerStore, Failure, FileSystem.FileSystem> =>
  Layer.unwrapEffect(Effect.as(mustSee(home), FileStore.layer(home)))

const ledgerStore = ({ home, store }: Locations): Layer.Layer<LedgerStore, Failure, FileSystem.FileSystem> =>
  store === undefined
    ? filesIn(home)
    : Layer.unwrapEffect(
        Effect.promise(() =>
          import("../ledger/postgres/index.js").then(({ PostgresStore }) => PostgresStore.layer({ url: store }))
        )
      )

const blobStore = ({ blobs }: Locations): Layer.Layer<BlobStore.BlobStore, Failure, FileSystem.FileSystem> =>
  isS3(blobs)
    ? Layer.effect(BlobStore.BlobStore, Effect.map(S3Backend.fromUrl(blobs), BlobStore.make))
    : BlobStore.layerFileSystem(blobs)

/** A live service, unless the program around the command has given its own. */
export const unlessGiven = <A, E, R>(tag: Context.Tag<A, A>, live: Layer.Layer<A, E, R>): Layer.Layer<A, E, R> =>
  Layer.unwrapEffect(
    Effect.map(
      Effect.serviceOption(tag),
      Option.match({ onNone: () => live, onSome: (given) => Layer.succeed(tag, given) })
    )
  )

export const layerStores: Layer.Layer<Stores, Failure, FileSystem.FileSystem | Locations> = Layer.unwrapEffect(
  Effect.map(Locations, (place) =>
    Layer.merge(unlessGiven(LedgerStore, ledgerStore(place)), unlessGiven(BlobStore.BlobStore, blobStore(place)))
  )
)

export const withLedger = <A>(
  action: Effect.Effect<A, Failure, Ledger.Ledger | Stores | FileSystem.FileSystem | Locations>
): Effect.Effect<A, Failure, FileSystem.FileSystem | Locations> =>
  Effect.provide(action, Layer.provideMerge(Ledger.layer(), layerStores))

/** For a command that frees space, and so must work on a full disk. */
export const withRoom: typeof withLedger = (action) =>
  Effect.zipRight(
    Effect.flatMap(Locations, ({ home }) => spendReserveIfFull(home)),
    withLedger(action)
  )
