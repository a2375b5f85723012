/** No call may switch the hooks off, whether it uses a built-in tool or a server's. */

import * as Effect from "effect/Effect"
import { ownSettings, switchesHooksOff } from "../classify/hookSettings.js"
import { absolutePaths, tidy } from "../classify/path.js"
import { consult } from "../host/consult.js"
import { type Change, isChange } from "../model/Action.js"
import { argumentTexts } from "../model/argumentValues.js"
import type { Call } from "../model/Call.js"
import type { Objection } from "../model/Facts.js"
import type { HookSettings } from "../model/HookSettings.js"
import type { System } from "../model/Machine.js"
import type { Sources } from "./lookUp.js"

const SWITCHES_OFF: Objection = {
  rule: "protected",
  reason: "it could switch the hooks off",
  remedy: "Only the person can do that, outside the agent.",
  always: true
}

type Changed = Pick<Change, "kind" | "path">

/** What a server's tool does to files is guessed from its name, since no rule need describe it. */
const changesBy = (call: Call, directories: ReadonlyArray<string>, system: System): Array<Changed> => {
  const { actions, tool = "" } = call
  if (actions !== undefined) return actions.filter(isChange)
  if (!/write|edit|move|delete|create|replace/i.test(tool)) return []
  const named = (kind: Change["kind"], ...names: ReadonlyArray<string>): Array<Changed> =>
    argumentTexts(call, names).flatMap((text) =>
      absolutePaths(text, directories, system).map((path) => ({ kind, path }))
    )
  return [
    ...named(/move|delete/i.test(tool) ? "remove" : "write", "path", "source", "file_path"),
    ...named("download", "destination")
  ]
}

export const objectionToSwitch = (
  { symlinks, fs, machine }: Sources,
  clients: ReadonlyArray<HookSettings>,
  call: Call,
  directories: ReadonlyArray<string>
): Effect.Effect<Objection | undefined> => {
  const changes = clients.length === 0 ? [] : changesBy(call, directories, machine)
  if (changes.length === 0) return Effect.succeed(undefined)
  const files = ownSettings(clients)
  // A command's text says nothing of what it writes.
  const input = call.shell === undefined ? call.arguments : undefined
  return Effect.flatMap(symlinks.resolve([...changes.map(({ path }) => path), ...files]), (real) => {
    const own = [...files, ...real.slice(changes.length).flatMap((path) => path ?? [])]
    const forms = changes.flatMap(({ kind, path }, index) =>
      [...new Set([tidy(path), real[index] ?? tidy(path)])].map((form) => ({ kind, path: form }))
    )
    return consult(fs, (disk) =>
      forms.filter((change) => switchesHooksOff(change, input, { machine, disk, clients, own })).length > 0
        ? SWITCHES_OFF
        : undefined
    )
  })
}
