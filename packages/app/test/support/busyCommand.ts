import * as Effect from "effect/Effect"
import { openGate } from "../../src/exec/Settings.js"

const HOST = "api.acme.example"

export const TRUSTING = `version: 1\ntrust: { hosts: [${HOST}] }\n`

/**
 * Records one command as its sandbox would, with no network: three connections to its own server, one to a trusted
 * host with a request and a lent key, and one to a stranger. Another call begins meanwhile.
 */
export const busyCommand = async (agent) => {
  const input = { command: "npm test" }
  const { id } = await agent.before("Bash", input)
  const record = agent.records(agent.session).at(-1)
  await agent.use("Read", { file_path: `${agent.project}/README.md` })
  await agent.inResident(["hook", agent.client], (settings) =>
    Effect.gen(function* () {
      const { session, project: cwd } = agent
      const gate = yield* openGate(settings)
      const name = { server: "builtin", method: "tools/call", tool: "connect" }
      const connect = (host, more) => {
        const actions = [{ kind: "connect", to: { host, port: "443" } }]
        const call = { ...name, session, cwd, arguments: { host, ...more }, actions }
        return Effect.ignore(gate.admit(call, { during: record.seq }))
      }
      const pass = (cause, more) =>
        gate.observe(
          { type: "message", ...name, call: record.seq, cause, reason: "it needed no verdict", ...more },
          { sessions: [session] }
        )
      for (let count = 0; count < 3; count++) yield* pass("localhost:3000")
      yield* connect(HOST)
      yield* connect(HOST, { method: "POST", path: "/v1/orders" })
      yield* pass(HOST, { lent: ["ACME_API_KEY"] })
      yield* connect("stranger.example")
    })
  )
  await agent.after("Bash", input, id, "\u001b[32m12 passed\u001b[39m")
  return record.seq
}
