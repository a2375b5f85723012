import * as Path from "node:path"
import * as Effect from "effect/Effect"
import { CurrentMachine } from "../../host/CurrentMachine.js"
import { binOf, type Machine } from "../../model/Machine.js"
import { counted } from "../../model/printable.js"
import { type ClientHealth, examine, type Health } from "../../setup/doctor.js"
import type { Launcher } from "../../setup/wrapping.js"
import { command, JSON_FLAG, type Register } from "../Cli.js"
import { defaultHome, Locations } from "../Locations.js"
import * as Terminal from "../Terminal.js"
import { layerSandbox } from "../trialGate.js"

/** Node and the bin by their full paths, with the flags that reach this home. */
export const launcherFor = ({ home, blobs }: Locations, machine: Machine): Launcher => ({
  command: [machine.node, binOf(machine)],
  flags: [
    ...(home === defaultHome(machine) ? [] : ["--home", home]),
    ...(blobs === Path.join(home, "blobs") ? [] : ["--blobs", blobs])
  ]
})

const describeClient = ({ client, hooks, servers, limits, unknownTools }: ClientHealth): Array<string> => [
  client,
  ...[
    ...(hooks === undefined
      ? []
      : [
          `The hooks ${hooks.refuses ? "are installed, and refused a test call" : hooks.installed ? "are installed, and FAILED a test call" : "are NOT installed"}.`
        ]),
    ...servers.map(({ server, guarded, detail }) => `${server}: ${guarded ? "guarded" : "NOT guarded"} (${detail})`),
    ...limits,
    ...(unknownTools.length === 0
      ? []
      : [
          "It has used tools that highwater does not know. Each counts as a stranger's text, and as sending to anyone.",
          "For one that stays on this machine, put its line under servers.builtin.rules in the policy:",
          ...unknownTools.map(({ rule }) => `  - ${rule}`)
        ])
  ].map((line) => `  ${line}`)
]

const describeHome = ({ path, bytes, keep }: Health["home"]): string =>
  `The home ${path} holds ${(bytes / 1e6).toFixed(1)} MB. It keeps records ${keep?.days === undefined ? "for good" : `for ${counted(keep.days, "day")}`}, ${keep?.secrets ? "with" : "without"} secret results.`

export const describeHealth = ({ clients, home, policy, confinement, findings }: Health): Array<string> => [
  ...clients.flatMap(describeClient),
  `The policy ${policy.file} ${policy.loads ? "loads" : "does NOT load"}.${policy.mode === "observe" ? " It only observes, so nothing is stopped." : ""}`,
  describeHome(home),
  ...(confinement === undefined ? [] : [confinement.works ? "The sandbox works." : "The sandbox does NOT work."]),
  ...(findings.length === 0 ? [] : ["", `${counted(findings.length, "thing")} to mend:`]),
  ...findings.flatMap(({ problem, mend }) => [`- ${problem}`, `  To mend it: ${mend}`])
]

export const doctor: Register = ({ program, act }) =>
  command(program, "doctor", "check what really guards each client; status 1 on a finding", "doctor")
    .option(...JSON_FLAG)
    .action(({ json }) =>
      act(
        Effect.gen(function* () {
          const locations = yield* Locations
          const health = yield* Effect.provide(
            examine(locations.home, launcherFor(locations, yield* CurrentMachine), locations.flags),
            layerSandbox
          )
          yield* Terminal.show(json, health, [
            ...describeHealth(health),
            ...(health.ok ? ["Nothing needs mending."] : [])
          ])
          return health.ok ? 0 : 1
        })
      )
    )
