import { spawn } from "node:child_process"
import * as Net from "node:net"
import { join } from "node:path"
import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Redacted from "effect/Redacted"
import { Host, Transport } from "highwater/control"
import { rate } from "./Caller.js"
import { beside, interleaved, newDirectory, reportRatio, timed } from "./measure.js"
import { onJsonLines } from "./raw/lines.mjs"

const payload = { ids: ["on-vpn"] }

const rawHost = async (): Promise<{ readonly request: () => Promise<unknown>; readonly close: () => void }> => {
  const address = join(newDirectory(), "socket")
  const server = Net.createServer().listen(address)
  spawn(process.execPath, [beside("raw/controlPeer.mjs"), address], { stdio: "inherit" })
  const socket = await new Promise<Net.Socket>((resolve) => server.once("connection", resolve))
  server.close()
  const waiting = new Map<unknown, (frame: unknown) => void>()
  let count = 0
  onJsonLines(socket, (frame) => {
    waiting.get(frame.re)?.(frame)
    waiting.delete(frame.re)
  })
  const request = (): Promise<unknown> =>
    new Promise((resolve) => {
      const id = `h${++count}`
      waiting.set(id, resolve)
      socket.write(`${JSON.stringify({ v: 1, type: "signal.evaluate", id, ts: new Date().toISOString(), payload })}\n`)
    })
  return { request, close: () => socket.end() }
}

const ourHost = Effect.gen(function* () {
  const host = yield* Host.make
  spawn(process.execPath, [beside("built/servant.mjs")], {
    env: { ...process.env, ...Redacted.value(host.environment) },
    stdio: "inherit"
  })
  const session = yield* host.awaitServant
  yield* session.ack("enforce")
  yield* Effect.forkScoped(session.serve({}))
  return session
})

export const control = (): Promise<void> =>
  Effect.gen(function* () {
    const session = yield* ourHost
    const requests = (count: number) => () =>
      Effect.runPromise(
        Effect.gen(function* () {
          for (let sent = 0; sent < count; sent++) yield* session.request("signal.evaluate", payload)
        })
      )
    yield* Effect.promise(async () => {
      const raw = await rawHost()
      const [ours, baseline] = [
        async () => (await timed(1, requests(2000))) / 2,
        async () => (await timed(2000, raw.request)) * 1000
      ]
      reportRatio("Control round trip", "µs", await interleaved(31, ours, baseline), ["≤", 1.5])
      const many = await interleaved(
        15,
        async () => 200 * (await rate(64, 1, requests(200))),
        () => rate(64, 200, raw.request)
      )
      reportRatio("Control, 64 in flight", "requests/s", many, ["≥", 0.6])
      raw.close()
    })
  }).pipe(Effect.scoped, Effect.provide(Layer.provide(Transport.layerNode, NodeFileSystem.layer)), Effect.runPromise)
