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
      const { confinement, admit } = yield* openGate(settings)
      const { session, project: cwd } = agent
      const order = { record, call: yield* confinement.callAt(record), ...input }
      const connect = (host, port) =>
        confinement.connect({ session, order, to: { host, port }, granted: [], ownPorts: [3000] })
      for (let count = 0; count < 3; count++) yield* connect("localhost", 3000)
      yield* connect(HOST, 443)
      const actions = [{ kind: "connect", to: { host: HOST, port: "443" } }]
      for (const more of [{ method: "POST", path: "/v1/orders" }, { lent: "ACME_API_KEY" }]) {
        const call = { server: "builtin", tool: "connect", session, cwd, arguments: { host: HOST, ...more }, actions }
        yield* Effect.ignore(admit(call, { during: record.seq }))
      }
      yield* connect("stranger.example", 443)
    })
  )
  await agent.after("Bash", input, id, "\u001b[32m12 passed\u001b[39m")
  return record.seq
}
