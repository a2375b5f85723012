import { once } from "node:events"
import { mkdirSync, renameSync, symlinkSync } from "node:fs"
import { connect } from "node:net"
import { join } from "node:path"
import { expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import { scratch } from "../../../state/test/support/scratch.js"
import { relayTo } from "../../src/egress/connections.js"
import { listen } from "../../src/sandbox/listen.js"

it.scopedLive("a relay hangs up once its socket's folder has become a circle of links", () =>
  Effect.gen(function* () {
    const [root, callers] = [scratch(), []]
    const [folder, relay] = [join(root, "run"), join(root, "relay")]
    mkdirSync(folder)
    yield* listen({ path: join(folder, "a") }, (socket) => callers.push(socket))
    const carry = relayTo(join(folder, "a"))
    const admit = () => Effect.succeed({ _tag: "Passage", mayGoOn: () => true })
    yield* listen({ path: relay }, (socket) => carry(socket, { admit }))
    renameSync(folder, join(root, "moved"))
    symlinkSync("run", folder)
    yield* Effect.timeout(
      Effect.promise(() => once(connect(relay).resume(), "close")),
      "20 seconds"
    )
    expect(callers).toEqual([])
  })
)
