/** Which server an event calls, and the wrapper that guards it. */

import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { Label, type SessionId } from "highwater/state"
import { isWithin } from "../../classify/path.js"
import { claudeCode } from "../../clients/claudeCode.js"
import type { EventClient } from "../../clients/Client.js"
import type { McpCall, ToolEvent } from "../../clients/events.js"
import { serverKeysIn } from "../../clients/folders.js"
import { toolIn } from "../../clients/tools.js"
import { type Staging } from "../../exec/Context.js"
import { openGate, type Settings } from "../../exec/Settings.js"
import { runningWrappers, type Wrapped } from "../../gate/handoff.js"
import { nameLike } from "../../gate/judge.js"
import { lookAround } from "../../host/consult.js"
import { BUILTIN } from "../../model/Call.js"
import { layersOf } from "../../policy/Policy.js"
import { ORDER } from "../../policy/strictness.js"

export interface Target {
  readonly mcp: McpCall
  readonly wrapped: Wrapped | undefined
  /** Set if the call may be another server's: the highest label that it could have there. */
  readonly orElse?: Label | undefined
}

const wrappersFor = ({ name, readsSharedFile }: EventClient, home: string) =>
  Effect.map(
    Effect.flatMap(FileSystem.FileSystem, (fs) => runningWrappers(fs, home)),
    (all) => all.filter(({ client }) => [name, "default", readsSharedFile && claudeCode.name].includes(client))
  )

/** The running wrapper of the server that a client knows by this key, if there is one. */
const wrapperOf = (wrappers: ReadonlyArray<Wrapped>, client: string, key: string, cwd: string): Wrapped | undefined => {
  const entry = nameLike(
    wrappers.map((each) => each.entry),
    key
  )
  const rank = (each: Wrapped): number =>
    (isWithin(cwd, each.cwd) ? each.cwd.length : 0) + Number(each.client === client) / 2
  return wrappers.filter((each) => each.entry === entry).sort((a, b) => rank(b) - rank(a))[0]
}

const possibleCalls = (
  { name: client, unnamedServers }: EventClient,
  event: ToolEvent,
  wrappers: ReadonlyArray<Wrapped>,
  settings: Settings
): Staging<ReadonlyArray<McpCall>> =>
  Effect.gen(function* () {
    if (event.mcp !== undefined || unnamedServers === undefined) return event.mcp === undefined ? [] : [event.mcp]
    const gate = yield* openGate(settings)
    const keys = yield* lookAround(({ machine, disk }) =>
      serverKeysIn(unnamedServers.files({ machine: { ...machine, cwd: event.cwd }, disk }), disk)
    )
    const listed = [...keys, ...wrappers.map(({ entry }) => entry)]
    const described = layersOf((yield* gate.policy).policy).flatMap(({ servers }) => [...servers.keys()])
    const servers = yield* Effect.forEach(
      new Set([...listed, ...described.filter((name) => name !== BUILTIN)]),
      (name) =>
        Effect.map(gate.pinnedTools(wrapperOf(wrappers, client, name, event.cwd)?.name ?? name), (tools) => ({
          name,
          tools,
          isListed: listed.includes(name)
        }))
    )
    return unnamedServers.among(event, servers)
  })

/** Where the event fits several servers, the call is that of the one whose verdict is the strictest. */
export const targetOf = (
  client: EventClient,
  event: ToolEvent,
  session: SessionId,
  settings: Settings
): Staging<Target | undefined> =>
  Effect.gen(function* () {
    if (event.mcp === undefined && toolIn(client.tools, event.tool) !== undefined) return undefined
    const wrappers = yield* wrappersFor(client, settings.home)
    const targets = (yield* possibleCalls(client, event, wrappers, settings)).map((call) => {
      const wrapped = wrapperOf(wrappers, client.name, call.server, event.cwd)
      return { mcp: { ...call, server: wrapped?.name ?? call.server }, wrapped }
    })
    if (targets.length <= 1) return targets[0]
    const judged = yield* Effect.forEach(targets, (target) =>
      Effect.gen(function* () {
        const gate = yield* openGate(settings, { wrapped: target.wrapped })
        return { target, ...(yield* gate.check(yield* gate.describe({ ...target.mcp, session, cwd: event.cwd }))) }
      })
    )
    const { target } = judged.reduce((a, b) =>
      ORDER.verdict.indexOf(b.verdict) > ORDER.verdict.indexOf(a.verdict) ? b : a
    )
    return { ...target, orElse: judged.map(({ label }) => label).reduce(Label.join) }
  })
