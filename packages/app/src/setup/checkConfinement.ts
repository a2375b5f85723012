/** Tries confinement as an agent's command would meet it, and says what mends it. */

import * as Path from "node:path"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { findProgram } from "../classify/findProgram.js"
import { CurrentMachine } from "../host/CurrentMachine.js"
import { causeText } from "../model/causes.js"
import type { Surroundings } from "../model/Disk.js"
import { parseJson, textField } from "../model/json.js"
import { binOf } from "../model/Machine.js"
import { clipped, shellWord } from "../model/printable.js"
import { PROXY_ONLY_VARIABLE } from "../sandbox/entry.js"
import { Sandbox } from "../sandbox/Sandbox.js"
import { installCommand } from "./installCommand.js"
import { Programs } from "./Programs.js"

export interface Trial {
  readonly whyUnconfined?: string
  /** Why only the programs that honour the proxy's variables can connect. */
  readonly whyNoRoute?: string | undefined
}

/** A real sandbox, through the same hook and the same command that an agent's call would take. */
export const tryConfinement: Effect.Effect<Trial, never, FileSystem.FileSystem | Sandbox> = Effect.gen(function* () {
  const [fs, machine, { run }] = [yield* FileSystem.FileSystem, yield* CurrentMachine, yield* Programs]
  const confiner = yield* (yield* Sandbox).confiner
  if (confiner.by === "nobody") return { whyUnconfined: confiner.why }
  // The trial's resident may still write there while the folder is removed.
  const made = yield* Effect.acquireRelease(fs.makeTempDirectory({ prefix: "highwater-doctor-" }), (folder) =>
    Effect.ignore(Effect.retry(fs.remove(folder, { recursive: true }), { times: 5 }))
  )
  const scratch = yield* fs.realPath(made)
  const [home, cwd] = [Path.join(scratch, "home"), Path.join(scratch, "project")]
  yield* fs.makeDirectory(cwd)
  const event = {
    session_id: "doctor",
    cwd,
    hook_event_name: "PreToolUse",
    tool_name: "Bash",
    tool_input: { command: `eval 'test ! -e ${shellWord(home)}/journal && echo confined $${PROXY_ONLY_VARIABLE}'` }
  }
  const hook = [machine.node, binOf(machine), "hook", "codex", "--home", home, "--blobs", Path.join(home, "blobs")]
  const answer = yield* run(hook, cwd, JSON.stringify(event))
  const command = textField(parseJson(answer.stdout), "hookSpecificOutput", "updatedInput", "command")
  // A team's policy may have confinement off, or only observe.
  if (command === undefined) return {}
  const { stdout, stderr } = yield* run(["bash", "-c", command], cwd)
  const [said, whyNoRoute] = /^confined(?: (.*))?\n$/.exec(stdout) ?? []
  return said === undefined
    ? { whyUnconfined: clipped(stderr.trim() || "a confined command could see its home", 400) }
    : { whyNoRoute: whyNoRoute && clipped(whyNoRoute, 400) }
}).pipe(
  Effect.scoped,
  Effect.catchAll((error) =>
    Effect.succeed({ whyUnconfined: `no folder could be made to try it in: ${causeText(error)}` })
  )
)

export const cureForRoute = (why: string, { disk }: Surroundings): string =>
  why.endsWith("is not installed") ? installCommand(["iproute2", "nftables"], disk) : "sudo modprobe nft_tproxy"

/** What makes commands confinable on this machine. */
export const cureForConfinement = (policyFile: string, around: Surroundings): string => {
  const { machine, disk } = around
  if (machine.platform === "darwin")
    return `Seatbelt does not nest, so run highwater doctor outside any sandbox. If it fails there too, report its output as a bug, and put "confine: never" into ${policyFile} to accept that meanwhile`
  if (machine.platform !== "linux") return `put "confine: never" into ${policyFile}, to accept that`
  if (["bwrap", "socat", "nsenter", "setpriv"].map((name) => findProgram(name, around)).includes(undefined))
    return installCommand(["bubblewrap", "socat", "util-linux"], disk)
  if (["/.dockerenv", "/run/.containerenv"].filter(disk.exists).length > 0)
    return "start this container with --security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined, which let it make namespaces"
  if (disk.text("/proc/sys/kernel/apparmor_restrict_unprivileged_userns").trim() === "1")
    return `AppArmor forbids user namespaces here, so allow them to bubblewrap: echo 'abi <abi/4.0>, profile bwrap /usr/bin/bwrap flags=(unconfined) { userns, }' | sudo tee /etc/apparmor.d/bwrap && sudo apparmor_parser -r /etc/apparmor.d/bwrap`
  // Not every kernel has the second setting.
  const more = disk.exists("/proc/sys/kernel/unprivileged_userns_clone") ? " kernel.unprivileged_userns_clone=1" : ""
  return `allow user namespaces: sudo sysctl -w user.max_user_namespaces=15000${more}`
}
