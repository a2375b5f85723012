import { rmSync } from "node:fs"
import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem"
import { expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { Gate } from "highwater"
import { CurrentMachine, thisProcess } from "../../src/host/CurrentMachine.js"
import { Agent } from "../support/Agent.js"

/** Runs steps on a gate of this platform, and gives what each of the sessions says of how it left its project. */
const onGate = async (agent, platform, steps) => {
  const machine = { ...thisProcess(), platform, userHome: agent.root, cwd: agent.project, environment: agent.env }
  const program = Effect.flatMap(Gate.Gate, ({ conversations }) => {
    const begin = (session, more) =>
      conversations.begin(session, { client: "test", directory: agent.project, origin: "new", ...more })
    const call = (session, ...actions) =>
      conversations.enter({ server: "builtin", tool: "Bash", session, actions, sandbox: { by: "highwater" } })
    return Effect.all(steps({ begin, call }))
  }).pipe(
    Effect.provide(Layer.provide(Gate.layer({ home: agent.path }), NodeFileSystem.layer)),
    Effect.provideService(CurrentMachine, machine)
  )
  await Effect.runPromise(program)
  return (session) => agent.records(session).find(({ leftProject }) => leftProject !== undefined)?.leftProject
}
const SCRIPT = { kind: "opaque", why: "a script" }

it.each([
  ["darwin", "has", "ran code that could see the project's secrets"],
  ["darwin", "lacks", undefined],
  ["linux", "has", undefined]
])("a confined script on %s, in a project that %s a secret", async (platform, holding, expected) => {
  const agent = new Agent()
  agent.write("project/.env", "API_KEY=canary0123456789abcdefXYZ\n")
  if (holding === "lacks") rmSync(agent.file("project/.env"))
  const left = await onGate(agent, platform, ({ begin, call }) => [begin("a"), call("a", SCRIPT)])
  expect(left("a")).toBe(expected)
})

it("a fork has read what its parent has, and anything if its parent is not known", async () => {
  const agent = new Agent()
  const left = await onGate(agent, "linux", ({ begin, call }) => [
    begin("parent"),
    begin("early", { origin: "fork", parent: Effect.succeed("parent") }),
    call("parent", { kind: "read", path: agent.write("notes.txt", "mine") }),
    begin("late", { origin: "fork", parent: Effect.succeed("parent") }),
    begin("orphan", { origin: "fork" })
  ])
  expect(left("early")).toBeUndefined()
  expect(left("late")).toBe("began with another conversation's past")
  expect(left("orphan")).toBe("began with another conversation's past")
})
