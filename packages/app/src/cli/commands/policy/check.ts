import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Pins from "../../../gate/Pins.js"
import { LedgerStore } from "../../../ledger/LedgerStore.js"
import { counted } from "../../../model/printable.js"
import { deadRules } from "../../../policy/deadRules.js"
import { unknownNames } from "../../../policy/unknownNames.js"
import { configuredNames } from "../../../setup/configFiles.js"
import type { Task } from "../../Cli.js"
import { withLedger } from "../../stores.js"
import * as Terminal from "../../Terminal.js"
import { loadPolicy, type PolicyFlags } from "./load.js"

const catalogue = Effect.gen(function* () {
  const { documents } = yield* LedgerStore
  const servers = new Set((yield* Pins.owners(documents)).map(({ server }) => server))
  const entries = yield* Effect.forEach(servers, (server) =>
    Effect.map(
      Pins.toolsOf(documents, server),
      (tools) => [server, new Map([...tools].map(([name, tool]) => [name, Pins.declaredIn(tool).parameters]))] as const
    )
  )
  return new Map(entries)
})

export const checkPolicy = (flags: PolicyFlags): Task =>
  Effect.gen(function* () {
    const loaded = yield* Effect.either(loadPolicy(flags, false))
    if (Either.isLeft(loaded)) {
      const { source, line, detail } = loaded.left
      if (flags.json) yield* Terminal.printJson({ ok: false, file: source, findings: [{ line, message: detail }] })
      return yield* loaded.left
    }
    const policy = loaded.right
    const pinned = yield* withLedger(catalogue)
    const findings = [
      ...deadRules(policy),
      ...unknownNames(policy, pinned, pinned.size === 0 ? [] : yield* configuredNames)
    ]
    const lines = findings.map(
      ({ rule, line, message }) => `${policy.source}${line === 0 ? "" : `, line ${line}`}: rule ${rule} ${message}`
    )
    const ok = findings.length === 0
    yield* Terminal.show(
      flags.json,
      { ok, file: policy.source, findings },
      ok ? [`${policy.source}: ok; ${counted(policy.servers.size, "server")}`] : lines
    )
    return ok ? 0 : 1
  })
