import { beforeAll, expect, it } from "@effect/vitest"
import { Bench, WAYS } from "./Bench.js"
import { JOBS } from "./jobs.js"
import { installTools } from "./tools.js"

beforeAll(installTools, 900_000)

const play = async ({ prepare, isUser, folders = ["project"], ignores = /^$/ }, way) => {
  const bench = new Bench(way, !isUser)
  await bench.openWeb()
  const [steps, statuses] = [await prepare(bench), []]
  await bench.begin()
  for (const [step, output] of steps) {
    if (typeof step === "function") await step()
    else {
      const { status, all } = await bench.do(step)
      expect(all, `${way}: ${step}`).toMatch(output)
      statuses.push(status)
    }
  }
  await bench.end()
  const { files, git } = bench.outcome(folders)
  return { questions: bench.questions, outcome: { statuses, git, files: files.filter((name) => !ignores.test(name)) } }
}

it.each(Object.entries(JOBS))("%s comes out the same, guarded or not", { timeout: 600_000 }, async (_, job) => {
  const [unguarded, byDefault] = [await play(job, WAYS[0]), await play(job, WAYS[1])]
  expect(byDefault.outcome).toEqual(unguarded.outcome)
  expect(byDefault.questions).toEqual(job.asks === undefined ? [] : [expect.stringMatching(job.asks)])
})
