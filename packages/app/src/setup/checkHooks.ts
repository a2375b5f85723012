/** Tries a client's hooks in the way that the client would. */

import * as Path from "node:path"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { DOCTOR_CONVERSATION } from "../adapters/hooks/handle.js"
import type { Finding, HookClient } from "../clients/Client.js"
import { isOutdatedPrefix } from "../exec/shellPrefix.js"
import { lookAround } from "../host/consult.js"
import { CurrentMachine } from "../host/CurrentMachine.js"
import type { Disk } from "../model/Disk.js"
import { textField } from "../model/json.js"
import { clipped } from "../model/printable.js"
import { choiceOfSandbox } from "./clientSandbox.js"
import { configOf } from "./configFiles.js"
import { hasSlowTimeout, installedCommand, isShellProof } from "./hookEntries.js"
import { Programs } from "./Programs.js"

export interface HookHealth {
  readonly hooks: { readonly file: string; readonly installed: boolean; readonly refuses: boolean }
  readonly findings: ReadonlyArray<Finding>
  /** What they cannot do here. */
  readonly limits: ReadonlyArray<string>
}

const CONFINED_ALONG =
  "The sandbox also holds a command that you type after !, one inside a skill, and a hook of yours that may run the project's code."
const OUT_OF_REACH =
  "Your own hooks, and commands that no hook announces, such as those that you type after !, run outside the sandbox here. One that runs the project's code, such as a linter, can send anything."

const settingsOn =
  (disk: Disk) =>
  (file: string): unknown =>
    Either.getOrUndefined(configOf(file, disk.text(file)))?.data

/** A program of ours that this shell text names, and that no longer exists. */
const goneFrom = (text: string, disk: Disk): string | undefined =>
  [...text.replace(/for m in .*?done;/g, "").matchAll(/'(\/[^']*)'|(?<=^|\s|n=)(\/[^\s;]+)/g)]
    .map(([, quoted, bare]) => quoted ?? bare ?? "")
    .filter((path) => /\/(node(js)?|(gnu)?timeout|highwater\.cjs|confine\.sh)$/.test(path) && !disk.exists(path))[0]

/** `init` is the command that mends what init can. */
export const checkHooks = (
  client: HookClient,
  home: string,
  init: string,
  wantsConfinement: boolean
): Effect.Effect<HookHealth, never, FileSystem.FileSystem> =>
  Effect.gen(function* () {
    const [fs, machine, { events, probe, obstacles, sandboxSwitch }] = [
      yield* FileSystem.FileSystem,
      yield* CurrentMachine,
      client.setup
    ]
    const file = client.setup.file(machine)
    const own = yield* lookAround(({ disk }) => ({ text: disk.text(file), data: settingsOn(disk)(file) }))
    const { prefixKey } = client.settings(machine)
    const prefix = (prefixKey && textField(own.data, ...prefixKey)) ?? ""
    const limits = [
      ...client.setup.limits,
      ...(wantsConfinement ? [prefix.endsWith("/shell-prefix") ? CONFINED_ALONG : OUT_OF_REACH] : []),
      ...(yield* lookAround((around) => client.setup.limitsHere?.(settingsOn(around.disk), around) ?? []))
    ]
    const missing = events.filter((event) => installedCommand(client.setup, own, event) === undefined)
    if (missing.length > 0) {
      const problem =
        missing.length === events.length
          ? `the hooks are not installed in ${file}`
          : `${file} has no hook of highwater's for ${missing.join(", ")}`
      return { hooks: { file, installed: false, refuses: false }, findings: [{ problem, mend: init }], limits }
    }
    const event = { session_id: DOCTOR_CONVERSATION, cwd: machine.cwd, ...probe(Path.join(home, "policy.yaml")) }
    const command = installedCommand(client.setup, own, event.hook_event_name) ?? ""
    const { stdout, stderr } = yield* (yield* Programs).run(
      ["/bin/sh", "-c", command],
      machine.cwd,
      JSON.stringify(event)
    )
    const refuses = /"deny".*highwater refused/.test(stdout)
    const said = /highwater blocked[^"]*/.exec(stdout)?.[0] ?? stderr.trim().split("\n")[0]
    const mayRun = yield* Effect.match(fs.stat(prefix), {
      onFailure: () => false,
      onSuccess: ({ mode }) => (mode & 0o100) !== 0
    })
    const findings = yield* lookAround((around): Array<Finding | false> => {
      const { disk } = around
      const gone = goneFrom(command, disk)
      const rival = prefix.endsWith("/shell-prefix") || !wantsConfinement ? undefined : client.rivalHook?.(around)
      return [
        !refuses && {
          problem: `the hook did not refuse a test call as it should: ${gone ? `${gone} no longer exists` : clipped(said || "it let the call pass", 400)}`,
          mend: init
        },
        refuses &&
          gone !== undefined && { problem: `${gone} no longer exists, so the hooks run on another Node`, mend: init },
        !events.every((each) => isShellProof(installedCommand(client.setup, own, each) ?? "")) && {
          problem: `the hooks in ${file} do not have the command that init writes, so a login shell such as zsh, or a variable such as NODE_OPTIONS, could let a call pass unguarded`,
          mend: init
        },
        hasSlowTimeout(command, disk) && {
          problem: `the hooks in ${file} start through this system's timeout, which adds up to 100 ms to each`,
          mend: init
        },
        prefix.endsWith("/shell-prefix") &&
          (!mayRun || goneFrom(disk.text(prefix), disk) !== undefined) && {
            problem: `the shell prefix ${prefix} cannot run`,
            mend: init
          },
        isOutdatedPrefix(disk.text(prefix)) && {
          problem: `the shell prefix ${prefix} is out of date, so every tool is blocked`,
          mend: init
        },
        rival !== undefined && {
          problem: `another hook, in ${rival}, could undo the rewrite that confines a command, so each opaque one asks instead`,
          mend: `take that hook out of ${rival}, or give it a matcher that leaves the shell out`
        },
        ...obstacles(settingsOn(disk), around),
        wantsConfinement && sandboxSwitch !== undefined && choiceOfSandbox(sandboxSwitch, init, around)
      ]
    })
    return { hooks: { file, installed: true, refuses }, findings: findings.filter((each) => each !== false), limits }
  })
