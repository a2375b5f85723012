/** What the route, and ending TLS, add to a command's traffic. It runs in a network of its own, against a mock. Linux only. */

import { match, strictEqual } from "node:assert"
import { execFileSync, spawn } from "node:child_process"
import { once } from "node:events"
import { rmSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { callOf, newAgent } from "./Agent.js"
import { beside, interleaved, median, reportRatio, reportValue, timed } from "./measure.js"
import { tiny } from "./projects.js"

const [PACKAGES, REFUSALS] = [300, 50]

const measure = async (mocks: string): Promise<void> => {
  const setting = tiny()
  const agent = newAgent({
    ...setting,
    variables: { ...setting.variables, NODE_EXTRA_CA_CERTS: join(mocks, "ca.pem") }
  })
  agent.run(["sh", "-c", `${process.execPath} ${beside("../dist/bin/highwater.cjs")} trust docs.example --yes`])
  let calls = 0
  const script = (lines: string): string => {
    writeFileSync(join(agent.cwd, `${++calls}.sh`), `#!/bin/bash\n${lines}\n`, { mode: 0o755 })
    return `./${calls}.sh`
  }
  const guarded = (lines: string): string => {
    const call = callOf(agent, script(lines), `n${calls}`)
    call.before()
    const output = call.run()
    call.after()
    return output
  }
  const compare = async (work: string, lines: string, output: RegExp, target: number, prepare = (): void => {}) => {
    const timing = (run: (lines: string) => string) => () => (prepare(), timed(1, () => match(run(lines), output)))
    const unguarded = timing((each) => agent.run([script(each)]))
    reportRatio(work, "ms", await interleaved(5, timing(guarded), unguarded), ["≤", target])
  }

  const dependencies = Object.fromEntries(Array.from({ length: PACKAGES }, (_, index) => [`p${index}`, "1"]))
  writeFileSync(join(agent.cwd, "package.json"), JSON.stringify({ dependencies }))
  const install = "npm install --cache node_modules/.cache --no-package-lock --no-update-notifier"
  await compare(`An install of ${PACKAGES} packages`, install, /added 300/, 1.25, () =>
    rmSync(join(agent.cwd, "node_modules"), { recursive: true, force: true })
  )
  const download = (host: string): string => `curl -s -o /dev/null -w '%{size_download}' https://${host}/large`
  await compare("1 GB from a registry, whose requests are read", download("pypi.org"), /^1000000000$/, 2)
  await compare("1 GB from a trusted host, through a tunnel", download("docs.example"), /^1000000000$/, 2)

  const refused = guarded(
    `for i in {1..${REFUSALS}}; do curl -s -o /dev/null -w '%{time_total}\\n' https://stranger.example/; done; true`
  )
  reportValue("A refused connection", "ms", 1000 * median(refused.trim().split("\n").map(Number)), ["≤", 20])

  const read = { session_id: "other", hook_event_name: "PreToolUse", tool_name: "Read", tool_input: { file_path: "a" } }
  const hook = () => timed(1, () => strictEqual(agent.hook({ ...read, tool_use_id: `r${++calls}` }), ""))
  const [quiet, busy]: [Array<number>, Array<number>] = [[], []]
  while (quiet.length < 20) quiet.push(await hook())
  const call = callOf(agent, script(download("pypi.org")), `n${calls}`)
  call.before()
  for (const job = call.start(); job.exitCode === null; await sleep(20)) busy.push(await hook())
  reportValue("The most that a download delays another conversation's hook", "ms", Math.max(...busy) - median(quiet), [
    "≤",
    100
  ])
}

export const network = async (): Promise<void> => {
  const { MOCKS } = process.env
  if (MOCKS === undefined) {
    const itself = [process.execPath, ...process.execArgv, beside("main.ts"), "network"]
    const apart = [...process.execArgv, beside("../packages/app/test/network/apart.ts"), ...itself]
    const table = execFileSync(process.execPath, apart, {
      env: { ...process.env, WITHOUT_TOOLS: "1" },
      encoding: "utf8"
    })
    return console.log(table.split("---|\n").at(-1)?.trimEnd())
  }
  const registry = spawn(process.execPath, [beside("raw/registry.mjs"), String(PACKAGES)], {
    stdio: ["ignore", "pipe", "inherit"]
  })
  await once(registry.stdout, "data")
  await measure(MOCKS).finally(() => registry.kill())
}
