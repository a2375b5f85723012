/** The built-in tools that a client has used and its table lacks, for `doctor` to list. */

import { hash } from "node:crypto"
import type * as FileSystem from "@effect/platform/FileSystem"
import * as Schema from "@effect/schema/Schema"
import * as Effect from "effect/Effect"
import type { EventClient } from "../../clients/Client.js"
import { toolIn } from "../../clients/tools.js"
import { everySession, notesOf } from "../../sandbox/sessionNotes.js"

type Step<A> = Effect.Effect<A, never, FileSystem.FileSystem>

const seen = (client: EventClient) => notesOf(`unknown-${client.name}`, Schema.String)

export const noteUnknownTool = (home: string, client: EventClient, tool: string): Step<void> =>
  Effect.ignore(seen(client).write(everySession(home), hash("sha256", tool), tool))

/** An upgrade may have added some to the table since. A home that cannot be read is another of `doctor`'s findings. */
export const unknownToolsOf = (home: string, client: EventClient): Step<Array<string>> =>
  Effect.match(seen(client).all(everySession(home)), {
    onFailure: () => [],
    onSuccess: (all) => all.flatMap(([, tool]) => (toolIn(client.tools, tool) === undefined ? [tool] : [])).sort()
  })
