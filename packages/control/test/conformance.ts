import { deepStrictEqual, ok, strictEqual } from "node:assert"
import { inspect } from "node:util"
import * as Arr from "effect/Array"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as Layer from "effect/Layer"
import * as Logger from "effect/Logger"
import * as Redacted from "effect/Redacted"
import { Host, Lines, Servant, Transport, Wire } from "highwater/control"

const line = (type, rest = {}) => `${JSON.stringify({ v: 1, type, ...rest })}\n`
const hello = (host, payload = {}) =>
  line("hello", { payload: { proto_min: 1, proto_max: 1, token: Redacted.value(host.token), ...payload } })
const tagOf = (effect) => Effect.map(Effect.flip(effect), (error) => error._tag)
const connect = (host) => Effect.flatMap(Transport.Transport, (transport) => transport.connect(host.address))

/** A host's session, with a peer that the test drives byte by byte. */
const withRawPeer = Effect.gen(function* () {
  const host = yield* Host.make
  const peer = yield* connect(host)
  yield* peer.write(hello(host))
  const read = Lines.reader(peer.read, Wire.MAX_FRAME_BYTES)
  const receive = (count) =>
    Effect.iterate([], {
      while: (all) => all.length < count,
      body: (all) => Effect.map(read, (lines) => [...all, ...lines.map((each) => JSON.parse(each.toString()))])
    })
  return { host, peer, receive, session: yield* host.awaitServant }
})

const withServant = Effect.gen(function* () {
  const host = yield* Host.make
  const joining = yield* Effect.fork((yield* Servant.dial(host.address)).hello(host.token, { server_version: "9" }))
  const session = yield* host.awaitServant
  yield* session.ack("observe", { protected_paths: ["/h"] })
  return { host, session, servant: yield* Fiber.join(joining) }
})

const refusesHello = (expected, makeLine) =>
  Effect.gen(function* () {
    const host = yield* Host.make
    const peer = yield* connect(host)
    yield* peer.write(makeLine(host))
    const error = yield* Effect.flip(host.awaitServant)
    strictEqual(error._tag, expected)
    ok(!inspect(error, { depth: 9 }).includes(Redacted.value(host.token)))
    strictEqual(yield* peer.read, undefined)
    strictEqual(yield* tagOf(connect(host)), "TransportError")
  })

const endsChannel = (expected, bytes) =>
  Effect.gen(function* () {
    const { peer, session } = yield* withRawPeer
    const waiting = yield* Effect.fork(tagOf(session.request("signal.evaluate")))
    yield* Effect.fork(Effect.ignore(peer.write(bytes)))
    strictEqual(yield* tagOf(session.serve({})), expected)
    strictEqual(yield* Fiber.join(waiting), "ChannelClosed")
    strictEqual(yield* tagOf(session.request("signal.evaluate")), "ChannelClosed")
  })

const padded = (size) => line("note", { payload: "x".repeat(size - line("note", { payload: "" }).length) })

/** What the channel must do over any Transport. Each check needs a Scope. */
export const checks = {
  "both ends agree on the hello and the ack, and neither holds the token": Effect.gen(function* () {
    const { host, session, servant } = yield* withServant
    ok(/^[0-9a-f]{64}$/.test(Redacted.value(host.token)))
    deepStrictEqual([session.version, session.hello.server_version, servant.ack.mode], [1, "9", "observe"])
    deepStrictEqual(servant.ack.effective_config.protected_paths, ["/h"])
    ok(!inspect([host, session, servant], { depth: 9 }).includes(Redacted.value(host.token)))
  }),
  "another type first is NotHello, even with a bad token": refusesHello("NotHello", () => line("heartbeat")),
  "a hello that is not JSON is NotHello": refusesHello("NotHello", (host) => `${hello(host).slice(0, -3)}\n`),
  "a wrong token is BadToken, even with a bad range": refusesHello("BadToken", (host) =>
    hello(host, { token: "0", proto_min: 5, proto_max: 6 })
  ),
  "a missing token is BadToken": refusesHello("BadToken", () => line("hello")),
  "a range above ours is NoCommonVersion": refusesHello("NoCommonVersion", (host) =>
    hello(host, { proto_min: 2, proto_max: 3 })
  ),
  "no range is NoCommonVersion": refusesHello("NoCommonVersion", (host) =>
    hello(host, { proto_min: null, proto_max: null })
  ),

  "empty and silent connections do not use the accept, which sends no ack and shuts everyone else out": Effect.gen(
    function* () {
      const host = yield* Host.make
      yield* Effect.scoped(connect(host))
      const silent = yield* connect(host)
      const peer = yield* connect(host)
      yield* peer.write(hello(host, { proto_min: null, proto_max: null, proto: [1, 7], capabilities: null }))
      const session = yield* host.awaitServant
      strictEqual(session.version, 1)
      strictEqual(yield* silent.read, undefined)
      strictEqual(yield* tagOf(connect(host)), "TransportError")
      yield* session.close
      strictEqual(yield* peer.read, undefined)
    }
  ),

  "after stopListening the token is worthless": Effect.gen(function* () {
    const host = yield* Host.make
    const early = yield* Servant.dial(host.address)
    yield* host.stopListening
    strictEqual(yield* tagOf(early.hello(host.token)), "ChannelClosed")
    strictEqual(yield* tagOf(host.awaitServant), "ChannelClosed")
  }),

  "requests are matched to their answers, and a handler may itself ask": Effect.gen(function* () {
    const { session, servant } = yield* withServant
    const answer = (end, frame, payload) => end.send("answer", payload, { re: frame.id })
    const viaPeer = (end, type) => (frame) =>
      Effect.flatMap(end.request(type, frame.payload), ({ payload }) => answer(end, frame, payload))
    yield* Effect.fork(
      servant.serve({ outer: viaPeer(servant, "middle"), inner: (f) => answer(servant, f, f.payload * 2) })
    )
    yield* Effect.fork(session.serve({ middle: viaPeer(session, "inner") }))
    const numbers = Array.from({ length: 1500 }, (_, n) => n + 1)
    const answers = yield* Effect.forEach(numbers, (n) => session.request("outer", n), { concurrency: "unbounded" })
    deepStrictEqual(
      answers.map(({ payload }) => payload / 2),
      numbers
    )
  }),

  "an unknown request is answered as unsupported, and the asker gets that as it is": Effect.gen(function* () {
    const { session, servant } = yield* withServant
    yield* Effect.fork(session.serve({}))
    yield* Effect.fork(servant.serve({}))
    const { type, re, payload } = yield* servant.request("constructor")
    deepStrictEqual([type, re, payload], ["error", "s1", { error: "unsupported", type: "constructor" }])
  }),

  "late answers and unknown notifications are logged; CRLF, nulls and a last line with no LF are read, in order":
    Effect.gen(function* () {
      const { peer, session } = yield* withRawPeer
      const [seen, logs] = [[], []]
      yield* peer.write(line("note", { re: "h9", payload: 0 }), line("odd"))
      yield* peer.write(
        '{"v":1,"type":"note","id":null,"re":null,"extra":1,"payload":20}\r\n{"v":1,"type":"note","payload":1}'
      )
      yield* peer.end
      const note = ({ payload }) => Effect.map(Effect.sleep(payload), () => seen.push(payload))
      const logger = Logger.replace(
        Logger.defaultLogger,
        Logger.make(({ message }) => logs.push(String(message)))
      )
      yield* Effect.provide(session.serve({ note }), logger)
      deepStrictEqual(seen, [20, 1])
      ok(logs[0].includes("late") && logs[1].includes('"odd"'))
    }),

  "a line that is no envelope ends the channel": endsChannel("Malformed", "[1]\n"),
  "a line of another version ends the channel": endsChannel("Malformed", line("note", { v: 2 })),
  "a line one byte too long ends the channel": endsChannel("LineTooLong", padded(262_145)),
  "a line with no end is refused at the limit": endsChannel("LineTooLong", "x".repeat(262_144)),

  "a line at the limit is read, and an oversize send fails alone": Effect.gen(function* () {
    const { peer, receive, session } = yield* withRawPeer
    yield* Effect.fork(peer.write(padded(262_144)))
    const note = () =>
      Effect.gen(function* () {
        strictEqual(yield* tagOf(session.send("note", "é".repeat(131_072))), "LineTooLong")
        yield* session.send("after", 1, { re: "s1" })
      })
    yield* Effect.fork(session.serve({ note }))
    deepStrictEqual(Object.keys((yield* receive(1))[0]), ["v", "type", "re", "ts", "payload"])
  }),

  "a handler's failure ends the loop with that error": Effect.gen(function* () {
    const { peer, session } = yield* withRawPeer
    yield* peer.write(line("note"))
    yield* peer.end
    strictEqual(yield* Effect.flip(session.serve({ note: () => Effect.fail("mine") })), "mine")
  }),

  "a request that arrives with the EOF still gets its answer": Effect.gen(function* () {
    const { peer, receive, session } = yield* withRawPeer
    yield* peer.write(line("ask", { id: "s1" }))
    yield* Effect.fork(peer.end)
    yield* session.serve({ ask: ({ id }) => Effect.delay(session.send("answer", 1, { re: id }), 20) })
    strictEqual((yield* receive(1))[0].re, "s1")
  }),

  "a peer that does not read holds sends back, a request still times out, and no lines interleave": Effect.gen(
    function* () {
      const { receive, session } = yield* withRawPeer
      let sent = 0
      const send = (n) => Effect.map(session.send("note", String(n % 10).repeat(200_000)), () => sent++)
      const sending = yield* Effect.fork(Effect.forEach(Arr.range(1, 60), send, { concurrency: "unbounded" }))
      yield* Effect.sleep(100)
      strictEqual(yield* tagOf(Effect.timeout(session.request("ask"), 50)), "TimeoutException")
      ok(sent < 60)
      ok((yield* receive(60)).every(({ payload }) => payload === payload[0].repeat(200_000)))
      yield* Fiber.join(sending)
    }
  ),

  "slow handlers hold the peer back, and a flood ahead of an owed answer ends the channel": Effect.gen(function* () {
    const { peer, session } = yield* withRawPeer
    const serving = yield* Effect.fork(tagOf(session.serve({ note: () => Effect.never })))
    let written = 0
    const write = Effect.map(peer.write(padded(200_000)), () => written++)
    yield* Effect.fork(Effect.ignore(Effect.repeatN(write, 400)))
    yield* Effect.sleep(200)
    ok(written < 100)
    strictEqual(yield* tagOf(session.request("ask")), "ChannelClosed")
    strictEqual(yield* Fiber.join(serving), "Flooded")
  }),

  "the servant's Layer takes both variables out of the environment, and beats": Effect.gen(function* () {
    const host = yield* Host.make
    Object.assign(process.env, Redacted.value(host.environment))
    const building = yield* Effect.fork(Layer.build(Servant.layer()))
    const session = yield* host.awaitServant
    deepStrictEqual(
      Object.keys(process.env).filter((name) => name.startsWith("AGENTWEAVE_")),
      []
    )
    yield* session.ack("enforce", { heartbeat_interval_ms: 5 })
    strictEqual(Context.get(yield* Fiber.join(building), Servant.Servant)._tag, "governed")
    strictEqual(yield* Effect.flip(session.serve({ heartbeat: ({ payload }) => Effect.fail(payload.seq) })), 0)
  }),

  "with neither variable it is standalone, and with one it fails": Effect.gen(function* () {
    const build = Effect.provide(Servant.Servant, Servant.layer())
    strictEqual((yield* build)._tag, "standalone")
    process.env[Wire.TOKEN_VARIABLE] = "0"
    ok((yield* Effect.flip(build)).message.includes(Wire.ADDRESS_VARIABLE))
  })
}
