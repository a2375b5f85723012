// The same as raw/controlPeer.mjs, on the built library.
import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { Servant, Transport } from "highwater/control"

const serving = Effect.flatMap(Servant.Servant, (servant) =>
  servant.serve({ "signal.evaluate": ({ id, payload }) => servant.send("signal.result", payload, { re: id }) })
)
await Effect.runPromise(
  Effect.provide(serving, Servant.layer().pipe(Layer.provide(Transport.layerNode), Layer.provide(NodeFileSystem.layer)))
)
