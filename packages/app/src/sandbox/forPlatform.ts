import type * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { CurrentMachine } from "../host/CurrentMachine.js"
import * as Bubblewrap from "./bubblewrap/Bubblewrap.js"
import type { Sandbox } from "./Sandbox.js"
import * as Seatbelt from "./seatbelt/Seatbelt.js"

/** The live Sandbox. On a platform that has none, bubblewrap's says so. */
export const layerForPlatform = (home: string): Layer.Layer<Sandbox, never, FileSystem.FileSystem> =>
  Layer.unwrapEffect(
    Effect.map(CurrentMachine, ({ platform }) => (platform === "darwin" ? Seatbelt : Bubblewrap).layer(home))
  )
