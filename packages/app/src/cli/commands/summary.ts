import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import { type Interruption, makeTally } from "../../evidence/interruptions.js"
import { counted } from "../../model/printable.js"
import type { Verdict } from "../../model/Record.js"
import { command, JSON_FLAG, type Register } from "../Cli.js"
import { feed } from "../feed.js"
import { withLedger } from "../stores.js"
import * as Terminal from "../Terminal.js"
import { parseSince } from "../values.js"
import { loadPolicy } from "./policy/load.js"

const describe = ({
  count,
  verdict,
  call,
  destination,
  state,
  cause,
  rule,
  policy,
  sessions
}: Interruption): Array<string> => [
  "",
  `${count} × ${verdict}: ${call}${destination === null ? "" : ` to ${destination}`}, in ${counted(sessions.length, "session")}`,
  `  The session was ${state}. The cause, in ${sessions[0]}: ${cause}`,
  ...(policy === null
    ? [
        /^(table|default)$/.test(rule)
          ? "  No narrow line of policy removes this."
          : `  It follows from the rule ${rule}.`
      ]
    : [
        "  If that is safe, these lines remove it:",
        ...policy
          .trimEnd()
          .split("\n")
          .map((line) => `    ${line}`)
      ])
]

const summarise = ({ since, json }: { since?: (now: number) => number; json?: boolean }) =>
  Effect.gen(function* () {
    const from = since?.(yield* Clock.currentTimeMillis) ?? -Infinity
    const tally = makeTally(yield* loadPolicy({}, true))
    const status = yield* feed({ from }, (lines) =>
      Effect.sync(() => lines.forEach(({ record }) => tally.add(record, Date.parse(record.ts) >= from)))
    )
    const result = tally.result()
    const total = (verdict: Verdict): number =>
      result.interruptions.reduce((sum, each) => sum + (each.verdict === verdict ? each.count : 0), 0)
    const { ofCommands } = result
    yield* Terminal.show(json, result, [
      `${counted(result.calls, "call")} in ${counted(result.sessions, "session")}: ${total("ask")} with the verdict ask, and ${total("deny")} with deny.`,
      ...(ofCommands === 0 ? [] : [`Of those, ${ofCommands} came up while a command ran, such as on a connection.`]),
      ...result.interruptions.flatMap(describe)
    ])
    return status
  })

export const summary: Register = ({ program, act }) =>
  command(program, "summary", "count what was, or would have been, asked or denied", "summary --since 7d")
    .option("--since <when>", "only from this time, or this long ago: 30m, 2h, 7d", parseSince)
    .option(...JSON_FLAG)
    .action((flags) => act(withLedger(summarise(flags))))
