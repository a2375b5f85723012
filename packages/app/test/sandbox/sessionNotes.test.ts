import { existsSync, readdirSync, utimesSync } from "node:fs"
import { expect, it } from "@effect/vitest"
import { onTestFinished } from "vitest"
import { LiveAgent } from "../support/Agent.js"
import { until } from "../support/Peer.js"

it("the resident removes the notes of a session that has left none for a month, and keeps those of a long one", async () => {
  const agent = new LiveAgent()
  onTestFinished(() => agent.killResidents())
  const notes = (name) => agent.file(`home/run/sessions/${name}`)
  for (const session of ["long", "over"]) agent.write(`home/run/sessions/${session}/heard/at`, "0")
  for (const name of ["long", "over", "over/heard"]) utimesSync(notes(name), 0, 0)
  await agent.begin()
  await until(() => !existsSync(notes("over")))
  expect(readdirSync(notes("")).toSorted()).toEqual([agent.session, "long"])
})
