/** One line for a command that met the allow-list: it missed a file, ran without the person's settings, or wrote to the private home. */

import * as Path from "node:path"
import * as Effect from "effect/Effect"
import { missingFiles } from "../../classify/complaints.js"
import { isGuardedName, type Places } from "../../classify/guarded.js"
import { ancestry, expandHome, isWithin } from "../../classify/path.js"
import { allDoings } from "../../gate/readCommand.js"
import { lookAround } from "../../host/consult.js"
import { pathsIn } from "../../model/Action.js"
import { type Call, commandOf } from "../../model/Call.js"
import type { Disk } from "../../model/Disk.js"
import { Texts } from "../../model/json.js"
import type { Machine } from "../../model/Machine.js"
import { clipped } from "../../model/printable.js"
import { getsReads, readBy } from "../../sandbox/grants.js"
import { notesOf } from "../../sandbox/sessionNotes.js"
import { unseenAmong } from "../../sandbox/view.js"
import type { Doings } from "../../shell/Findings.js"
import { SECRETS_WANTED } from "../../shell/variables.js"
import { pathsOf } from "../../workspace/toolchains.js"
import { type Context, deskOf, type Staging } from "../Context.js"
import { allowListFor } from "../plan/allowed.js"

/** The settings of which the conversation has been told. */
const told = notesOf("settings", Texts)

const LONGEST_SCRIPT = 64 * 1024

/** A shell that runs a command reads no start-up file, and ssh gets its own folder with its grant. */
const NEEDS_NO_SETTINGS = /^((ba|z|k|da|t?c|fi|s)?sh|git|gh|local|config|cache|env|profile|highwater)$/

/** Where a program of this name would keep its settings. */
const settingsOf = (program: string, machine: Machine): Array<string> =>
  /^[\w-]+$/.test(program) && !NEEDS_NO_SETTINGS.test(program)
    ? pathsOf(
        [".%", ".%rc", ".%.conf", ".%.json", ".%.toml", ".%.yaml", ".%.yml", ".config/%", ".config/%.toml"]
          .join(" ")
          .replaceAll("%", program),
        machine
      )
    : []

/** The text of the scripts that a command starts by their paths. */
const scriptsOf = (doings: ReadonlyArray<Doings>, cwd: string, disk: Disk): string =>
  doings
    .flatMap(({ programs, actions }) => [
      ...[...programs].map((name) => Path.resolve(cwd, name)),
      ...actions.flatMap(readBy)
    ])
    .map((path) => disk.part(path, LONGEST_SCRIPT).toString())
    .filter((text) => text.startsWith("#!"))
    .join("\n")

/** The tool's own folder or file that a name in the private home belongs to. */
const ownerOf = (name: string): string => /^(\.config\/|\.local\/(share|state)\/)?[^/]+/.exec(name)?.[0] ?? name

/** `written` is what the command wrote in the private home. */
export const sayHidden = (
  conversation: Omit<Context, "order">,
  base: Places,
  call: Call,
  output: string,
  written: ReadonlyArray<string>
): Staging<Array<string>> =>
  Effect.gen(function* () {
    const [{ gate, session, settings: own }, cwd] = [conversation, call.cwd ?? "/"]
    const reading = yield* gate.confinement.read(commandOf(call) ?? "", { cwd, session })
    const all = allDoings(reading)
    const opaque = all.filter((doings) => !getsReads(doings))
    const named = opaque.flatMap(({ actions }) => actions.flatMap(pathsIn))
    const places =
      named.length === 0 ? base : yield* gate.confinement.placesFor(session, cwd, [...named, ...(reading.endsIn ?? [])])
    const allowed = yield* allowListFor(conversation, places)
    const hasSecrets = (yield* gate.confinement.stateOf(session)).taint === "secret"
    const { missed, settings, isSecret } = yield* lookAround(({ machine, disk }) => {
      const isSecret = (path: string): boolean => allowed.credentials.some(({ real }) => isWithin(path, real))
      const listed = allowed.readable.flatMap(({ real, links }) => [real, ...links.map(({ path }) => path)])
      // A folder on the way to something listed is there, though not with all that it holds.
      const isOnTheWay = (path: string): boolean =>
        [...listed, ...places.projects, ...places.others].some((each) => isWithin(each, path))
      const hidden = (paths: ReadonlyArray<string>): Array<string> =>
        unseenAmong(paths, places, allowed, disk)
          .map(({ real }) => real)
          .filter((path) => !isWithin(path, own.home) && !(hasSecrets && isSecret(path)))
      const scripts = scriptsOf(opaque, cwd, disk)
      const inScripts = [...scripts.matchAll(/(?<=^[^#\n]*)(?:~|\$HOME|\$\{HOME\})"?(\/[\w./-]+)/gm)].map(
        ([, rest = ""]) => machine.userHome + rest
      )
      const complained = (opaque.length === 0 ? [] : missingFiles(output)).flatMap((name) =>
        [cwd, ...(reading.endsIn ?? [])].map((folder) => Path.resolve(folder, expandHome(name, machine.userHome)))
      )
      // A new file cannot be made in a folder that is not there.
      const nearest = complained.map((path) => ancestry(path).filter(disk.exists)[0] ?? "/")
      const programs = [
        ...all.flatMap((doings) => [...doings.programs].map((name) => Path.basename(name))),
        ...(scripts.match(/(?<=(?:^|[;|&(])[ \t]*(?:exec )?)[\w-]+(?=\s|$)/gm) ?? [])
      ]
      const used = [
        ...[...new Set(programs)].flatMap((name) => settingsOf(name, machine)),
        ...written
          .filter((name) => name.startsWith(".") && !isLookedFor(name, machine))
          .map((name) => Path.join(machine.userHome, ownerOf(name)))
      ]
      const wasWritten = (path: string): boolean =>
        written.some((name) => isWithin(Path.join(places.userHome, name), path))
      return {
        isSecret,
        missed: [
          ...hidden(opaque.flatMap(({ actions }) => actions.flatMap(readBy))),
          ...hidden(nearest).filter((path) => !isOnTheWay(path))
        ].filter((path) => !wasWritten(path)),
        settings: [
          ...hidden(used).filter((path) => !isSecret(path)),
          ...hidden(inScripts).filter((path) => !wasWritten(path))
        ].filter((path) => !isOnTheWay(path))
      }
    })
    const sayMissed = (path: string, start: string): string =>
      isSecret(path)
        ? `${start}. Put ${SECRETS_WANTED} before the command if it needs that, which counts as reading a secret.`
        : `${start}. A plain command such as cat or cp can read it, or the person can add it to paths.readable in the policy (paths.writable, to change it).`
    const [first] = missed
    if (first !== undefined) return [sayMissed(first, `${clipped(first, 300)} is hidden from a confined script`)]
    if (settings.length === 0) return []
    const earlier = yield* told.update(deskOf(conversation), "told", (before = []) => [
      ...new Set([...before, ...settings])
    ])
    const untold = [...new Set(settings)].filter((path) => !earlier?.includes(path))
    return untold
      .slice(0, 1)
      .map((path) =>
        sayMissed(
          path,
          `this command ran without ${clipped(untold.join(" and "), 300)}, which a confined script does not see`
        )
      )
  })

/** A file in plain sight, an installed program, or a file that a shell, git or a client would act on. */
const isLookedFor = (name: string, machine: Machine): boolean =>
  !name.startsWith(".") ||
  /(^|\/)s?bin\/|^\.local\/(lib|share\/(applications|fonts))\//.test(name) ||
  (isGuardedName(Path.join(machine.userHome, name), machine) && !/^\.(config|local)$/.test(name))

export const sayWrittenPrivately = (
  written: ReadonlyArray<string>,
  { userHome }: Places,
  machine: Machine
): Array<string> => {
  const [first, ...others] = written.filter((name) => isLookedFor(name, machine)).sort()
  if (first === undefined) return []
  const what = `${clipped(Path.join(userHome, first), 300)} ${others.length === 0 ? "was" : `and ${others.length} more were`}`
  const step = isGuardedName(Path.join(machine.userHome, first), machine)
    ? "Write the real one with a plain command or the client's own file tool, or put HIGHWATER_UNCONFINED=1 before the command."
    : "Write it in the project and move it with a plain mv, or the person can make its folder and add that to paths.writable in the policy."
  return [`${what} written to a home that only this project's sandboxes see, and not to the person's. ${step}`]
}
