/** The resident's process. A hook starts it with a home and an address, and with no variables. */

import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Layer from "effect/Layer"
import { DirectFileSystem } from "highwater/state"
import * as Gates from "../../gate/Gates.js"
import { runFolder } from "../../host/notes.js"
import * as Symlinks from "../../host/Symlinks.js"
import { layerWatching } from "../../host/watch/watching.js"
import * as FileStore from "../../ledger/file/FileStore.js"
import { syncParents } from "../../ledger/file/syncParents.js"
import { describeCause } from "../../model/causes.js"
import { openListener } from "../../resident/listener.js"
import { serve } from "../../resident/resident.js"
import { layerForPlatform } from "../../sandbox/forPlatform.js"
import { invocationsIn } from "../commands/hook.js"
import { withUpkeep } from "../startUpkeep.js"

const [home = "", address = ""] = process.argv.slice(2)

// No stack is ever shown, and each look for a file that is not there would take one.
Error.stackTraceLimit = 0
// Its starter reads this, and only until it has its answer.
process.stderr.on("error", () => {})

// The home is read directly, which is quicker. A project may be on a slow disk, where one wait must not stall the rest.
const stores = Layer.provide(FileStore.layer(home), DirectFileSystem.layer)
const disk = layerWatching({ run: runFolder(home) }).pipe(
  Layer.provide(Symlinks.layerWaiting),
  Layer.provide(NodeFileSystem.layer)
)
const services = Layer.merge(Layer.provideMerge(Gates.layer, stores), layerForPlatform(home))

Effect.gen(function* () {
  yield* syncParents(home)
  yield* serve(yield* openListener(home, address), yield* withUpkeep(invocationsIn(home)))
})
  .pipe(
    Effect.scoped,
    Effect.provide(Layer.provideMerge(services, disk)),
    Effect.withTracerEnabled(false),
    Effect.runFork
  )
  .addObserver((exit) => {
    if (Exit.isSuccess(exit)) process.exit(0)
    process.stderr.write(describeCause(exit.cause), () => process.exit(1))
  })
