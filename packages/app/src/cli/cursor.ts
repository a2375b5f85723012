/** Where a feed stopped in each session. */

import * as FileSystem from "@effect/platform/FileSystem"
import * as Schema from "@effect/schema/Schema"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Stream from "effect/Stream"
import { DurableFile } from "highwater/state"
import type { Position } from "../evidence/Reader.js"
import { causeText, type Failure } from "../model/causes.js"
import { CannotDo } from "./Error.js"
import { writeOut } from "./writeOut.js"

const Stored = Schema.parseJson(
  Schema.Record({ key: Schema.String, value: Schema.Struct({ seq: Schema.Int, hash: Schema.String }) })
)

export const readCursor = (path: string): Effect.Effect<Map<string, Position>, CannotDo, FileSystem.FileSystem> =>
  Effect.flatMap(FileSystem.FileSystem, (fs) => fs.readFileString(path)).pipe(
    Effect.catchIf(DurableFile.isNotFound, () => Effect.succeed("{}")),
    Effect.mapError(causeText),
    Effect.flatMap((text) => Either.fromOption(Schema.decodeOption(Stored)(text), () => "highwater did not write it")),
    Effect.mapBoth({
      onFailure: (why) => new CannotDo({ message: `cannot resume from ${path}: ${why}` }),
      onSuccess: (positions) => new Map(Object.entries(positions))
    })
  )

export const writeCursor = (
  path: string,
  positions: ReadonlyMap<string, Position>
): Effect.Effect<void, Failure, FileSystem.FileSystem> =>
  writeOut(path, Stream.make(Buffer.from(`${JSON.stringify(Object.fromEntries(positions))}\n`)))
