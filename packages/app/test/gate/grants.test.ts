import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem"
import { expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { Gate } from "highwater"
import { Label } from "highwater/state"
import { Agent } from "../support/Agent.js"

/**
 * A line that passes by an earlier yes, and whose programs then turn out to do each of `actual`, as a script of the
 * line could arrange. It gives the objection to the last.
 */
const objectionAfterYes = async (announced, actual, { isLater = false } = {}) => {
  const agent = new Agent()
  const program = Effect.gen(function* () {
    const { conversations, confinement } = yield* Gate.Gate
    const [cwd, session] = [agent.project, isLater ? "b" : "a"]
    const call = { server: "builtin", tool: "Bash", cwd, arguments: { command: "line" }, actions: announced }
    const enter = (more) =>
      conversations.enter({ ...call, sandbox: { by: "highwater" }, ...more }, { canAsk: () => true })
    for (const each of ["a", "b"]) yield* conversations.begin(each, { client: "test", directory: cwd, origin: "new" })
    yield* enter({ session: "a", id: "asked" })
    yield* conversations.conclude("a", { id: "asked", payload: Buffer.from(""), label: Label.lowest })
    const { record } = yield* enter({ session })
    expect(record.verdict, "the line itself").toBe("allow")
    const order = yield* confinement.orderAt(session, record.seq)
    const objections = yield* Effect.forEach(actual, (actions) =>
      confinement.objectionTo({ session, order }, cwd, actions, Effect.succeed([]))
    )
    return objections.at(-1)
  }).pipe(Effect.provide(Layer.provide(Gate.layer({ home: agent.path }), NodeFileSystem.layer)))
  return Effect.runPromise(program)
}

const fetch = (url) => [{ kind: "fetch", to: { host: "docs.example", port: "443", url } }]
const SEND = { kind: "send", to: { repository: "github.com/me/app" } }
const push = (version) => [SEND, { kind: "workflow", name: ".github/workflows/ci.yml", version }]

it("a line that passes by a yes to one URL gets no grant for another of that host", async () => {
  const announced = fetch("https://docs.example/a")
  expect(await objectionAfterYes(announced, [announced]), "that URL").toBeUndefined()
  expect(await objectionAfterYes(announced, [fetch("https://docs.example/a?q=PRIVATE")])).toContain("docs.example")
  expect(await objectionAfterYes(announced, [fetch(undefined)]), "with a header").toContain("docs.example")
})

it("a line that passes by a yes to one version of a workflow cannot push another", async () => {
  expect(await objectionAfterYes(push("1"), [push("1")]), "that version").toBeUndefined()
  expect(await objectionAfterYes(push("1"), [push("2")])).toContain("ci.yml")
})

it("a line that passes by a remembered yes cannot send once a program of it has read outside the project", async () => {
  const read = [{ kind: "read", path: "/srv/plans.txt" }]
  expect(await objectionAfterYes([SEND], [[SEND]], { isLater: true }), "without the read").toBeUndefined()
  expect(await objectionAfterYes([SEND], [read, [SEND]], { isLater: true })).toContain("github.com/me/app")
})
