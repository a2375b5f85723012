/** A host and its servant, here in one process. A real host puts `host.environment` in its child's environment. */

import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem"
import * as NodeRuntime from "@effect/platform-node/NodeRuntime"
import * as Console from "effect/Console"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Redacted from "effect/Redacted"
import { Host, Payload, Servant, Transport } from "highwater/control"

const servantSide = (address: string, token: Redacted.Redacted) =>
  Effect.gen(function* () {
    const servant = yield* (yield* Servant.dial(address)).hello(token, { server_version: "example 1.0" })
    yield* servant.serve({
      "signal.evaluate": ({ id }) =>
        servant.send("signal.result", { results: [{ id: "on-vpn", status: "pass" }] }, { re: id })
    })
  })

const program = Effect.gen(function* () {
  const host = yield* Host.make
  yield* Effect.forkScoped(servantSide(host.address, host.token))

  const session = yield* host.awaitServant
  yield* session.ack("enforce")
  yield* Effect.forkScoped(session.serve({}))

  const answer = yield* session.request("signal.evaluate", { ids: ["on-vpn"] })
  const { results } = yield* Payload.decode("signal.result", answer.payload)
  for (const { id, status } of results) yield* Console.log(`${session.hello.server_version} says ${id}: ${status}`)
})

NodeRuntime.runMain(
  program.pipe(Effect.scoped, Effect.provide(Layer.provide(Transport.layerNode, NodeFileSystem.layer)))
)
