/** An MCP call as a hook sees it, under the name and the flags that its wrapper has, if it has one. */

import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { isWithin } from "../../classify/path.js"
import { runningWrappers, type Wrapped } from "../../gate/handoff.js"
import * as Pins from "../../gate/Pins.js"
import type { LedgerError } from "../../ledger/Error.js"
import type { Documents } from "../../ledger/LedgerStore.js"
import type { Call } from "../../model/Call.js"
import type { Objection } from "../../model/Facts.js"
import { textField } from "../../model/json.js"
import { allRules } from "../../policy/matchRules.js"
import { layersOf, type Policy } from "../../policy/Policy.js"
import { guardSettings } from "./guardSettings.js"
import type { ToolEvent } from "./HookClient.js"
import { pathFrom } from "./tools.js"

/** Codex writes every other character of a name as an underscore. */
const folded = (name: string): string => name.replace(/\W/g, "_")

const like = (names: ReadonlyArray<string>, name: string): string | undefined =>
  names.includes(name) ? name : names.find((each) => folded(each) === name)

export const wrapperOf = (
  fs: FileSystem.FileSystem,
  home: string,
  client: string,
  server: string,
  cwd: string
): Effect.Effect<Wrapped | undefined> =>
  Effect.map(runningWrappers(fs, home), (all) => {
    const own = all.filter((each) => each.client === client || each.client === "default")
    const entry = like(
      own.map(({ entry }) => entry),
      server
    )
    const rank = (each: Wrapped): number =>
      (isWithin(cwd, each.cwd) ? each.cwd.length : 0) + Number(each.client === client) / 2
    return own.filter((each) => each.entry === entry).sort((a, b) => rank(b) - rank(a))[0]
  })

export const serverCall = (
  documents: Documents,
  policy: Policy,
  { mcp, input, cwd }: Pick<ToolEvent, "input"> & { readonly mcp: NonNullable<ToolEvent["mcp"]>; readonly cwd: string },
  wrapped: Wrapped | undefined
): Effect.Effect<Call, LedgerError> =>
  Effect.gen(function* () {
    const server =
      wrapped?.name ??
      like(
        layersOf(policy).flatMap(({ servers }) => [...servers.keys()]),
        mcp.server
      ) ??
      mcp.server
    if (mcp.tool === undefined) return { server, method: mcp.method, arguments: mcp.arguments, cwd }
    const pinned = yield* Pins.toolsOf(documents, server)
    const named = allRules(policy, server).flatMap((rule) => rule.tool?.patterns ?? [])
    const tool = like([...pinned.keys()], mcp.tool) ?? like(named, mcp.tool) ?? mcp.tool
    return { server, tool, arguments: input, cwd, ...Pins.declaredIn(pinned.get(tool)) }
  })

/** A server's tool that changes files can switch the hooks off as well as a built-in one can. */
export const objectionTo = ({ tool = "", arguments: input, cwd = "" }: Call): Objection | undefined => {
  const paths = /write|edit|move|delete|remove|create|replace/i.test(tool)
    ? ["path", "source", "destination", "file_path"].flatMap((name) => textField(input, name) ?? [])
    : []
  const kind = /move|delete/i.test(tool) ? "remove" : "write"
  const destination = textField(input, "destination")
  const actions = paths.map(
    (path) => ({ kind: path === destination ? ("download" as const) : kind, path: pathFrom(cwd)(path) }) as const
  )
  return guardSettings(actions, input).length === actions.length
    ? undefined
    : {
        rule: "protected",
        reason: "it could switch the hooks off",
        remedy: "Only the person can do that, outside the agent.",
        always: true
      }
}
