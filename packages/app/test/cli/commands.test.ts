import { createHash } from "node:crypto"
import { existsSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "@effect/vitest"
import * as Yaml from "yaml"
import { Home, POLICY } from "../support/Home.js"
import { BIN, ROOT, testServer } from "../support/paths.js"
import { until } from "../support/Peer.js"

const PLAIN_ERROR = /^highwater: [^\n]+\n([^\n]+\n)?$/

it.each([
  [["run", "--name", "a"], 2, "command is missing"],
  [["run", "--", "node"], 2, "--name"],
  [["run", "--name", "a", "--polcy", "x", "--", "node"], 2, "Did you mean --policy?"],
  [["run", "--name", "a", "node", "server.js"], 2, 'put "--"'],
  [["run", "--name", "a", "--mode", "off", "--", "node"], 2, "enforce, observe"],
  [["run", "--name", "a", "--use", "files", "--", "node"], 2, "filesystem"],
  [["run", "--name", "a", "--session", "../x", "--", "node"], 2, "a-z 0-9"],
  [["run", "--name", "a", "--", "no-such-server"], 1, "no-such-server: command not found"],
  [["run", "--name", "a", "--policy", "absent.yaml", "--", "node"], 1, "no such file"],
  [["run", "--name", "a", "--key", "home/policy.yaml", "--", "node"], 1, "no Ed25519 private key"],
  [["run", "--name", "a", "--store", "postgres://127.0.0.1/x", "--", "node"], 2, "--blobs"],
  [["run", "--name", "a", "--store", "postgres://127.0.0.1/x", "--blobs", "b", "--", "node"], 2, "--session"],
  [["sesion"], 2, "Did you mean session?"],
  [["log", "typo"], 1, "typo has no records"],
  [["status"], 1, "no conversation is on record in this folder; run `highwater init`"],
  [["log", "--since", "lately"], 2, "30m"],
  [["verify", "typo"], 1, "typo has no records"],
  [["verify", "--home", "absent"], 1, "no home"],
  [["session", "use", "typo", "--yes"], 1, "typo has no records"],
  [["session", "recover", "default", "--yes"], 1, "no damage"],
  [["approve", "\x1b[2J"], 1, "\\u001b"],
  [["blob", "get", "abc"], 2, "64 hex"],
  [["blob", "get", "0".repeat(64)], 1, "missing"],
  [["blob", "put", "absent"], 1, "cannot read absent"],
  [["policy", "explain", "--name", "a", "x", "{"], 2, "JSON object"]
])("%j is a plain error", async (args, status, cause) => {
  const result = await new Home().cli(...args)
  expect(result).toMatchObject({ status, stdout: "", stderr: expect.stringMatching(PLAIN_ERROR) })
  expect(result.stderr).toContain(cause)
})

it("a broken policy names its line, and the server is not started", async () => {
  const home = new Home("version: 1\nservers:\n  a:\n    rules:\n      - { clas: secret }\n")
  const { status, stderr } = await home.cli("run", "--name", "a", "--", "touch", "started")
  expect([status, existsSync(home.file("started"))]).toEqual([1, false])
  expect(stderr).toMatch(/line 5: unknown key "clas"; did you mean "class"/)
})

it("what follows -- is the server's", async () => {
  const words = ["--help", "--home", "x", "--", "a b", ""]
  const { text } = await new Home().wrap("a", [], testServer("scripted", ...words)).call("x", { about: true })
  expect(JSON.parse(text).argv).toEqual(words)
})

it("the commands that only look create nothing", async () => {
  const home = new Home(null)
  expect(await home.json("session", "show", "unseen")).toMatchObject({
    id: "unseen",
    taint: "private",
    untrusted: false,
    records: 0
  })
  for (const args of [["session", "list"], ["approve"], ["pins", "list"], ["gc", "--dry-run"]]) await home.ok(...args)
  expect(existsSync(home.path)).toBe(false)
})

it("session show names the calls that raised it, and asks which client is meant", async () => {
  const home = new Home()
  await home.play(["x", "web", "secret"], ["--client", "one"])
  expect((await home.json("session", "show")).raisedBy.map(({ call, tool }) => [call, tool])).toEqual([
    [2, "web"],
    [4, "secret"]
  ])
  await home.play(["x"], ["--client", "two"])
  expect(await home.cli("session", "show")).toMatchObject({ status: 2, stderr: expect.stringContaining("one, two") })
  expect(await home.state("--client", "two")).toBe("private")
})

it("blob put, has and get keep bytes by their hash, and get gives none that is altered", async () => {
  const home = new Home()
  const digest = createHash("sha256").update("é\n").digest("hex")
  expect((await home.cli("blob", "has", digest)).status).toBe(1)
  expect((await home.exec([process.execPath, BIN, "blob", "put", "-"], "é\n")).stdout).toBe(`${digest}\n`)
  expect(await home.ok("blob", "put", home.write("file", "é\n"))).toBe(`${digest}\n`)
  expect([await home.ok("blob", "has", digest), await home.ok("blob", "get", digest)]).toEqual(["yes\n", "é\n"])
  home.write(`home/blobs/${digest.slice(0, 2)}/${digest}`, "e\n")
  expect(await home.cli("blob", "get", digest)).toMatchObject({
    status: 1,
    stdout: "",
    stderr: expect.stringContaining("altered")
  })
})

describe.runIf(process.platform === "linux")("on a terminal", () => {
  const onTerminal = (home, input, words) =>
    home.exec(["script", "-qec", `"${process.execPath}" "${BIN}" ${words}`, "/dev/null"], input)

  it.each([
    ["y\n", 0, "private"],
    ["\n", 1, "secret"]
  ])("the answer %j decides", async (answer, status, state) => {
    const home = new Home()
    await home.play(["secret"])
    expect(await onTerminal(home, answer, "session new")).toMatchObject({
      status,
      stdout: expect.stringContaining("open conversations")
    })
    expect(await home.state()).toBe(state)
  })

  it("verify draws a bar, and blob get escapes what the terminal would obey", async () => {
    const home = new Home()
    await home.play(["x"])
    expect((await onTerminal(home, "", "verify")).stdout).toMatch(/\[#+\] 100%/)
    const digest = await home.ok("blob", "put", home.write("file", "\x1b[2J"))
    expect((await onTerminal(home, "", `blob get ${digest}`)).stdout).toBe("\\u001b[2J")
  })
})

describe("log", () => {
  const seqs = async (home, ...args) =>
    (await home.ok("log", "--json", ...args))
      .split("\n")
      .filter(Boolean)
      .map((line) => JSON.parse(line).seq)

  it("filters, escapes, and shows one record with its payload", async () => {
    const home = new Home(`${POLICY}keep: { secrets: true }\n`)
    await home.play(["web", "send\x1b[2J\u009b", ["secret", { text: "hunter2" }], "send"])
    await home.wrap("b").call("x")
    expect(await seqs(home, "--verdict", "ask")).toEqual([2])
    expect(await seqs(home, "--tool", "secret")).toEqual([3, 4])
    expect(await seqs(home, "--server", "b", "--since", "1h")).toEqual([7, 8])
    expect(await seqs(home, "--since", "2999-01-01")).toEqual([])
    for (const flags of [[], ["--json"]])
      expect((await home.ok("log", ...flags)).replaceAll("\n", "")).not.toMatch(/\p{Cc}|hunter2/u)
    expect(await home.ok("log", "--show", "4")).toContain("hunter2")
    const { blob } = home.records()[4].payload
    home.write(`home/blobs/${blob.slice(0, 2)}/${blob}`, "swapped")
    expect(await home.cli("log", "--show", "4")).toMatchObject({
      status: 1,
      stdout: expect.not.stringContaining("swapped")
    })
  })

  it("follows a session from before its first record", async () => {
    const home = new Home()
    const follower = home.start([process.execPath, BIN, "log", "--follow", "--json"])
    await home.play(["x"])
    await home.play(["x"])
    await until(() => follower.lines.length === 6)
    expect(follower.messages).toEqual(home.records())
  })
})

describe("policy", () => {
  it("check names the rules that can have no effect", async () => {
    const home = new Home()
    await home.ok("policy", "check")
    const rules = [
      '{ tool: "read*", class: private }',
      "{ tool: read_key, class: secret }",
      "{ tool: x, method: ping, sends: none }",
      "{ tool: y }",
      "{ tool: read_key, sends: none }"
    ]
    const draft = home.write(
      "draft.yaml",
      `version: 1\nservers:\n  a:\n    rules:\n${rules.map((rule) => `      - ${rule}\n`).join("")}`
    )
    expect((await home.cli("policy", "check", draft)).status).toBe(1)
    expect((await home.json("policy", "check", "--policy", draft)).findings.map(({ line }) => line)).toEqual([6, 7, 8])
  })

  it("explain names the rule behind each value, and the verdict in each state", async () => {
    expect(
      await new Home().json("policy", "explain", "--name", "a", "--use", "filesystem", "send", '{"path":".env"}')
    ).toMatchObject({
      class: "secret",
      sends: "public",
      rules: { class: "ready:filesystem#1", sends: "a#4", untrusted: "a#5" },
      verdicts: { private: "allow", "private-untrusted": "ask", secret: "ask", "secret-untrusted": "deny" }
    })
  })

  it("replay follows the draft's labels as well as its verdicts, and changes nothing", async () => {
    const home = new Home()
    await home.play(["x", "send", "web", "send"])
    const before = home.snapshot()
    const changes = async (policy) =>
      (await home.json("policy", "replay", "--policy", home.write("draft.yaml", policy))).changes.map(
        ({ seq, from, to }) => `${seq} ${from} ${to}`
      )
    expect(await changes(POLICY)).toEqual([])
    expect(await changes(POLICY.replace("tool: secret", "tool: x"))).toEqual(["2 allow ask", "6 ask deny"])
    expect(await changes(POLICY.replace("untrusted: true", "untrusted: false"))).toEqual(["6 ask allow"])
    expect(home.snapshot()).toEqual(before)
  })

  it("the shipped schema is the codec's, and judges policies as the codec does", async () => {
    const schema = await new Home().ok("policy", "schema")
    expect(readFileSync(join(ROOT, "policy.schema.json"), "utf8")).toBe(schema)
    const { Ajv } = await import("ajv")
    const validate = new Ajv({ strict: false }).compile(JSON.parse(schema))
    for (const text of [POLICY, readFileSync(join(ROOT, "policies/ready.yaml"), "utf8")])
      expect(validate(Yaml.parse(text))).toBe(true)
    for (const [right, wrong] of [
      ["class: secret", "class: secrett"],
      ["sends:", "send:"]
    ])
      expect(validate(Yaml.parse(POLICY.replace(right, wrong)))).toBe(false)
  })
})
