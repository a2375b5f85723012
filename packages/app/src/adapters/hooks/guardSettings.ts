/** No call may switch the hooks off. Where the text that it would write is not known, it must not touch their files. */

import { realpathSync } from "node:fs"
import * as Path from "node:path"
import * as Either from "effect/Either"
import { isHookSettings, isSettingsFolder, ownSettings, switchesHooksOff } from "../../classify/hookSettings.js"
import { isWithin } from "../../classify/path.js"
import type { Action } from "../../model/Action.js"
import { inPackage } from "../../model/inPackage.js"
import { field, listField, textField } from "../../model/json.js"
import { listFolder, readText } from "./clientFiles.js"

const FORBIDDEN: Action = { kind: "forbidden", why: "it could switch the hooks off" }

/** The file's text after the tool has run, if the tool's input tells. */
const textAfter = (before: string, input: unknown): string | undefined => {
  const content = textField(input, "content")
  if (content !== undefined) return content
  const patch = textField(input, "command") ?? ""
  if (patch.includes("*** Begin Patch") && !/highwater/.test(before))
    return [before, ...patch.split("\n").filter((line) => line.startsWith("+"))].join("\n")
  return (Array.isArray(field(input, "edits")) ? listField(input, "edits") : [input]).reduce<string | undefined>(
    (text, edit) => {
      const [from, to] = [
        textField(edit, "old_string") ?? textField(edit, "oldText"),
        textField(edit, "new_string") ?? textField(edit, "newText")
      ]
      // A client may match loosely, so an edit that does not match exactly could land anywhere.
      if (text === undefined || from === undefined || to === undefined || !text.includes(from)) return undefined
      return from === "" ? to : text.replaceAll(from, () => to)
    },
    before
  )
}

const realOf = (path: string): string => {
  const parent = Path.dirname(path)
  return Either.getOrElse(
    Either.try(() => realpathSync.native(path)),
    () => (parent === path ? path : Path.join(realOf(parent), Path.basename(path)))
  )
}

/** `input` is that of a tool that writes one known text. A shell command has none. */
export const guardSettings = (actions: ReadonlyArray<Action>, input?: unknown): ReadonlyArray<Action> => {
  const changes = actions.flatMap((action) =>
    /^(write|remove|copy|download)$/.test(action.kind) && "path" in action ? [action] : []
  )
  if (changes.length === 0) return actions
  const guarded = ownSettings().map(realOf)
  const isOff = changes.some(({ kind, path }) =>
    [Path.resolve(path), realOf(path)].some((form) => {
      const isFile = isHookSettings(form) || guarded.includes(form)
      if (kind === "remove") {
        const files = [
          ...guarded.filter((file) => isWithin(file, form)),
          ...(isFile
            ? [form]
            : isSettingsFolder(form)
              ? listFolder(form)
                  .map((name) => Path.join(form, name))
                  .filter(isHookSettings)
              : [])
        ]
        return (
          files.some((file) => /highwater|hooks\.state/.test(readText(file))) ||
          isWithin(inPackage("dist/bin"), form) ||
          form === process.execPath
        )
      }
      if (
        isWithin(form, inPackage("dist")) ||
        form === process.execPath ||
        (kind !== "write" && isSettingsFolder(form))
      )
        return true
      const after = isFile && kind === "write" ? textAfter(readText(form), input) : undefined
      return isFile && (after === undefined || switchesHooksOff(readText(form), after))
    })
  )
  return isOff ? [...actions, FORBIDDEN] : actions
}
