/** One run of a wrapper, from the client's first line to the status that it ends with. */

import { hash } from "node:crypto"
import * as Path from "node:path"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Arr from "effect/Array"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Scope from "effect/Scope"
import { Connection, Transport, Wire } from "highwater/control"
import { SessionId } from "highwater/state"
import { modeUnder } from "../../gate/admit.js"
import { Gate } from "../../gate/Gate.js"
import { registerWrapper, type Wrapped } from "../../gate/handoff.js"
import { CurrentMachine } from "../../host/CurrentMachine.js"
import type { Failure } from "../../model/causes.js"
import type { Environment } from "../../model/Machine.js"
import { shellWord } from "../../model/printable.js"
import type { Mode } from "../../model/Record.js"
import { notifyWaiting } from "../notifyWaiting.js"
import { makeAdmit } from "./announced.js"
import * as Child from "./child/Child.js"
import * as ControlChannel from "./child/ControlChannel.js"
import type { Wrapper } from "./child/servantHandlers.js"
import * as Proxy from "./Proxy.js"
import type { Remote } from "./Server.js"
import { supervise } from "./supervise.js"
import { Traffic } from "./Traffic.js"

export type Target = Arr.NonEmptyReadonlyArray<string> | Remote

/** Starts a server's command. A test gives one that starts no process. */
export class ServerStarter extends Context.Reference<ServerStarter>()("highwater/ServerStarter", {
  defaultValue: () => Child.start
}) {}

export interface WrapOptions extends Omit<Wrapped, "pid" | "client" | "cwd"> {
  readonly client: SessionId
  readonly home: string
  readonly homeFlags: string
  readonly maxMessage: number
  readonly requireServant: boolean
  readonly stdio: Pick<Connection.Connection, "read" | "write">
  readonly note: (text: string) => Effect.Effect<void>
}

/** A channel that our own parent hosts is not the child's to join. */
const childEnvironment = (own: Environment, channel: ControlChannel.ControlChannel): Environment => ({
  ...own,
  [Wire.ADDRESS_VARIABLE]: undefined,
  [Wire.TOKEN_VARIABLE]: undefined,
  ...channel.environment
})

const connect = (
  wrapper: Wrapper,
  target: Target,
  { home, homeFlags, requireServant, maxMessage }: WrapOptions,
  mode: Mode
) =>
  Effect.gen(function* () {
    if ("url" in target) {
      const { connect } = yield* Effect.promise(() => import("./remote/connect.js"))
      const { storedTokens } = yield* Effect.promise(() => import("./remote/oauth.js"))
      const { headersFrom } = yield* Effect.promise(() => import("./remote/headersHelper.js"))
      const freshHeaders = target.helper && headersFrom(target.helper, target.url, yield* CurrentMachine)
      const hasOwn = target.headers.some(([header]) => /^authorization$/i.test(header))
      const tokens = hasOwn
        ? undefined
        : yield* storedTokens(home, target.url, `highwater login ${shellWord(wrapper.server)}${homeFlags}`)
      return { channel: ControlChannel.absent, server: yield* connect({ ...target, tokens, freshHeaders }, maxMessage) }
    }
    const channel = yield* ControlChannel.make(wrapper, { mode, home, requireServant })
    const { environment, cwd } = yield* CurrentMachine
    return {
      channel,
      server: yield* (yield* ServerStarter)(target, childEnvironment(environment, channel), cwd)
    }
  })

/** What tells one project's server from another's of the same name. `node server.js` means each project's own. */
const commandOf = (fs: FileSystem.FileSystem, target: Target, cwd: string): Effect.Effect<string> =>
  Effect.gen(function* () {
    if ("url" in target) return `${target.url.origin}${target.url.pathname}`
    const runsProject =
      target.slice(1, 3).some((word) => /^(run|start|-m|compose)$/.test(word)) && !/docker|podman/.test(target[0])
    const words = yield* Effect.forEach(target, (word) =>
      Effect.map(
        Effect.orElseSucceed(fs.stat(Path.resolve(cwd, word)), () => undefined),
        (info) => (info?.type === "File" ? Path.resolve(cwd, word) : word)
      )
    )
    return JSON.stringify([...words, runsProject && cwd])
  }).pipe(Effect.map((text) => hash("sha256", text).slice(0, 16)))

export const wrap = (
  target: Target,
  options: WrapOptions
): Effect.Effect<number, Failure, Gate | FileSystem.FileSystem | Transport.Transport | Scope.Scope> =>
  Effect.gen(function* () {
    const { name, client, home, homeFlags, maxMessage, stdio, note, entry, policies, use, directories } = options
    const [gate, fs, { cwd, pid }] = [yield* Gate, yield* FileSystem.FileSystem, yield* CurrentMachine]
    const mode = Effect.map(gate.policy, ({ policy }) => modeUnder(policy, options.mode))
    yield* registerWrapper(fs, home, {
      pid,
      client,
      name,
      entry,
      cwd,
      policies,
      use,
      directories,
      mode: options.mode,
      session: options.session
    })
    const wrapper = { server: name, gate, traffic: new Traffic() }
    const seenAt = { command: yield* commandOf(fs, target, cwd), directory: cwd }
    const pins = yield* gate.keepPins({
      client,
      server: name,
      seenAt,
      mode,
      homeFlags
    })
    const { channel, server } = yield* connect(wrapper, target, options, yield* mode)
    const relay = {
      ...wrapper,
      pins,
      notifyWaiting: (session: string) =>
        Effect.provideService(notifyWaiting(session, undefined), FileSystem.FileSystem, fs),
      admit: yield* makeAdmit(gate, home, client),
      oversight: channel,
      machine: yield* CurrentMachine,
      gone: undefined
    }
    return yield* supervise(wrapper, server, channel, Proxy.make(relay, { client: stdio, server, maxMessage, note }))
  })
