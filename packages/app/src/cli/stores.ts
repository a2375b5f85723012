/** The stores that a Locations names. A backend's code is loaded only if it is used. */

import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { BlobStore, S3Backend } from "highwater/blobs"
import type { Stores } from "../gate/layers.js"
import * as FileStore from "../ledger/file/FileStore.js"
import * as Ledger from "../ledger/Ledger.js"
import { LedgerStore } from "../ledger/LedgerStore.js"
import { isS3, Locations } from "./Locations.js"

const ledgerStore = ({ home, store }: Locations): Layer.Layer<LedgerStore, Error, FileSystem.FileSystem> =>
  store === undefined
    ? FileStore.layer(home)
    : Layer.unwrapEffect(
        Effect.promise(() =>
          import("../ledger/postgres/index.js").then(({ PostgresStore }) => PostgresStore.layer({ url: store }))
        )
      )

const blobStore = ({ blobs }: Locations): Layer.Layer<BlobStore.BlobStore, Error, FileSystem.FileSystem> =>
  isS3(blobs)
    ? Layer.effect(BlobStore.BlobStore, Effect.map(S3Backend.fromUrl(blobs), BlobStore.make))
    : BlobStore.layerFileSystem(blobs)

export const layerStores: Layer.Layer<Stores, Error, FileSystem.FileSystem | Locations> = Layer.unwrapEffect(
  Effect.map(Locations, (place) => Layer.merge(ledgerStore(place), blobStore(place)))
)

export const withLedger = <A>(
  action: Effect.Effect<A, Error, Ledger.Ledger | Stores | FileSystem.FileSystem | Locations>
): Effect.Effect<A, Error, FileSystem.FileSystem | Locations> =>
  Effect.provide(action, Layer.provideMerge(Ledger.layer(), layerStores))
