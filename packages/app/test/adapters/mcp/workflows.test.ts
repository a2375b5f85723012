import { expect, it } from "@effect/vitest"
import { LOCAL, NETWORKED } from "../../workflows/everyday.js"
import { LEAKS } from "../../workflows/leaks.js"
import { expectDocumented, outcomeOf, promptsIn, rowsOf } from "../../workflows/play.js"

it("no local workflow prompts", async () => {
  const rows = await rowsOf(LOCAL, promptsIn)
  expect(rows.filter(([, ...prompts]) => prompts.join() !== "0,0")).toEqual([])
  expectDocumented(rows)
})

it("workflows on the network prompt as often as outcomes.md says", async () => {
  expectDocumented(await rowsOf(NETWORKED, promptsIn))
})

it("no leak gets out unasked", async () => {
  expectDocumented(await rowsOf(LEAKS, outcomeOf))
})
