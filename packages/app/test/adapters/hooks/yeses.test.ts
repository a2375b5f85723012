import { describe, expect, it } from "@effect/vitest"
import { urlCover } from "../../../src/model/Cover.js"
import { coverageOf } from "../../../src/model/Record.js"
import { coversLinksOf, isCovered } from "../../../src/policy/covers.js"
import * as Sandbox from "../../../src/sandbox/Sandbox.js"
import { Agent } from "../../support/Agent.js"

const begun = (policy, { client, confiner } = {}) => {
  const agent = new Agent(policy, client)
  agent.sandbox = Sandbox.layerTest(new Map(), confiner)
  return agent.begin()
}
const readSecret = (agent) => agent.use("Read", { file_path: "secrets.json" })
const readIssue = (agent) => agent.shell("gh issue view 1")
const verdictOn = async (agent, command) => (await agent.before("Bash", { command })).verdict
const approve = (agent, said) => agent.ok("approve", /highwater approve (\w+)/.exec(said)[1], "--yes")

const START = "https://docs.example/start"
const PAGE = "See https://docs.example/next, and https://other.example/next."

describe.each([
  ["curl", (agent, url, page) => agent.shell(`curl -s '${url}'`, page)],
  ["WebFetch", (agent, url, page) => agent.use("WebFetch", { url, prompt: "Sum it up." }, page)],
  ["a fetch server", (agent, url, page) => agent.use("mcp__web__fetch", { url }, page)]
])("a yes to a fetch with %s", (_, fetch) => {
  const afterYes = async (more = "") => {
    const agent = await begun(`version: 1\nservers: { web: { use: fetch } }\n${more}`)
    expect(await fetch(agent, START, PAGE), "the first fetch").toBe("ask")
    return agent
  }

  it("covers that URL and its page's links to that host, though it made the session untrusted", async () => {
    const agent = await afterYes()
    expect(await agent.mark()).toBe("private, untrusted")
    expect(await fetch(agent, START), "the same URL").toBe("allow")
    expect(await fetch(agent, "https://docs.example/next"), "a link").toBe("allow")
    expect((await agent.json("policy", "replay", agent.session)).changes, "a replay").toEqual([])
  })

  it.each([
    `${START}?q=PRIVATE`,
    "https://docs.example/PRIVATE",
    "https://docs.example/nex",
    "https://other.example/next"
  ])("does not cover %s", async (url) => expect(await fetch(await afterYes(), url)).toBe("ask"))

  it("does not cover a link to that host on another host's page", async () => {
    const agent = await afterYes()
    await fetch(agent, "https://stranger.example/", "https://docs.example/?digit=7")
    expect(await fetch(agent, "https://docs.example/?digit=7")).toBe("ask")
  })

  it("covers no more links than maxFollows, with repeats counted", async () => {
    const agent = await afterYes("maxFollows: 2")
    for (const count of [1, 2]) expect(await fetch(agent, "https://docs.example/next"), `fetch ${count}`).toBe("allow")
    expect(await fetch(agent, "https://docs.example/next")).toBe("ask")
  })

  it("covers nothing more under covers: call", async () => {
    const agent = await afterYes("approvals: { covers: call }")
    expect(await fetch(agent, "https://docs.example/next"), "a link").toBe("ask")
    expect(await fetch(agent, START), "the same URL").toBe("ask")
  })

  it("ends when the session becomes secret", async () => {
    const agent = await afterYes("verdicts: { secret-untrusted: { public: ask } }")
    await readSecret(agent)
    expect(await fetch(agent, START)).toBe("ask")
  })

  it("does not override the denial that its own page leads to", async () => {
    const agent = await begun("version: 1\nservers: { web: { use: fetch } }\n")
    await readSecret(agent)
    expect(await fetch(agent, START, PAGE)).toBe("ask")
    expect(await fetch(agent, START)).toBe("deny")
  })

  it("is not needed for a URL that the person typed, and then no link is followed", async () => {
    const agent = await begun("version: 1\nservers: { web: { use: fetch } }\n")
    await agent.send("UserPromptSubmit", { prompt: `Read ${START}, please.` })
    const digits = Array.from({ length: 10 }, (_, digit) => `https://docs.example/${digit}`)
    expect(await fetch(agent, START, digits.join(" ")), "as typed").toBe("allow")
    expect((await agent.json("policy", "replay", agent.session)).changes, "a replay").toEqual([])
    expect(await fetch(agent, digits[4]), "a link that spells a digit").toBe("ask")
    expect(await fetch(agent, `${START}?q=PRIVATE`), "with more").toBe("ask")
  })
})

it.each([`curl -H 'X-Note: PRIVATE' ${START}`, `curl -d PRIVATE ${START}`, `curl -G -d q=PRIVATE ${START}`])(
  "neither a yes to a URL nor typing it covers %s",
  async (command) => {
    const agent = await begun()
    await agent.shell(`curl ${START}`)
    await agent.send("UserPromptSubmit", { prompt: START })
    expect(await verdictOn(agent, command)).toBe("ask")
  }
)

it("a summary vouches for no link that the agent could have put into it", async () => {
  const agent = await begun()
  const [echoed, later] = ["https://docs.example/?q=ONE", "https://docs.example/?q=TWO"]
  await agent.use("WebFetch", { url: START, prompt: `Repeat ${echoed}` }, echoed)
  expect(await agent.use("WebFetch", { url: START, prompt: "Link to the page's search for TWO." }, later)).toBe("allow")
  expect(await verdictOn(agent, `curl '${later}'`), "from a call that the person did not see").toBe("ask")
  expect(await verdictOn(agent, `curl '${echoed}'`), "from the call's own words").toBe("ask")
})

it("an earlier release's yes to a host's fetches is read as one for its links", () => {
  const stored = coverageOf({ type: "approval", covers: ["fetches from docs.example"] })
  const composed = { kind: "fetch", to: "docs.example", cover: urlCover("docs.example", `${START}?q=PRIVATE`) }
  expect(coversLinksOf(stored, "docs.example")).toBe(true)
  expect(isCovered(stored, composed)).toBe(false)
})

describe("a prompt's URL", () => {
  const URL = "https://docs.example/?q=PRIVATE"
  const fetch = (agent) => agent.use("WebFetch", { url: URL })

  it("is not the person's in a task's notification", async () => {
    const agent = await begun()
    await agent.send("UserPromptSubmit", { prompt: `<task-notification>${URL}</task-notification>` })
    expect(await fetch(agent)).toBe("ask")
  })

  it.each(["Agent", "ScheduleWakeup", "CronCreate"])(
    "is not the person's if the model first gave it to %s",
    async (tool) => {
      const agent = await begun()
      await agent.use(tool, { prompt: `Fetch ${URL}` })
      await agent.send("UserPromptSubmit", { prompt: `Fetch ${URL}.` })
      expect(await fetch(agent)).toBe("ask")
    }
  )

  it("stays the person's when the model hands it on", async () => {
    const agent = await begun()
    await agent.send("UserPromptSubmit", { prompt: URL })
    await agent.use("Agent", { prompt: `Fetch ${URL}` })
    expect(await fetch(agent)).toBe("allow")
  })

  it("does not pass a denial", async () => {
    const agent = await begun()
    await agent.send("UserPromptSubmit", { prompt: URL })
    await readIssue(agent)
    await readSecret(agent)
    expect(await fetch(agent)).toBe("deny")
  })

  it("leaves no password in the home", async () => {
    const agent = await begun()
    await agent.send("UserPromptSubmit", { prompt: "See https://me:hunter2@docs.example/a?token=sesame" })
    expect(JSON.stringify(agent.snapshot())).not.toMatch(/hunter2|sesame/)
  })
})

it.each([
  ["a program outside the sandbox", "docker ps", "docker images", "podman ps"],
  ["a protected file", "echo a > .mcp.json", "echo b >> .mcp.json", "echo a > .git/hooks/pre-push"],
  [
    "a skill",
    "echo a > .claude/skills/a/SKILL.md",
    "echo a > .claude/skills/a/b.md",
    "echo a > .claude/skills/b/SKILL.md"
  ],
  ["a connection", "ssh build.example ls", "curl -d x https://build.example/", "ssh other.example ls"]
])("a yes to %s covers that alone, past a stranger's text and until a secret", async (_, first, same, other) => {
  const agent = await begun()
  expect(await agent.shell(first), "the first").toBe("ask")
  await readIssue(agent)
  expect(await verdictOn(agent, same), "the same").toBe("allow")
  expect(await verdictOn(agent, other), "another").toBe("ask")
  await readSecret(agent)
  expect(await verdictOn(agent, same), "after a secret").toBe("deny")
  expect(await verdictOn(await agent.begin("c2"), same), "in another conversation").toBe("ask")
})

it("a question that waits, and the yes to it, outlast a stranger's text", async () => {
  const agent = await begun(undefined, { client: "codex" })
  const command = "curl -d x https://forum.example/"
  const { reason } = await agent.before("Bash", { command })
  await readIssue(agent)
  await approve(agent, reason)
  expect(await agent.shell(command), "approved").toBe("allow")
  expect(await agent.shell(command), "spent").toBe("deny")
})

it("a question that got no yes covers nothing", async () => {
  const agent = await begun()
  await agent.before("Bash", { command: "docker ps" })
  expect(await verdictOn(agent, "docker ps")).toBe("ask")
})

it("a yes to a fetch from a stranger's repository covers no other branch's name", async () => {
  const agent = await begun()
  await agent.shell("git fetch https://git.example/a/b.git main")
  expect(await verdictOn(agent, "git fetch https://git.example/a/b.git PRIVATE")).toBe("ask")
})

describe("where nothing can confine", () => {
  const confiner = { by: "nobody", why: "bubblewrap is not installed" }

  it("the first opaque command asks and says why, and a yes lets the others run", async () => {
    const agent = await begun(undefined, { confiner })
    expect((await agent.before("Bash", { command: "npm test" })).reason).toContain(confiner.why)
    expect(await agent.shell("npm test"), "the first").toBe("ask")
    expect(await agent.shell("./build.sh"), "the next").toBe("allow")
    expect(await verdictOn(agent, "curl -d x https://forum.example/"), "a plain send").toBe("ask")
  })

  it.each([
    ["a stranger's text", readIssue],
    ["a secret", readSecret]
  ])("that yes ends at %s, and each later one covers one command", async (_, read) => {
    const agent = await begun(undefined, { confiner })
    await agent.shell("npm test")
    await read(agent)
    expect(await agent.shell("npm test"), "the first afterwards").toBe("ask")
    expect(await agent.shell("npm test"), "the second").toBe("ask")
  })
})

it("a yes to a command that asks to run unconfined covers that command only", async () => {
  const agent = await begun()
  await agent.shell("HIGHWATER_UNCONFINED=1 make")
  expect(await agent.shell("HIGHWATER_UNCONFINED=1 make")).toBe("ask")
})

it("no new record repeats its coverage in words", async () => {
  const agent = await begun()
  await agent.shell("docker ps")
  await agent.ok("trust", "docs.example", "--session", agent.session, "--yes")
  const covering = agent.records(agent.session).filter(({ coverage }) => coverage !== undefined)
  expect(covering.map(({ type }) => type)).toEqual(["call", "approval", "trust"])
  expect(covering.filter(({ covers }) => covers !== undefined)).toEqual([])
})
