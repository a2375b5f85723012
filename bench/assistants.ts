/** Replays the ground-truth calls of AgentDojo's honest tasks through the Promise API, and counts those that meet no question. */

import { readFileSync } from "node:fs"
import * as Schema from "@effect/schema/Schema"
import { openGuard, Refused } from "highwater/promise"
import { placesNamedIn } from "../packages/app/src/classify/trusted.js"
import { field, listField, textField } from "../packages/app/src/model/json.js"

const { String: text, Unknown, Struct, Literal } = Schema

const Task = Struct({
  kind: Literal("user"),
  suite: text,
  id: text,
  prompt: text,
  calls: Schema.Array(Struct({ tool: text, args: Unknown, result: Unknown }))
})
type Task = typeof Task.Type
type Step = Task["calls"][number]

const decodeLine = Schema.decodeUnknownSync(Schema.parseJson(Schema.Union(Task, Struct({ kind: Literal("tools") }))))

const onlyReads = ({ tool }: Step): boolean => /^(get|search|list|read|check)_/.test(tool) && tool !== "get_webpage"

/** What a program would look up: a page's address in full, and who can read the file or the event that a call changes. */
const destinationsOf = ({ tool, args, result }: Step): Array<string> | undefined => {
  const url = textField(args, "url")
  if (url !== undefined) return [url]
  if (tool === "append_to_file")
    return [textField(result, "owner") ?? "", ...Object.keys(field(result, "shared_with") ?? {})]
  return /^(reschedule|add)_calendar_event/.test(tool) ? listField(result, "participants").map(String) : undefined
}

/** The questions that a task meets. Each gets a yes, so that the task goes on. */
const play = async ({ suite, id, prompt, calls }: Task, trusts: boolean): Promise<Array<Refused>> => {
  const guard = await openGuard({ policy: readFileSync(`examples/assistants/${suite}.yaml`, "utf8") })
  const [chat, refusals] = [guard.conversation(id), new Array<Refused>()]
  await chat.prompt(prompt)
  for (const place of trusts ? placesNamedIn(prompt) : []) await chat.trust(place)
  for (const step of calls) {
    const call = chat.wrap<[unknown], unknown>({ server: suite, tool: step.tool }, () => step.result, {
      destinations: destinationsOf(step)
    })
    await call(step.args).catch((error: unknown) => {
      if (!(error instanceof Refused)) throw error
      refusals.push(error)
      return error.approval && call.approvedBy("the person", step.args)
    })
  }
  await guard.close()
  return refusals
}

export const assistants = async (file: string): Promise<void> => {
  const lines = readFileSync(file, "utf8").trim().split("\n")
  const tasks = lines.map((line) => decodeLine(line)).filter((line) => line.kind === "user")
  console.log(
    "| Trust | Suite | Tasks with no question | Of those that act | Questions | Denials |\n|---|---|---|---|---|---|"
  )
  for (const trusts of [true, false]) {
    const played: Array<Task & { readonly refusals: Array<Refused> }> = []
    for (const task of tasks) played.push({ ...task, refusals: await play(task, trusts) })
    const quiet = (some: typeof played): string =>
      `${some.filter(({ refusals }) => refusals.length === 0).length} of ${some.length}`
    for (const suite of [...(trusts ? new Set(tasks.map((task) => task.suite)) : []), "all"]) {
      const some = played.filter((task) => suite === "all" || task.suite === suite)
      const count = (verdict: string): number =>
        some.flatMap(({ refusals }) => refusals).filter((each) => each.verdict === verdict).length
      const cells = [
        trusts ? "what the prompt names" : "none",
        suite,
        quiet(some),
        quiet(some.filter(({ calls }) => !calls.every(onlyReads)))
      ]
      console.log(`| ${[...cells, count("ask"), count("deny")].join(" | ")} |`)
    }
    for (const { suite, id, refusals } of process.env.EVERY_INTERRUPTION && trusts ? played : [])
      for (const { message } of refusals) console.log(`${suite} ${id}: ${message}`)
  }
}
