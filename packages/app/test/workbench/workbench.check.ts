import { beforeAll, expect, it } from "@effect/vitest"
import { Bench, installTools, WAYS } from "./Bench.js"
import { JOBS } from "./jobs.js"

beforeAll(installTools, 900_000)

const play = async ({ prepare, isUser, folders = ["project"], ignores = /^$/ }, way) => {
  const bench = new Bench(way, !isUser)
  await bench.openWeb()
  const [steps, statuses] = [await prepare(bench), []]
  await bench.begin()
  for (const [step, output] of steps) {
    if (typeof step === "function") step()
    else {
      const { status, all } = await bench.do(step)
      expect(all, `${way}: ${step}`).toMatch(output)
      statuses.push(status)
    }
  }
  const { files, git } = bench.outcome(folders)
  return { questions: bench.questions, outcome: { statuses, git, files: files.filter((name) => !ignores.test(name)) } }
}

it.each(Object.entries(JOBS))("%s comes out the same, guarded or not", { timeout: 600_000 }, async (_, job) => {
  const [unguarded, afterPage, always] = [await play(job, WAYS[0]), await play(job, WAYS[1]), await play(job, WAYS[2])]
  expect(afterPage.outcome, WAYS[1]).toEqual(unguarded.outcome)
  expect(always.outcome, WAYS[2]).toEqual(unguarded.outcome)
  const once = job.asks === undefined ? [] : [expect.stringMatching(job.asks)]
  expect(afterPage.questions).toEqual(once)
  // A session that has read no stranger's text need not ask at all.
  expect([[], once]).toContainEqual(always.questions)
})
