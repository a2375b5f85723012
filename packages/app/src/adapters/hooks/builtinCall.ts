/** A client's own tool, in the model's terms. */

import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import type { HookClientName } from "../../classify/hookSettings.js"
import { tidy } from "../../classify/path.js"
import type { Sandbox } from "../../model/Action.js"
import { BUILTIN, type Call } from "../../model/Call.js"
import { textField } from "../../model/json.js"
import { claudeCode } from "./claudeCode.js"
import { codex } from "./codex.js"
import { ourSandbox } from "./confine/available.js"
import { gemini } from "./gemini.js"
import { guardSettings } from "./guardSettings.js"
import type { HookClient } from "./HookClient.js"
import { shellCall } from "./shellCall.js"
import { fetchOf, pathFrom, toolIn, type ToolTable } from "./tools.js"

export const builtinCall = (
  table: ToolTable,
  { tool: name, input, cwd }: { readonly tool: string; readonly input: unknown; readonly cwd: string },
  available: (command: string) => Sandbox
): Effect.Effect<Call, never, FileSystem.FileSystem> => {
  const call = { server: BUILTIN, tool: name, arguments: input, cwd }
  const tool = toolIn(table, name)
  if (tool === undefined) return Effect.succeed(call)
  if ("does" in tool)
    return Effect.succeed({
      ...call,
      actions: guardSettings(tool.does(input, pathFrom(cwd)), input),
      givesPage: tool.givesPage
    })
  const [command, directory] = [textField(input, tool.shell), textField(input, tool.directory ?? "")]
  const url = textField(input, "ws", "url")
  if (command === undefined) return Effect.succeed(url === undefined ? call : { ...call, actions: [fetchOf(url)] })
  const start = directory === undefined ? cwd : tidy(pathFrom(cwd)(directory))
  return Effect.map(
    shellCall(command, start, () => available(command)),
    (read) => ({ ...call, ...read, cwd: start })
  )
}

export const CLIENTS: Readonly<Record<HookClientName, HookClient>> = { "claude-code": claudeCode, codex, gemini }

/** For trying a policy: any client's tool, on a machine that can confine if this one can. */
export const builtinCallAt = (
  cwd: string,
  tool: string,
  input: unknown
): Effect.Effect<Call, never, FileSystem.FileSystem> =>
  builtinCall(
    Object.values(CLIENTS).flatMap(({ tools }) => tools),
    { tool, input, cwd },
    () => ourSandbox(undefined)
  )
