import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { Connection } from "highwater/control"
import { serve as serveOn } from "../../adapters/serve/serve.js"
import { layerWithStores } from "../../gate/layers.js"
import { command, POLICY_FLAG, type Register } from "../Cli.js"
import { guardedBy, Locations } from "../Locations.js"
import { startUpkeep } from "../startUpkeep.js"
import { layerStores } from "../stores.js"
import { Terminal } from "../Terminal.js"

export const serve: Register = ({ program, act, parsePaths }) =>
  command(program, "serve", "guard a program in any language, by JSON-RPC on stdio", "serve --policy policy.yaml")
    .option(...POLICY_FLAG, parsePaths)
    .action(({ policy = [] }) =>
      act(
        Effect.gen(function* () {
          const [place, { stdin, stdout }] = [yield* Locations, yield* Terminal]
          const gate = layerWithStores({
            home: place.home,
            policyFile: policy.at(-1),
            bases: policy.slice(0, -1),
            protect: guardedBy(place),
            seal: true
          })
          yield* Effect.zipRight(startUpkeep(place), serveOn(Connection.fromStreams(stdin, stdout))).pipe(
            Effect.scoped,
            Effect.provide(Layer.provideMerge(gate, layerStores))
          )
        })
      )
    )
