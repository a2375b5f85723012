import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem"
import * as Effect from "effect/Effect"
import * as Bubblewrap from "../../src/sandbox/bubblewrap/Bubblewrap.js"
import { Sandbox } from "../../src/sandbox/Sandbox.js"

const confiner = await Effect.flatMap(Sandbox, (sandbox) => sandbox.confiner).pipe(
  Effect.provide(Bubblewrap.layer("/nowhere")),
  Effect.provide(NodeFileSystem.layer),
  Effect.runPromise
)

export const canConfine = confiner.by === "highwater"

if (!canConfine) console.warn(`The tests of real confined commands are skipped: ${confiner.why}.`)
