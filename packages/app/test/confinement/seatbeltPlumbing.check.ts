/** All that lies around Seatbelt, run for real through a sandbox-exec that confines nothing. */

import { spawn } from "node:child_process"
import { once } from "node:events"
import { cpSync, mkdtempSync, readdirSync, readFileSync, renameSync, rmSync, symlinkSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { afterAll, beforeAll, expect, it } from "@effect/vitest"
import * as Either from "effect/Either"
import { build } from "esbuild"
import { onTestFinished } from "vitest"
import { readProfile } from "../sandbox/readProfile.js"
import { freePort } from "../support/listen.js"
import { ROOT } from "../support/paths.js"
import { until } from "../support/Peer.js"
import { Workplace } from "../support/Workplace.js"

const copy = mkdtempSync(join(tmpdir(), "hw-mac-"))
const program = join(copy, "sandbox-exec")

// A copy of the package, whose resident takes this machine for a Mac that has passed the self-test.
beforeAll(async () => {
  writeFileSync(program, '#!/bin/sh\nshift 2; exec "$@"\n', { mode: 0o755 })
  for (const name of ["package.json", "dist/bin"]) cpSync(join(ROOT, name), join(copy, name), { recursive: true })
  symlinkSync(join(ROOT, "node_modules"), join(copy, "node_modules"))
  const swaps = {
    "forPlatform.ts": () => `import * as Effect from "effect/Effect"; import { layer } from "./seatbelt/Seatbelt.js"
      export const layerForPlatform = (home) => layer(home, { program: "${program}", test: () => Effect.void })`,
    "CurrentMachine.ts": (text) => text.replace("process.platform", '"darwin"')
  }
  const setup = ({ onLoad }) => {
    for (const [name, swap] of Object.entries(swaps))
      onLoad({ filter: new RegExp(`/${name}$`) }, ({ path }) => ({
        contents: swap(readFileSync(path, "utf8")),
        loader: "ts"
      }))
  }
  await build({
    entryPoints: [join(ROOT, "packages/app/src/cli/entries/resident.ts")],
    outfile: join(copy, "dist/bin/resident.cjs"),
    bundle: true,
    platform: "node",
    mainFields: ["module", "main"],
    external: ["fs-native-extensions", "koffi", "pg-native"],
    define: { "import.meta.url": "__filename", "import.meta.filename": "__filename" },
    plugins: [{ name: "mac", setup }]
  })
})
afterAll(() => rmSync(copy, { recursive: true }))

class Mac extends Workplace {
  send(name, more) {
    return this.exec(
      [process.execPath, join(copy, "dist/bin/highwater.cjs"), "hook", this.client],
      this.event(name, more)
    )
  }

  /** The profile that a script gets now. */
  async profile() {
    this.script("project/profile.sh", 'cat "$HIGHWATER_BRIDGE/profile.sb"')
    return readProfile((await this.run("./profile.sh")).stdout)
  }

  /** A script that has started, and that notes a signal. */
  async waiting() {
    this.script("project/wait.sh", "trap 'exit 9' TERM; echo $$ >pid; touch up; for i in {1..600}; do sleep 0.1; done")
    const { command } = await this.before("Bash", { command: "./wait.sh" })
    const child = spawn("bash", ["-c", command], { env: this.env, cwd: this.project, stdio: "ignore" })
    await until(() => this.has("project/up"))
    return child
  }
}

const raised = async () => (await new Mac().open()).raise()

it("a command has its input, output, status and variables, and a credential's is replaced", async () => {
  const mac = await raised()
  Object.assign(mac.env, { "odd.name": "a\nb=c", API_TOKEN: "sk-0123456789abcdef" })
  mac.script("project/a.sh", "cat; printenv odd.name API_TOKEN; pwd; echo oh >&2; exit 7")
  expect(await mac.run("./a.sh", { input: "in\n" })).toMatchObject({
    status: 7,
    stdout: expect.stringMatching(`^in\na\nb=c\nhighwater-stand-in-\\S+\n${mac.project}\n$`),
    stderr: "oh\n"
  })
})

it("a signal reaches the command", async () => {
  const child = await (await raised()).waiting()
  child.kill("SIGTERM")
  expect((await once(child, "exit"))[0]).toBe(9)
})

it("a sandbox ends with its resident", async () => {
  const mac = await raised()
  await mac.waiting()
  const [group, resident] = readdirSync(join(mac.path, "run/groups"))[0].split(".").map(Number)
  process.kill(resident, "SIGKILL")
  await until(() => Either.isLeft(Either.try(() => process.kill(-group, 0))))
})

it("the proxy wants the token, and decides each connection, also ssh's", async () => {
  const mac = await raised()
  const port = await mac.serve((_, response) => response.end("ours"))
  await mac.ok("trust", `localhost:${port}`, "--yes")
  mac.script(
    "project/a.sh",
    `code() { curl -s -o /dev/null -w '%{http_code} ' --noproxy '' "$@"; }
    code -x "http://\${HTTP_PROXY#*@}" http://localhost:${port}/; code http://localhost:${port}/; code http://other.example/
    tunnel() { bash -p ${copy}/dist/bin/inside.sh ${process.execPath} tunnel "$@"; }
    { printf 'GET / HTTP/1.0\\r\\n\\r\\n'; sleep 1; } | tunnel localhost ${port} | tail -n 1; tunnel other.example 22`
  )
  const { stdout, stderr } = await mac.run("./a.sh")
  expect(stdout).toBe("407 200 403 ours")
  expect(stderr).toContain("the connection to other.example:22 was cut")
  expect(mac.web).toEqual([])
})

it("programs with sandboxes of their own keep their pipes and statuses, and git runs its hooks", async () => {
  const mac = await raised()
  mac.script("project/.git/hooks/pre-commit", 'echo "hook in ${HIGHWATER_BRIDGE##*/}" >&2')
  const { stdout, stderr, status } = await mac.run(
    "echo message | git commit -q --allow-empty -F - && git log -1 --format=%s | tr a-z A-Z; git checkout -q nothing"
  )
  expect({ stdout, status }).toEqual({ stdout: "MESSAGE\n", status: 1 })
  expect(stderr).toMatch(/hook in \d+-\d+\n[^]*pathspec 'nothing'/)
})

it("a background job goes on, and a file that is saved anew neither stops it nor counts as read", async () => {
  const mac = await raised()
  mac.write("project/.curlrc", "a")
  expect(await mac.job("")).toMatchObject({ status: 0 })
  for (const name of [".env", ".curlrc"])
    renameSync(mac.write("new", "KEY=sk-0123456789abcdef\n"), mac.file(`project/${name}`))
  await mac.run("true")
  mac.write("project/go", "")
  await until(() => mac.has("project/done"))
  await until(() => readdirSync(join(mac.path, "run/bridges")).length === 0)
  expect(await mac.mark()).toBe("private, untrusted")
})

it("another's port is closed until it is trusted, and the project's and the session's own are open", async () => {
  const mac = await raised()
  const [others, projects, own] = [await mac.serve(() => {}), await freePort(), await freePort()]
  mac.write(
    "project/serve.cjs",
    `const fs = require("fs"), up = process.cwd() + "/up" + process.argv[2]; process.chdir(process.argv[3])
    require("net").createServer().listen(process.argv[2], "127.0.0.1", () => fs.writeFileSync(up, ""))
    let n = 0; setInterval(() => (++n > 600 || !fs.existsSync(up)) && process.exit(), 100)`
  )
  const server = spawn(process.execPath, ["serve.cjs", projects, "."], { cwd: mac.project })
  onTestFinished(() => server.kill())
  await mac.run(`node serve.cjs ${own} / >/dev/null 2>&1 &`)
  await until(() => mac.has(`project/up${own}`) && mac.has(`project/up${projects}`))
  const open = async () => {
    const may = await mac.profile()
    return [others, projects, own].map((port) => may("network-outbound", `tcp localhost:${port}`))
  }
  expect(await open()).toEqual([false, true, true])
  await mac.ok("trust", `localhost:${others}`, "--session", mac.session, "--yes")
  expect(await open()).toEqual([true, true, true])
})

it.each([
  ["cat: .env: Operation not permitted", "cannot read or change it. Put HIGHWATER_SECRETS=1"],
  ["bash: .curlrc: Operation not permitted", ".curlrc is read-only to a confined command"],
  ["Error: connect EPERM 127.0.0.1:5432", "highwater trust localhost:5432 --session"]
])("after `%s`, the agent is told what to do", async (complaint, hint) => {
  const mac = await raised()
  mac.write("project/.curlrc", "a")
  mac.script("project/a.sh", `echo '${complaint}' >&2`)
  expect((await mac.run("./a.sh")).told).toContain(hint)
})
