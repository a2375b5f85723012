import { once } from "node:events"
import { existsSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { expect, it } from "@effect/vitest"
import { LiveHome } from "../../support/Home.js"
import { BIN, ROOT, testServer } from "../../support/paths.js"
import { until } from "../../support/Peer.js"

const measured = (home, server, flags = []) =>
  home.start([
    process.execPath,
    "--require",
    join(ROOT, "packages/app/test/servers/peakMemory.cjs"),
    BIN,
    "run",
    "--name",
    "a",
    ...flags,
    "--",
    ...server
  ])

const expectBounded = (home) => expect(Number(home.read("peak"))).toBeLessThan(512 * 1024)

it("a flooding server is held back by a client that does not read", async () => {
  const home = new LiveHome()
  const peer = measured(home, testServer("flood"))
  peer.reader.pause()
  let written
  await until(async () => {
    const before = written
    await sleep(500)
    written = existsSync(home.file("flooded")) ? Number(home.read("flooded")) : undefined
    return written > 0 && written === before
  })
  expect(written).toBeLessThan(4 << 20)
  peer.child.kill("SIGTERM")
  await once(peer.child, "exit")
  peer.child.stdout.destroy()
  expectBounded(home)
})

it("a server's line with no end ends the run", async () => {
  const home = new LiveHome()
  const peer = measured(home, testServer("flood", "endless"))
  expect(await peer.exited).toBe(1)
  expect(peer.stderr).toContain("limit of 67108864 bytes (--max-message)")
  expectBounded(home)
})

it("a message may be as long as --max-message, and no longer", async () => {
  const peer = new LiveHome().wrap("a", ["--max-message", "1KiB"])
  const line = (size) => `${'{"jsonrpc":"2.0","id":1,"method":"ping"}'.padEnd(size)}\n`
  peer.send(line(1024))
  expect((await peer.next()).result).toBeDefined()
  peer.send(line(1025))
  expect(await peer.exited).toBe(1)
  expect(peer.stderr).toMatch(/from the client.*1024 bytes/)
})

it("a result just under the limit passes", async () => {
  const home = new LiveHome()
  const peer = measured(home, testServer("scripted"))
  expect((await peer.call("x", { size: 63 << 20 })).text).toHaveLength(63 << 20)
  await peer.end()
  expectBounded(home)
})

it("100,000 levels of nesting are refused from either side", async () => {
  const home = new LiveHome()
  const peer = measured(home, testServer("scripted"))
  const deep = `${"[".repeat(100_000)}${"]".repeat(100_000)}`
  peer.send(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"x","arguments":${deep}}}\n`)
  expect((await peer.next()).error.message).toContain("1000 levels")
  expect(
    (await peer.call("x", { first: [`{"jsonrpc":"2.0","id":1,"result":${deep}}\n`], silent: true })).error.message
  ).toContain("1000 levels")
  expect(await peer.exited).toBe(1)
  expectBounded(home)
})

it("requests past the limit in flight are refused", async () => {
  const peer = new LiveHome().wrap()
  for (let id = 0; id < 5000; id++) peer.send({ id, method: "ping", params: { silent: true } })
  expect((await peer.next()).error.message).toContain("4096 requests are in flight")
})

it("a request past the depth limit is answered under its own id", async () => {
  const peer = new LiveHome().wrap()
  const answer = peer.next()
  peer.send(
    `{"jsonrpc":"2.0","method":"tools/call","params":{"name":"x","arguments":${"[".repeat(2000)}${"]".repeat(2000)}},"id":7}\n`
  )
  expect(await answer).toMatchObject({ id: 7, error: { message: expect.stringContaining("1000") } })
})

it("a disk that takes no more is told in the system's words, with a path to the runbook that exists", async () => {
  const home = new LiveHome()
  await home.play(["x"])
  const full = ["sh", "-c", 'ulimit -f 0; exec "$@"', "sh", process.execPath, BIN]
  const event = { hook_event_name: "PreToolUse", session_id: "c", cwd: home.root, tool_name: "Read", tool_use_id: "t" }
  const texts = [
    (await home.start([...full, "run", "--name", "a", "--", ...testServer("scripted")]).call("x")).text,
    (await home.exec([...full, "hook", "claude-code"], JSON.stringify({ ...event, tool_input: { file_path: "a" } })))
      .stdout
  ]
  for (const text of texts) {
    expect(text).toContain("file too large")
    expect(text).not.toMatch(/Unknown|FileSystem/)
    expect(readFileSync(/see (\/\S+runbook\.md)#/.exec(text)[1], "utf8")).toContain("# ")
  }
})
