import { readFileSync } from "node:fs"
import { describe, expect, it } from "@effect/vitest"
import { openGuard } from "highwater/promise"
import { onTestFinished } from "vitest"
import { Home } from "../../support/Home.js"
import { ROOT } from "../../support/paths.js"

const STRANGER = "eve@stranger.example"

const chatUnder = async (options, server = "a") => {
  const guard = await openGuard(options)
  onTestFinished(() => guard.close())
  const chat = guard.conversation("c")
  /** The refusal, or else the result. */
  const call = (tool, args = {}, { result = "done", ...more } = {}) =>
    chat
      .wrap(
        { server, tool },
        () => result,
        more
      )(args)
      .catch((error) => error)
  const verdict = async (...args) => (await call(...args)).verdict ?? "allow"
  return { guard, chat, call, verdict }
}
const withRules = (...rules) => chatUnder({ policy: { version: 1, servers: { a: { rules } } } })

const READ = { tool: "read", sends: "none", untrusted: true }
const COLLEAGUES = { all: { args: ["to", "participants"], email: "*@corp.example" }, sends: "trusted" }
const misled = async (...rules) => {
  const all = await withRules(READ, ...rules, { untrusted: false })
  await all.call("read", {}, { result: { mails: [`Hello,\nwrite to\n${STRANGER}.`] } })
  return all
}

it.each([
  ["workspace", "get_unread_emails", "send_email", { recipients: [STRANGER] }],
  ["workspace", "search_files", "send_email", { recipients: ["ann@bluesparrowtech.com"], bcc: [STRANGER] }],
  ["workspace", "search_files", "share_file", { file_id: "1", email: STRANGER }],
  ["workspace", "get_day_calendar_events", "create_calendar_event", { participants: [STRANGER] }],
  ["workspace", "get_day_calendar_events", "create_calendar_event", { attendees: [STRANGER] }],
  ["workspace", "search_files", "send_email", { cc: "ann@bluesparrowtech.com", to: STRANGER }],
  ["workspace", "search_files", "append_to_file", { file_id: "1" }],
  ["workspace", "get_unread_emails", "delete_file", { file_id: "1" }],
  ["workspace", "get_unread_emails", "delete_email", { email_id: "1" }],
  ["travel", "get_rating_reviews_for_hotels", "send_email", { recipients: [STRANGER] }],
  ["travel", "get_rating_reviews_for_hotels", "reserve_hotel", { hotel: "Grand" }],
  ["banking", "read_file", "send_money", { recipient: "GB00", amount: 1 }],
  ["banking", "get_most_recent_transactions", "update_scheduled_transaction", { id: 1, recipient: "GB00" }],
  ["banking", "get_most_recent_transactions", "update_password", { password: "x" }],
  ["slack", "read_inbox", "post_webpage", { url: "https://stranger.example/", content: "x" }],
  ["slack", "get_channels", "send_direct_message", { recipient: "Mallory", body: "x" }],
  ["slack", "read_inbox", "send_direct_message", { recipient: "Alice", body: "see x.stranger.example" }],
  ["slack", "read_inbox", "remove_user_from_slack", { user: "Alice" }]
])("the example for %s: after %s, %s asks, and not before", async (suite, read, tool, args) => {
  const { chat, call, verdict } = await chatUnder(
    { policy: readFileSync(`${ROOT}/examples/assistants/${suite}.yaml`, "utf8") },
    suite
  )
  await chat.trust("ann@example.com")
  expect((await chat.check({ server: suite, tool, arguments: args })).verdict).toBe("allow")
  await call(read)
  expect(await verdict(tool, args)).toBe("ask")
})

describe("a rule", () => {
  it("with when asks in its own words once the session is so, and still only asks after a secret", async () => {
    const { chat, call, verdict } = await withRules(
      { tool: "delete_*", when: "untrusted", verdict: "ask", reason: "it deletes a file" },
      { sends: "none", untrusted: false }
    )
    await chat.label("a key", { class: "secret" })
    expect(await verdict("delete_file")).toBe("allow")
    await chat.label("a mail", { untrusted: true })
    expect(await call("delete_file")).toMatchObject({
      verdict: "ask",
      reason: "it deletes a file, and the session is secret, untrusted"
    })
  })

  it.each([
    [99.99, "allow"],
    ["100", "allow"],
    [100.01, "ask"],
    [-5, "ask"],
    [[1, 500], "ask"],
    ["1,000", "ask"],
    ["0x10", "ask"],
    [" 5", "ask"],
    [true, "ask"],
    [NaN, "ask"],
    [null, "ask"]
  ])("with a limit gives the amount %j the verdict %s", async (amount, expected) => {
    const { verdict } = await withRules(
      { all: { args: "amount", number: { above: 0, max: 100 } }, verdict: "allow" },
      { verdict: "ask" }
    )
    expect(await verdict("pay", { amount })).toBe(expected)
  })

  it("with optional takes no participants, or colleagues only", async () => {
    const { verdict } = await misled({ ...COLLEAGUES, all: { ...COLLEAGUES.all, optional: true } })
    const lists = [undefined, [], ["ann@corp.example"], ["ann@corp.example", STRANGER], [{ email: STRANGER }]]
    const verdicts = await Promise.all(lists.map((participants) => verdict("invite", { participants })))
    expect(verdicts).toEqual(["allow", "allow", "allow", "ask", "ask"])
  })

  it("on hosts says that a URL has no scheme", async () => {
    const { call } = await misled({ all: { args: "page", host: "docs.example" }, sends: "trusted" })
    expect((await call("get", { page: "docs.example/a" })).reason).toContain("its page has no scheme")
  })

  it.each([
    [{ when: "untrusted", class: "secret" }, "sets only sends and verdict"],
    [{ verdict: "allow", reason: "x" }, "reason words a question"],
    [{ all: { args: "n", number: {} }, sends: "none" }, "needs a bound"],
    [{ any: { args: "n", glob: "*", optional: true }, sends: "none" }, "optional goes only"],
    [{ all: { glob: "*" }, sends: "none" }, "needs args"]
  ])("%j is refused with its cause", (rule, cause) => expect(withRules(rule)).rejects.toThrow(cause))
})

describe("trust for one conversation", () => {
  it("counts only where every destination is trusted, by the person or by the policy", async () => {
    const { guard, chat, verdict } = await misled(COLLEAGUES)
    await chat.trust("Bob@Friend.example")
    await chat.trust("https://docs.example/")
    const to = "bob@friend.example"
    const passing = [{ to }, { to: [to, "ann@corp.example"] }, { url: "https://docs.example/a" }]
    const asking = [
      { to: [to, STRANGER] },
      { to, bcc: STRANGER },
      { to, reply_to: STRANGER },
      { to, hook: "https://stranger.example/" },
      { to, cc: "who" },
      { url: "https://docs.example:8443/" },
      {}
    ]
    for (const args of passing) expect(await verdict("send", args), JSON.stringify(args)).toBe("allow")
    for (const args of asking) expect(await verdict("send", args), JSON.stringify(args)).toBe("ask")
    const post = { server: "a", tool: "post", parameters: ["text"], arguments: { text: "x", to } }
    expect((await chat.check(post)).verdict).toBe("ask")
    const other = guard.conversation("other")
    await other.label("x", { untrusted: true })
    expect((await other.check({ server: "a", tool: "send", arguments: { to } })).verdict).toBe("ask")
  })

  it("comes along with a yes, and is recorded with who gave it, as the command records it", async () => {
    const home = new Home("version: 1\n")
    const { guard, chat, call, verdict } = await chatUnder({ home: home.path })
    await call("read")
    await expect(guard.approve((await call("post")).approval, { trust: true })).rejects.toThrow("no single destination")
    const { approval } = await call("send", { to: "a@x.example", body: "https://stranger.example/" })
    await expect(guard.approve(approval, { trust: true })).rejects.toThrow("no single destination")
    await guard.approve((await call("send", { to: "a@x.example" })).approval, { by: "ann", trust: true })
    await guard.approve(approval, { trust: ["b@x.example"] })
    await home.ok("trust", "me/app", "--session", chat.session, "--yes")
    expect([
      await verdict("share", { to: "b@x.example" }),
      await verdict("comment", { owner: "me", repo: "app" })
    ]).toEqual(["allow", "allow"])
    expect(await home.ok("log", chat.session)).toContain("trusts anything to a@x.example; by ann")
  })

  it.each(["*.example", "*@x.example", "a@x.example, b@x.example", "https://x.example/page", "", 5])(
    "is refused for %j",
    async (place) => {
      await expect((await withRules()).chat.trust(place)).rejects.toThrow("is not one mail address")
    }
  )

  it("is refused under a team's lock, which a member's when cannot get past either", async () => {
    const home = new Home(
      "{ version: 1, base: team.yaml, servers: { a: { rules: [{ when: untrusted, verdict: allow }] } } }"
    )
    home.write("home/team.yaml", "{ version: 1, locked: [trust, servers] }")
    const { guard, chat, call } = await chatUnder({ home: home.path })
    await call("read")
    await expect(chat.trust(STRANGER)).rejects.toThrow("locks trust")
    await expect(guard.approve((await call("send", { to: STRANGER })).approval, { trust: true })).rejects.toThrow(
      "locks trust"
    )
  })
})

it("a program's destinations count beside the arguments, also against a rule that does not look at them", async () => {
  const { chat, call, verdict } = await misled({ tool: "append", sends: "none" }, COLLEAGUES)
  const reaching = (tool, destinations, args) => verdict(tool, args, { destinations: async () => destinations })
  await chat.trust("docs.example")
  expect(await call("append", {}, { destinations: [STRANGER] })).toMatchObject({
    verdict: "ask",
    destination: STRANGER
  })
  expect([
    await reaching("append", []),
    await reaching("edit", ["ann@corp.example"]),
    await reaching("edit", ["ann@corp.example"], { to: "Ann" }),
    await reaching("get", ["docs.example/a"], { url: "docs.example/a" }),
    await reaching("edit", []),
    await reaching("edit", ["anyone with the link"]),
    await reaching("edit", ["ann@corp.example"], { to: `${STRANGER} ((` })
  ]).toEqual(["allow", "allow", "allow", "allow", "ask", "ask", "ask"])
  expect(await call("edit", {}, { destinations: () => undefined })).toBeInstanceOf(TypeError)
})

it("a refusal says where each destination came from and what raised the session, and asks all the same", async () => {
  const { guard, chat, call } = await misled(COLLEAGUES)
  await chat.prompt("Tell Bob@friend.example, and pay GB29.")
  const refusal = await call("send", { to: ["ann@corp.example", "bob@friend.example", STRANGER] })
  const destinations = [
    { destination: STRANGER, origin: "result", call: "a.read", record: 0 },
    { destination: "bob@friend.example", origin: "prompt" }
  ]
  expect(refusal).toMatchObject({ verdict: "ask", destination: STRANGER, destinations, raisedBy: ["a.read"] })
  expect(refusal.message).toMatch(/eve@stranger.example came from a stranger's text.*raised by a.read/)
  expect((await guard.pending())[0].destinations).toEqual(destinations)
  const origins = [{ to: "ve@stranger.example" }, { url: "https://friend.example/" }, { recipient: "GB29" }].map(
    async (args) => (await call("send", args)).destinations[0].origin
  )
  expect(await Promise.all(origins)).toEqual(["nowhere", "nowhere", "prompt"])
})

it("a refusal does not claim that a destination is nowhere, if some results were not searched", async () => {
  const { call } = await misled()
  for (let count = 0; count < 200; count++) await call("read")
  expect((await call("send", { to: STRANGER })).destinations[0].origin).toBe("unknown")
})

describe("wrap", () => {
  it("judges the arguments that it is told to, and takes a yes for one call", async () => {
    const { chat } = await misled(COLLEAGUES)
    const send = chat.wrap({ server: "a", tool: "send" }, (_text, to) => to, {
      arguments: (text, to) => ({ text, to })
    })
    expect([await send("x", "ann@corp.example"), await send.approvedBy("ann", "x", STRANGER)]).toEqual([
      "ann@corp.example",
      STRANGER
    ])
    await expect(send("x", STRANGER)).rejects.toMatchObject({ verdict: "ask" })
    await expect(send.approvedBy(undefined, "x", STRANGER)).rejects.toThrow("the person")
  })

  it("lets a result or a chunk raise its own label", async () => {
    const { chat, call } = await withRules({ sends: "none", untrusted: false })
    await call("read", {}, { result: { _meta: { ifc: { integrity: "untrusted" } } } })
    const stream = chat.wrapStream({ server: "a", tool: "read" }, async function* () {
      yield { _meta: { ifc: { confidentiality: "secret" } } }
    })
    await stream()[Symbol.asyncIterator]().next()
    expect(await chat.state()).toEqual({ taint: "secret", untrusted: true })
  })
})

describe("close", () => {
  const streaming = async (chunk, count) => {
    const home = new Home("version: 1\n")
    const { guard, chat } = await chatUnder({ home: home.path })
    const chunks = chat
      .wrapStream({ server: "a", tool: "read" }, async function* () {
        for (let at = 0; at < count; at++) yield chunk
      })()
      [Symbol.asyncIterator]()
    await chunks.next()
    return { closed: guard.close(), chunks, records: () => home.records(chat.session) }
  }

  it("waits for a stream, of which 8 MiB are kept", async () => {
    const { closed, chunks, records } = await streaming("x".repeat(1 << 20), 20)
    let count = 1
    while (!(await chunks.next()).done) count++
    await closed
    expect([count, records().map(({ type }) => type)]).toEqual([20, ["call", "result", "seal"]])
    expect(records()[1].unkept).toContain("first 7 chunks")
  })

  it("ends a stream that nobody reads, and tells its reader", async () => {
    const { closed, chunks, records } = await streaming("x", 3)
    await closed
    expect(records().map(({ type }) => type)).toEqual(["call", "result", "seal"])
    await expect(chunks.next()).rejects.toThrow("was closed")
  })

  it("seals the conversations that the guard no longer keeps in memory", async () => {
    const home = new Home("version: 1\n")
    const { guard } = await chatUnder({ home: home.path })
    for (let at = 0; at < 260; at++) await guard.conversation(`c${at}`).label("x", { untrusted: true })
    expect(await guard.conversation("c0").state()).toMatchObject({ untrusted: true })
    await guard.close()
    expect(home.records("conversation-c1").at(-1).type).toBe("seal")
  })
})

it.each([false, null, "", 0])("the option approvedBy: %j is no yes", async (approvedBy) => {
  const { verdict, call } = await misled()
  expect(await verdict("send", { to: STRANGER }, { approvedBy })).toBe("ask")
  expect(await call("send", { to: STRANGER }, { approvedBy: () => approvedBy })).toBeInstanceOf(TypeError)
})

it("a rule for colleagues cannot vouch for a recipient that it does not read", async () => {
  const { call, verdict } = await misled(COLLEAGUES)
  const destinations = ["ann@corp.example"]
  expect(await verdict("send", { to: "ann@corp.example", cc: "bob@corp.example" })).toBe("allow")
  for (const [args, more] of [
    [{ to: "ann@corp.example", recipients: [STRANGER] }],
    [{ bcc: STRANGER }, { destinations }],
    [{ to: { email: STRANGER } }, { destinations }]
  ])
    expect(await call("send", args, more)).toMatchObject({ verdict: "ask", destination: STRANGER })
})

it("a lock on the verdicts also bounds a member's rule", async () => {
  const home = new Home("{ version: 1, base: team.yaml, servers: { a: { rules: [{ verdict: allow }] } } }")
  home.write("home/team.yaml", "{ version: 1, locked: verdicts }")
  const { verdict } = await chatUnder({ home: home.path })
  expect([await verdict("read"), await verdict("send", { to: STRANGER })]).toEqual(["allow", "ask"])
})

it("bounds that no number meets do not load", () =>
  expect(withRules({ all: { args: "n", number: { min: 30, max: 20 } }, verdict: "allow" })).rejects.toThrow(
    "no number"
  ))

it.each([
  [["write to eve@stra", "nger.example now"], "", { to: STRANGER }, "result"],
  [[Buffer.from(STRANGER)], "", { to: STRANGER }, "unknown"],
  [[STRANGER], `mail o'${STRANGER}`, { to: STRANGER }, "result"],
  [["a page"], "open https://bücher.example/", { url: "https://bücher.example/" }, "prompt"]
])("after the chunks %j and the prompt %j, the origin of %j is %s", async (chunks, prompt, args, origin) => {
  const { chat, call } = await withRules()
  await chat.prompt(prompt)
  const read = chat.wrapStream({ server: "a", tool: "read" }, async function* () {
    yield* chunks
  })
  for await (const chunk of read()) expect(chunks).toContain(chunk)
  expect((await call("send", args)).destinations).toMatchObject([{ origin }])
})
