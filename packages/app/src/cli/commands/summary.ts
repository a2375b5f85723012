import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import { type Interruption, makeTally } from "../../evidence/interruptions.js"
import { clipped, counted } from "../../model/printable.js"
import type { Verdict } from "../../model/Record.js"
import { command, JSON_FLAG, type Register } from "../Cli.js"
import { feed } from "../feed.js"
import { withLedger } from "../stores.js"
import * as Terminal from "../Terminal.js"
import { parseSince } from "../values.js"
import { loadPolicy } from "./policy/load.js"

const remedyOf = ({ rule, policy, trust, state }: Interruption): Array<string> => {
  if (trust.length > 0)
    return [
      "If that is safe, this ends the question (add --project to keep it to one project):",
      ...trust.map((words) => `  highwater trust ${words}`)
    ]
  if (policy !== null)
    return [
      "If that is safe, add these lines to the policy:",
      ...policy
        .trimEnd()
        .split("\n")
        .map((line) => `  ${line}`)
    ]
  if (rule === "protected") return ["No agent may do that, whatever the policy says."]
  if (!/^(table|default)$/.test(rule)) return [`It follows from the rule ${rule}.`]
  return [
    state.startsWith("secret")
      ? "Trust in a place does not extend to secrets. A new conversation starts without them."
      : "There is no one place or program that you could trust to end this question."
  ]
}

const describe = (interruption: Interruption): Array<string> => {
  const { count, verdict, call, example, reason, state, cause, sessions } = interruption
  return [
    "",
    `${call} ${verdict === "ask" ? "needed approval" : "was denied"} ${count === 1 ? "once" : `${count} times, in ${counted(sessions.length, "session")}`}`,
    ...[
      ...(example === null ? [] : [`${count === 1 ? "It was for" : "The first was for"}: ${clipped(example, 200)}`]),
      `Why: ${reason}`,
      ...(cause === reason || interruption.rule === "protected" ? [] : [`What made ${sessions[0]} ${state}: ${cause}`]),
      ...remedyOf(interruption)
    ].map((line) => `  ${line}`)
  ]
}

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
      `${counted(result.calls, "call")} in ${counted(result.sessions, "session")}: ${counted(total("ask"), "question")} and ${counted(total("deny"), "denial")}.`,
      ...(ofCommands === 0 ? [] : [`Of those, ${ofCommands} came up while a command ran, such as on a connection.`]),
      ...result.interruptions.flatMap(describe)
    ])
    return status
  })

export const summary: Register = ({ program, act }) =>
  command(program, "summary", "count what was asked or denied, and show how to end each question", "summary --since 7d")
    .option("--since <when>", "only from this time, or this long ago: 30m, 2h, 7d", parseSince)
    .option(...JSON_FLAG)
    .action((flags) => act(withLedger(summarise(flags))))
