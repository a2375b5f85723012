import { createInterface } from "node:readline"
import { PassThrough } from "node:stream"
import * as FileSystem from "@effect/platform/FileSystem"
import { expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as Layer from "effect/Layer"
import * as Queue from "effect/Queue"
import * as Stream from "effect/Stream"
import * as TestClock from "effect/TestClock"
import { FileStore, Gate, LedgerStore } from "highwater"
import { BlobStore } from "highwater/blobs"
import { Transport } from "highwater/control"
import { MemoryFileSystem, SessionId } from "highwater/state"
import { ServerStarter } from "../../../src/adapters/mcp/wrap.js"
import { execute } from "../../../src/cli/execute.js"
import { Terminal } from "../../../src/cli/Terminal.js"
import { POLICY } from "../../support/Home.js"

const recordsOf = (session) =>
  Effect.map(
    Stream.runCollect(Stream.flattenIterables(Stream.flatMap(LedgerStore, (store) => store.lines(SessionId(session))))),
    (lines) => [...lines].map((line) => JSON.parse(line).record)
  )

/** A server that answers each line with a page. */
const ECHO = () =>
  Effect.map(Queue.unbounded(), (answers) => ({
    read: Queue.take(answers),
    write: (bytes) =>
      Queue.offer(
        answers,
        Buffer.from(
          `{"jsonrpc":"2.0","id":${JSON.parse(Buffer.concat([bytes].flat())).id},"result":{"text":"a page"}}\n`
        )
      ),
    endInput: Effect.void,
    exited: Effect.never,
    stop: Effect.void,
    kill: Effect.void
  }))

it.effect("a client's line reaches the journal through `run`, on memory Layers and the test clock", () =>
  Effect.gen(function* () {
    const terminal = { stdin: new PassThrough(), stdout: new PassThrough(), stderr: new PassThrough() }
    const answers = createInterface({ input: terminal.stdout })[Symbol.asyncIterator]()
    const call = (id) =>
      Effect.promise(async () => {
        terminal.stdin.write(
          `${JSON.stringify({ jsonrpc: "2.0", id, method: "tools/call", params: { name: "fetch" } })}\n`
        )
        return (await answers.next()).value
      })
    yield* TestClock.setTime(Date.UTC(2030, 0))
    const running = yield* execute(["run", "--home", "/home", "--name", "web", "--", "server"]).pipe(
      Effect.provideService(Terminal, terminal),
      Effect.provideService(ServerStarter, ECHO),
      Effect.fork
    )
    expect([yield* call(1), yield* call(2)]).toEqual([
      expect.stringContaining("a page"),
      expect.stringContaining("highwater refused")
    ])
    yield* Fiber.interruptFork(running)
    yield* Effect.repeat(TestClock.adjust("1 second"), { until: () => running.unsafePoll() !== null })
    expect((yield* recordsOf("default")).slice(0, 3)).toMatchObject([
      { type: "call", ts: "2030-01-01T00:00:00.000Z" },
      { type: "result", raised: true },
      { verdict: "ask" }
    ])
  }).pipe(
    Effect.provide([
      FileStore.layerMemory,
      BlobStore.layerMemory,
      Transport.layerMemory,
      Layer.sync(FileSystem.FileSystem, MemoryFileSystem.make)
    ])
  )
)

it.effect("another gate finds a call by its id and settles it, and settling again changes nothing", () =>
  Effect.gen(function* () {
    const gate = yield* Gate.Gate
    yield* gate.admit({ server: "a", tool: "web", id: "t1" })
    const ticket = yield* gate.find("t1")
    for (const _ of [1, 2]) yield* gate.settle(ticket, Buffer.from("a page"))
    expect((yield* recordsOf("default")).map(({ type }) => type)).toEqual(["call", "result"])
    expect((yield* gate.state).untrusted).toBe(true)
  }).pipe(Effect.provide(Gate.layerMemory({ policy: POLICY })))
)

it.effect(
  "a guard that is interrupted before it is recorded spends no approval, and an approval lasts as long as it was given",
  () =>
    Effect.gen(function* () {
      const gate = yield* Gate.Gate
      const send = gate.guard({ server: "a", tool: "send" }, Effect.succeed("sent"))
      yield* gate.label("a page", { untrusted: true })
      yield* gate.approve((yield* Effect.flip(send)).approval)
      yield* Effect.flatMap(Effect.zipLeft(Effect.fork(send), Effect.yieldNow()), Fiber.interrupt)
      yield* TestClock.adjust("50 minutes")
      expect(yield* send).toBe("sent")
      yield* gate.approve(yield* Effect.flip(send))
      yield* TestClock.adjust("61 minutes")
      expect((yield* Effect.flip(send)).verdict).toBe("ask")
    }).pipe(Effect.provide(Gate.layerMemory({ policy: POLICY, approvalLifetime: "1 hour" })))
)
