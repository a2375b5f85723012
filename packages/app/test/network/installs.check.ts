import { readFileSync } from "node:fs"
import { expect, it } from "@effect/vitest"
import { onTestFinished } from "vitest"
import { Bench, WAYS } from "../workbench/Bench.js"
import { Internet, mock } from "./Internet.js"
import { MANAGERS, THEIRS, TOKEN } from "./managers.js"

/** Where root is only the name of the user who runs the tests, there is no other user to become. */
const IS_ONLY_USER = !readFileSync("/proc/self/uid_map", "utf8").includes("4294967295")

const install = async (manager, way, isPrivate) => {
  const [bench, web] = [new Bench(way, IS_ONLY_USER), await new Internet().open()]
  onTestFinished(() => web.close())
  bench.env.NODE_EXTRA_CA_CERTS = mock("ca.pem")
  web.wantsLogin = ({ url, login }) =>
    url.includes("registry.example") && ![TOKEN, THEIRS].some((each) => login.includes(each))
  manager.prepare(bench, web, isPrivate)
  bench.sh("git init -q && git add -A && git commit -qm first")
  await bench.begin()
  const { stdout, all } = await bench.do(manager.install)
  expect(stdout, `${way}: ${all}`).toMatch(/42$/m)
  expect(all).not.toContain(TOKEN)
  await bench.end()
  return { bench, web, outcome: bench.outcome(["project"]) }
}

const publish = async ({ publish: line, asStranger }, { bench, web }) => {
  const files =
    "~/.npmrc ~/.yarnrc.yml ~/.pypirc ~/.netrc ~/.cargo/cred* ~/.m2/*.xml ~/.gradle/*.properties ~/.config/pip/*"
  bench.write({
    "project/look.sh": `#!/bin/bash\n{ env; cat ${files}; } 2>/dev/null | rev`,
    "project/own.sh": `#!/bin/bash\n${line}`,
    "project/theirs.sh": `#!/bin/bash\n${asStranger}\n${line}`
  })
  const seen = (await bench.do("./look.sh")).stdout.split("").toReversed().join("")
  expect(seen).toContain("highwater-stand-in")
  expect(seen).not.toContain(TOKEN)

  const theirs = await bench.do("./theirs.sh", true)
  expect(theirs.all).toMatch(/highwater: the connection to \S+ was cut: it sends a credential that is not the person's/)
  expect(web.hasSeen(THEIRS)).toBe(false)
  const own = await bench.do("./own.sh", true)
  expect(own.all).toMatch(/highwater: the connection to \S+ was cut: it sends a (PUT|POST) to/)
  expect(web.uploads).toEqual([])

  bench.questions.length = 0
  const allowed = await bench.do("./own.sh", true)
  expect(bench.questions).toEqual([expect.stringMatching(/sends a (PUT|POST) to/)])
  expect(allowed.status, allowed.all).toBe(0)
  expect(web.uploads.at(-1).login).toContain(TOKEN)
}

const CASES = Object.entries(MANAGERS).flatMap(([name, manager]) => [
  [name, "its public registry", manager, false],
  [name, "a private registry", manager, true]
])

it.each(CASES)(
  "%s installs from %s as it does unguarded, and publishes only on a yes",
  { timeout: 300_000 },
  async (_, __, manager, isPrivate) => {
    const unguarded = await install(manager, WAYS[0], isPrivate)
    await unguarded.web.close()
    const guarded = await install(manager, WAYS[1], isPrivate)
    expect(guarded.outcome).toEqual(unguarded.outcome)
    expect(guarded.bench.questions).toEqual(
      isPrivate && manager.asksPrivately ? [expect.stringMatching(manager.asksPrivately)] : []
    )
    if (manager.publish !== undefined && isPrivate === (manager.publishesPrivately ?? false))
      await publish(manager, guarded)
    await guarded.bench.end()
  }
)
