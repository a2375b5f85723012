/** The one way out of a sandbox: a proxy at which each connection is a call. No name is resolved before its verdict. */

import { createServer } from "node:net"
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Runtime from "effect/Runtime"
import * as Scope from "effect/Scope"
import { Label, SessionId } from "highwater/state"
import { isLoopback, readHost } from "../../../classify/host.js"
import { makeAdmitter } from "../../../gate/admit.js"
import { fingerprintOf } from "../../../gate/approvals.js"
import { PolicySource } from "../../../gate/policyFiles.js"
import { Ledger } from "../../../ledger/Ledger.js"
import { BUILTIN, type Call, TOOL_CALL } from "../../../model/Call.js"
import { asError, asFailed, Failed } from "../../../model/causes.js"
import { clipped } from "../../../model/printable.js"
import type { JournalRecord, KnownEntry } from "../../../model/Record.js"
import { isTrustedHost } from "../../../policy/lists.js"
import type { HookOptions, HookServices } from "../services.js"
import { siblingPorts } from "./ports.js"

export interface Confined {
  readonly session: SessionId
  readonly record: JournalRecord
  readonly call: Call
  /** The hosts that were decided with the command. */
  readonly hosts: ReadonlyArray<string>
  readonly source: PolicySource
  readonly options: HookOptions
  readonly tell: (text: string) => void
}

const makeFilter = ({ session, record, call, hosts, source, options, tell }: Confined) =>
  Effect.gen(function* () {
    const ledger = yield* Ledger
    const { enter } = yield* Effect.provideService(makeAdmitter(Effect.succeed(session), options), PolicySource, source)
    const told = new Set<string>()
    const cut = (host: string, why: string): false => {
      if (!told.has(host) && told.add(host).size <= 20) tell(`the connection to ${clipped(host)} was cut: ${why}`)
      return false
    }
    return (written: string, port: number): Effect.Effect<boolean> =>
      Effect.gen(function* () {
        const host = readHost(written)
        if (host === undefined) return cut(written, "that is no host's name")
        if (isLoopback(host) && siblingPorts(options.home, session).includes(port)) return true
        if (hosts.includes(host) && (!isLoopback(host) || record.hosts?.includes(host))) {
          const label: Label = record.hosts?.includes(host) ? { class: "public", untrusted: true } : Label.lowest
          const entry: KnownEntry = {
            type: "message",
            server: BUILTIN,
            method: TOOL_CALL,
            tool: "connect",
            call: record.seq,
            cause: host,
            reason: "a connection that was decided with its command",
            ...label
          }
          return yield* Effect.as(
            ledger.transact(session, (transaction) => transaction.append(entry, { label })),
            true
          )
        }
        // A bridged port arrives under its address, which the policy may trust by its name.
        const isLocalhost = host === "127.0.0.1" && isTrustedHost(yield* source.current, "localhost", String(port))
        const actions = [
          { kind: "connect", to: { host: isLocalhost ? "localhost" : host, port: String(port) } }
        ] as const
        const connection = {
          server: BUILTIN,
          tool: "connect",
          arguments: { host },
          id: fingerprintOf(call),
          cwd: call.cwd,
          session,
          actions
        }
        const { refusal } = yield* enter(connection, { raises: true, during: record.seq })
        if (refusal === undefined) return true
        return cut(
          host,
          `${refusal.reason}. ${refusal.verdict === "ask" ? "Run the same command again, and the person is asked about that host." : refusal.remedy}`
        )
      }).pipe(Effect.catchAllCause((cause) => Effect.succeed(cut(written, asError(Cause.squash(cause)).message))))
  })

/** Listens at `path` until the scope closes. The proxy's own code is loaded at the first connection. */
export const serveProxy = (path: string, confined: Confined): Effect.Effect<void, Failed, HookServices | Scope.Scope> =>
  Effect.gen(function* () {
    const run = Runtime.runPromise(yield* Effect.runtime<HookServices>())
    const load = async () => {
      const { createHttpProxyServer } = await import("@anthropic-ai/sandbox-runtime/dist/sandbox/http-proxy.js")
      const { resolveParentProxy } = await import("@anthropic-ai/sandbox-runtime/dist/sandbox/parent-proxy.js")
      const filter = await run(makeFilter(confined))
      return createHttpProxyServer({
        filter: (port, host) => run(filter(host, port)),
        parentProxy: resolveParentProxy()
      })
    }
    let proxy: ReturnType<typeof load> | undefined
    const server = createServer({ allowHalfOpen: true, pauseOnConnect: true }, (socket) => {
      socket.on("error", () => {})
      void (proxy ??= load()).then(
        (loaded) => loaded.emit("connection", socket) && socket.resume(),
        () => socket.destroy()
      )
    })
    yield* Effect.addFinalizer(() => Effect.sync(() => server.close()))
    yield* Effect.async<void, Failed>(
      (resume) => void server.on("error", (error) => resume(asFailed(error))).listen(path, () => resume(Effect.void))
    )
  })
