/** Where this invocation keeps things, from its flags and the environment. */

import * as Path from "node:path"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import { HIDDEN_HOME } from "../exec/terms.js"
import { CurrentMachine } from "../host/CurrentMachine.js"
import { Failed } from "../model/causes.js"
import type { Machine } from "../model/Machine.js"
import { shellWord } from "../model/printable.js"
import { WrongCall } from "./Error.js"
import { pathReaders } from "./values.js"

export interface Locations {
  readonly home: string
  /** A PostgreSQL URL. Without it, sessions are files in the home. */
  readonly store: Redacted.Redacted | undefined
  /** A directory, or an s3:// URL. */
  readonly blobs: string
  /** What a person must add to a command to reach the same sessions. It holds no credential. */
  readonly flags: string
}

export const Locations: Context.Tag<Locations, Locations> = Context.GenericTag("highwater/Locations")

export const defaultHome = ({ userHome }: Machine): string => Path.join(userHome, ".highwater")

/** An empty variable counts as unset. */
export const variable = (name: string): Effect.Effect<string | undefined> =>
  Effect.map(CurrentMachine, ({ environment }) => environment[name] || undefined)

/** In a sandbox the home looks empty. It must not be taken for a new one, and a change there would only seem to work. */
export const mustSee = (home: string): Effect.Effect<void, Failed> =>
  Effect.flatMap(variable(HIDDEN_HOME), (hidden) =>
    hidden === home
      ? new Failed({
          message:
            "a confined command cannot see highwater's home or change it, so the person has to run this in their own terminal"
        })
      : Effect.void
  )

export const isS3 = (blobs: string): boolean => blobs.startsWith("s3://")

/** The folders that no call may name. */
export const guardedBy = ({ home, blobs }: Locations): Array<string> => (isS3(blobs) ? [home] : [home, blobs])

export type PlaceFlags = { home?: string; store?: string; blobs?: string }

export const locationsFrom = (flags: PlaceFlags): Effect.Effect<Locations, WrongCall> =>
  Effect.gen(function* () {
    const machine = yield* CurrentMachine
    const { parsePath } = pathReaders(machine)
    const home = parsePath(flags.home ?? (yield* variable("HIGHWATER_HOME")) ?? defaultHome(machine))
    const store = flags.store ?? (yield* variable("HIGHWATER_STORE"))
    const given = flags.blobs ?? (yield* variable("HIGHWATER_BLOBS"))
    if (store !== undefined && !/^postgres(ql)?:\/\//.test(store)) {
      return yield* new WrongCall({ message: "--store takes a URL that starts with postgres://" })
    }
    if (store !== undefined && given === undefined) {
      return yield* new WrongCall({ message: "--store needs --blobs too, since hosts share no files" })
    }
    if (given !== undefined && !isS3(given) && /^$|^\w+:\/\//.test(given)) {
      return yield* new WrongCall({ message: "--blobs takes s3://bucket/prefix or a directory" })
    }
    const blobs = given === undefined ? Path.join(home, "blobs") : isS3(given) ? given : parsePath(given)
    const words = [
      ...(home === defaultHome(machine) || store !== undefined ? [] : [` --home ${shellWord(home)}`]),
      ...(store === undefined ? [] : [' --store "$HIGHWATER_STORE"']),
      ...(given === undefined ? [] : [` --blobs ${shellWord(blobs)}`])
    ]
    return { home, store: store === undefined ? undefined : Redacted.make(store), blobs, flags: words.join("") }
  })
