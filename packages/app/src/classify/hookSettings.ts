/** Which changes to a client's settings would switch the hooks off. */

import * as Path from "node:path"
import type { Change } from "../model/Action.js"
import type { Surroundings } from "../model/Disk.js"
import { type HookSettings, projectFolders } from "../model/HookSettings.js"
import { canonicalJson, field, isObject, listField, parseJson, textField } from "../model/json.js"
import { binOf, inPackage } from "../model/Machine.js"
import { comparablePath, isWithin } from "./path.js"

export const ownSettings = (clients: ReadonlyArray<HookSettings>): Array<string> =>
  clients.flatMap(({ folder, files }) => files.map((name) => Path.join(folder, name)))

/** Many tools write an editor's settings, and few of those bear on its agent. */
const isEditors = (path: string): boolean => /\/\.vscode\/settings\.json$/i.test(path)

/** Whether a client's settings file that has appeared can stay where it is. */
export const mayStay = (path: string, text: string): boolean => isEditors(path) && !/chat|hook|\\u00/i.test(text)

/** Variables that change what a hook's command runs, and escapes that could hide any of the keys. */
const COMMON_SWITCHES = ["HIGHWATER", "NODE_OPTIONS", "LD_PRELOAD", "BASH_ENV", '"(PATH|HOME)"', String.raw`\\[ux]00`]

/** Our own entries, with the event and the matcher that each stands under. */
const ourHooks = (text: string, clients: ReadonlyArray<HookSettings>): string => {
  const settings = parseJson(text)
  const hooks = field(settings, "hooks")
  if (!isObject(hooks)) return /highwater/.test(text) ? text : "[]"
  const own = Object.entries(hooks).flatMap(([event, groups]) =>
    (Array.isArray(groups) ? groups : [])
      .filter((group) => /highwater/.test(JSON.stringify(group)))
      .map((group: unknown) => canonicalJson([event, group]))
  )
  const prefixes = clients.map(({ prefixKey }) => prefixKey && field(settings, ...prefixKey))
  return own.length === 0 ? "[]" : JSON.stringify([own.sort(), prefixes])
}

const switchesIn = (text: string, switches: RegExp): string =>
  JSON.stringify(
    [...text.matchAll(switches)]
      .map(({ index }) => /^[^,\n}]*/.exec(text.slice(index + 1, index + 400))?.[0].replace(/\s/g, "") ?? "")
      .sort()
  )

/** Whether a file holds our hooks, or a client's word that it trusts them. */
const holdsOurs = (text: string): boolean => /highwater|hooks\.state/.test(text)

const turnsOff = (before: string, after: string, clients: ReadonlyArray<HookSettings>): boolean => {
  const switches = new RegExp([...COMMON_SWITCHES, ...clients.flatMap((each) => each.switches)].join("|"), "gim")
  const [then, now] = [switchesIn(before, switches), switchesIn(after, switches)]
  return ourHooks(before, clients) !== ourHooks(after, clients) || (now !== then && (now !== "[]" || holdsOurs(before)))
}

const first = (input: unknown, ...names: ReadonlyArray<string>): string | undefined =>
  names.map((name) => textField(input, name)).find((value) => value !== undefined)

/** The file's text after the tool has run, if the tool's input tells. */
const textAfter = (before: string, input: unknown): string | undefined => {
  const content = first(input, "content", "file_text")
  if (content !== undefined) return content
  const [patch = "", listed] = [first(input, "command", "patchText", "input"), listField(input, "edits")]
  const edits = listed.length === 0 ? [input] : listed
  if (patch.includes("*** Begin Patch") && !/highwater/.test(before))
    return [before, ...patch.split("\n").filter((line) => line.startsWith("+"))].join("\n")
  return edits.reduce<string | undefined>((current, edit) => {
    const from = first(edit, "old_string", "oldText", "old_str", "oldString")
    const to = first(edit, "new_string", "newText", "new_str", "newString")
    // A client may match loosely, so an edit that does not match exactly could land anywhere.
    if (current === undefined || from === undefined || to === undefined || !current.includes(from)) return undefined
    return from === "" ? to : current.replaceAll(from, () => to)
  }, before)
}

interface Settings extends Surroundings {
  readonly clients: ReadonlyArray<HookSettings>
  /** The user's own settings files, as they are written and as they really are. */
  readonly own: ReadonlyArray<string>
}

/**
 * `path` is one form of the change's path. `input` is that of a tool that writes one known text. Where the text is not
 * known, as in a shell command, any change to a settings file counts.
 */
export const switchesHooksOff = (
  { kind, path }: Pick<Change, "kind" | "path">,
  input: unknown,
  { machine, disk, clients, own }: Settings
): boolean => {
  const folded = (text: string): string => comparablePath(text, machine.platform).toLowerCase()
  const isFolder = (each: string): boolean =>
    clients.some(({ folder }) => folded(folder) === folded(each)) ||
    projectFolders(clients).some((name) => folded(each).endsWith(`/${name}`))
  const isFile = (each: string): boolean =>
    own.some((file) => folded(file) === folded(each)) ||
    clients.some(
      ({ projectFiles, managed, isGuest }) =>
        managed.some((folder) => isWithin(folded(each).replace(/^\/private/, ""), folded(folder))) ||
        (!(isGuest && isEditors(each)) && projectFiles.some((file) => folded(each).endsWith(folded(`/${file}`))))
    )
  if (path === machine.node) return true
  if (kind === "remove") {
    const inside = isFolder(path) ? disk.names(path).map((name) => Path.join(path, name)) : []
    const files = [...own.filter((file) => isWithin(file, path)), ...[path, ...inside].filter(isFile)]
    const program = Path.dirname(binOf(machine))
    return files.map(disk.text).some(holdsOurs) || isWithin(program, path) || isWithin(path, program)
  }
  // A folder that is put in place whole may hold any settings.
  if (isWithin(path, inPackage(machine, "dist")) || (kind !== "write" && isFolder(path))) return true
  if (!isFile(path)) return false
  const after = kind === "write" ? textAfter(disk.text(path), input) : undefined
  return after === undefined || turnsOff(disk.text(path), after, clients)
}
