/** Tries a client's hooks, and confinement, in the way that the client would. */

import * as Path from "node:path"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { DOCTOR_CONVERSATION } from "../adapters/hooks/handle.js"
import { ENVIRONMENT_FLAG } from "../adapters/hooks/terms.js"
import type { Finding, HookClient } from "../clients/Client.js"
import { lookAround } from "../gate/consult.js"
import { CurrentMachine } from "../gate/CurrentMachine.js"
import { causeText } from "../model/causes.js"
import type { Disk, Surroundings } from "../model/Disk.js"
import { parseJson, textField } from "../model/json.js"
import { binOf } from "../model/Machine.js"
import { clipped, shellWord } from "../model/printable.js"
import { Sandbox } from "../sandbox/Sandbox.js"
import { configOf } from "./configFiles.js"
import { installedCommand } from "./hookEntries.js"
import { Programs } from "./Programs.js"

export interface HookHealth {
  readonly hooks: { readonly file: string; readonly installed: boolean; readonly refuses: boolean }
  readonly findings: ReadonlyArray<Finding>
}

const settingsOn =
  (disk: Disk) =>
  (file: string): unknown =>
    Either.getOrUndefined(configOf(file, disk.text(file)))?.data

/** A program of ours that this shell text names, and that no longer exists. */
const goneFrom = (text: string, disk: Disk): string | undefined =>
  [...text.replace(/for m in .*?done;/g, "").matchAll(/'(\/[^']*)'|(?<=^|\s|n=)(\/[^\s;]+)/g)]
    .map(([, quoted, bare]) => quoted ?? bare ?? "")
    .filter((path) => /\/(node(js)?|highwater\.cjs|confine\.sh)$/.test(path) && !disk.exists(path))[0]

/** `init` is the command that mends what init can. */
export const checkHooks = (
  client: HookClient,
  home: string,
  init: string
): Effect.Effect<HookHealth, never, FileSystem.FileSystem> =>
  Effect.gen(function* () {
    const [fs, machine, { events, probe, obstacles }] = [
      yield* FileSystem.FileSystem,
      yield* CurrentMachine,
      client.setup
    ]
    const file = client.setup.file(machine)
    const settings = yield* lookAround(({ disk }) => settingsOn(disk)(file))
    const missing = events.filter((event) => installedCommand(settings, event) === undefined)
    if (missing.length > 0) {
      const problem =
        missing.length === events.length
          ? `the hooks are not installed in ${file}`
          : `${file} has no hook of highwater's for ${missing.join(", ")}`
      return { hooks: { file, installed: false, refuses: false }, findings: [{ problem, mend: init }] }
    }
    const event = { session_id: DOCTOR_CONVERSATION, cwd: machine.cwd, ...probe(Path.join(home, "policy.yaml")) }
    const command = installedCommand(settings, event.hook_event_name) ?? ""
    const { stdout, stderr } = yield* (yield* Programs).run(
      ["/bin/sh", "-c", command],
      machine.cwd,
      JSON.stringify(event)
    )
    const refuses = /"deny".*highwater refused/.test(stdout)
    const said = /highwater blocked[^"]*/.exec(stdout)?.[0] ?? stderr.trim().split("\n")[0]
    const { prefixKey } = client.settings(machine)
    const prefix = (prefixKey && textField(settings, ...prefixKey)) ?? ""
    const mayRun = yield* Effect.match(fs.stat(prefix), {
      onFailure: () => false,
      onSuccess: ({ mode }) => (mode & 0o100) !== 0
    })
    const findings = yield* lookAround((around): Array<Finding | false> => {
      const { disk } = around
      const gone = goneFrom(command, disk)
      const rival = prefix.endsWith("/shell-prefix") ? undefined : client.rivalHook(around)
      return [
        !refuses && {
          problem: `the hook did not refuse a test call as it should: ${gone ? `${gone} no longer exists` : clipped(said || "it let the call pass", 400)}`,
          mend: init
        },
        refuses &&
          gone !== undefined && { problem: `${gone} no longer exists, so the hooks run on another Node`, mend: init },
        !command.includes(ENVIRONMENT_FLAG) && {
          problem: `the hooks in ${file} run with the client's variables, so one such as NODE_OPTIONS could switch them off`,
          mend: init
        },
        prefix.endsWith("/shell-prefix") &&
          (!mayRun || goneFrom(disk.text(prefix), disk) !== undefined) && {
            problem: `the shell prefix ${prefix} cannot run`,
            mend: init
          },
        rival !== undefined && {
          problem: `another hook, in ${rival}, could undo the rewrite that confines a command, so each opaque one asks instead`,
          mend: `take that hook out of ${rival}, or give it a matcher that leaves the shell out`
        },
        ...obstacles(settingsOn(disk), around)
      ]
    })
    return { hooks: { file, installed: true, refuses }, findings: findings.filter((each) => each !== false) }
  })

/** A real sandbox, through the same hook and the same command that an agent's call would take. */
export const whyConfinementFails: Effect.Effect<string | undefined, never, FileSystem.FileSystem | Sandbox> =
  Effect.gen(function* () {
    const [fs, machine, { run }] = [yield* FileSystem.FileSystem, yield* CurrentMachine, yield* Programs]
    const confiner = yield* (yield* Sandbox).confiner
    if (confiner.by === "nobody") return confiner.why
    const scratch = yield* Effect.flatMap(fs.makeTempDirectoryScoped({ prefix: "highwater-doctor-" }), fs.realPath)
    const [home, cwd] = [Path.join(scratch, "home"), Path.join(scratch, "project")]
    yield* fs.makeDirectory(cwd)
    // The conversation's start is not seen, so it is untrusted, and the command is confined.
    const event = {
      session_id: "doctor",
      cwd,
      hook_event_name: "PreToolUse",
      tool_name: "Bash",
      tool_input: { command: `eval 'test ! -e ${shellWord(home)}/journal && echo confined'` }
    }
    const hook = [machine.node, binOf(machine), "hook", "codex", "--home", home, "--blobs", Path.join(home, "blobs")]
    const answer = yield* run(hook, cwd, JSON.stringify(event))
    const command = textField(parseJson(answer.stdout), "hookSpecificOutput", "updatedInput", "command")
    // A team's policy may have confinement off, or only observe.
    if (command === undefined) return undefined
    const { stdout, stderr } = yield* run(["bash", "-c", command], cwd)
    return stdout === "confined\n" ? undefined : clipped(stderr.trim() || "a confined command could see its home", 400)
  }).pipe(
    Effect.scoped,
    Effect.catchAll((error) => Effect.succeed(`no folder could be made to try it in: ${causeText(error)}`))
  )

/** What makes commands confinable on this Linux. */
export const cureForConfinement = (why: string, { disk }: Surroundings): string => {
  if (why.includes("not both installed")) return "sudo apt-get install bubblewrap socat"
  if (["/.dockerenv", "/run/.containerenv"].filter(disk.exists).length > 0)
    return "start this container with --security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined, which let it make namespaces"
  if (disk.text("/proc/sys/kernel/apparmor_restrict_unprivileged_userns").trim() === "1")
    return `AppArmor forbids user namespaces here, so allow them to bubblewrap: echo 'abi <abi/4.0>, profile bwrap /usr/bin/bwrap flags=(unconfined) { userns, }' | sudo tee /etc/apparmor.d/bwrap && sudo apparmor_parser -r /etc/apparmor.d/bwrap`
  return "allow user namespaces: sudo sysctl -w user.max_user_namespaces=15000 kernel.unprivileged_userns_clone=1"
}
