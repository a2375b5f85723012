import * as Path from "node:path"
import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem"
import * as Schema from "@effect/schema/Schema"
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Exit from "effect/Exit"
import * as Layer from "effect/Layer"
import * as ManagedRuntime from "effect/ManagedRuntime"
import * as Runtime from "effect/Runtime"
import * as Stream from "effect/Stream"
import { DirectFileSystem } from "highwater/state"
import { layerBounded } from "../../gate/boundedMemory.js"
import { Gate } from "../../gate/Gate.js"
import { layer } from "../../gate/layers.js"
import { approvedBy, plainRefusal, plainWording } from "../../gate/plainRefusal.js"
import { Refused as GateRefusal } from "../../gate/Refused.js"
import type { Call } from "../../model/Call.js"
import { sessionOfConversation } from "../../model/conversation.js"
import { isObject, Texts } from "../../model/json.js"
import { keepUpHourly } from "../upkeep.js"
import {
  type CallOptions,
  type Conversation,
  type Guard,
  type GuardOptions,
  Refused,
  type ToolCall,
  type ToolName
} from "./api.js"
import { makeUnderWay } from "./underWay.js"

const policyText = (policy: unknown): string => {
  if (typeof policy === "string") return policy
  if (isObject(policy) && !ArrayBuffer.isView(policy) && !(policy instanceof URL))
    return JSON.stringify(policy, null, 2)
  throw new TypeError("policy must be the policy's text, or an object of the same form; a file goes in policyFile")
}

const upkeepOf = (home: string) =>
  Layer.scopedDiscard(
    Effect.flatMap(Gate, ({ policy }) =>
      Effect.forkScoped(keepUpHourly({ home, blobs: Path.join(home, "blobs"), policy }))
    )
  )

const layerFor = ({ home, policyFile, policy, mode, approvalLifetime }: GuardOptions) => {
  if (
    (home === undefined) === (policy === undefined) ||
    home === "" ||
    (home === undefined && policyFile !== undefined)
  )
    throw new TypeError("openGuard needs either { home, policyFile } or { policy }")
  if (approvalLifetime !== undefined && !(Number.isFinite(approvalLifetime) && approvalLifetime > 0))
    throw new TypeError("approvalLifetime must be a number of milliseconds above 0")
  const shared = { mode, approvalLifetime }
  return (
    home === undefined
      ? layerBounded({ ...shared, policy: policyText(policy) })
      : Layer.provideMerge(upkeepOf(Path.resolve(home)), layer({ ...shared, home, policyFile, seal: true }))
  ).pipe(
    Layer.provide(Layer.provide(DirectFileSystem.layer, NodeFileSystem.layer)),
    Layer.provideMerge(Layer.setTracerEnabled(false))
  )
}

const mustBeText = (name: string, value: unknown): string => {
  if (typeof value !== "string" || value === "") throw new TypeError(`${name} must be a text that is not empty`)
  return value
}

const isTexts = Schema.is(Texts)

const callOf = ({ server, tool, parameters, arguments: args, destinations }: ToolCall): Call => {
  if (!server || !tool) throw new TypeError("a call needs the name of a server and of a tool")
  if (!isTexts(destinations ?? []) || !isTexts(parameters ?? []))
    throw new TypeError("destinations and parameters must be lists of texts")
  return { server, tool, parameters, arguments: args, destinations }
}

const callWith = async <Args extends Array<unknown>>(
  name: ToolName,
  { arguments: pick, destinations: given }: CallOptions<Args>,
  args: Args
): Promise<Call> => {
  const destinations = typeof given === "function" ? await given(...args) : given
  if (given !== undefined && !isTexts(destinations)) throw new TypeError("destinations must give a list of texts")
  return callOf({ ...name, arguments: pick === undefined ? args[0] : pick(...args), destinations })
}

export const open = async (options: GuardOptions): Promise<Guard> => {
  const { wording = plainWording } = options
  const plainError = (error: unknown): unknown => {
    if (!(error instanceof GateRefusal)) return error
    const refusal = plainRefusal(error)
    return new Refused(wording(refusal), refusal)
  }
  const valueOf = <A>(exit: Exit.Exit<A, unknown>): A => {
    if (Exit.isSuccess(exit)) return exit.value
    throw plainError(Cause.originalError(Cause.squash(exit.cause)))
  }

  const managed = ManagedRuntime.make(layerFor(options))
  const gate = valueOf(await managed.runPromiseExit(Gate))
  const runtime = await managed.runtime()
  const runExit = Runtime.runPromiseExit(runtime)
  const { track, trackStream, finish } = makeUnderWay()
  let closing: Promise<void> | undefined
  const run = <A>(effect: Effect.Effect<A, unknown>): Promise<A> => track(() => runExit(effect).then(valueOf))

  const conversation = (id: string): Conversation => {
    const session = Either.getOrThrowWith(
      sessionOfConversation("conversation", id),
      ({ message }) => new TypeError(message)
    )
    const own = Effect.runSync(gate.conversation(id))
    return {
      session,
      wrap: (name, tool, more = {}) => {
        callOf(name)
        type Result = Awaited<ReturnType<typeof tool>>
        const callAs = (by: string | undefined, args: Parameters<typeof tool>): Promise<Result> =>
          track<Result>(async (): Promise<Result> => {
            const effect = Effect.tryPromise({
              try: () => new Promise<Result>((resolve) => resolve(Promise.resolve(tool(...args)))),
              catch: (error) => error
            })
            return valueOf(await runExit(approvedBy(own, by, own.guard(await callWith(name, more, args), effect))))
          })
        const callFor = async (person: string, ...args: Parameters<typeof tool>): Promise<Result> =>
          callAs(mustBeText("the person", person), args)
        return Object.assign(
          (...args: Parameters<typeof tool>) =>
            more.approvedBy ? callFor(more.approvedBy, ...args) : callAs(undefined, args),
          { approvedBy: callFor }
        )
      },
      wrapStream: (name, tool, more = {}) =>
        async function* (...args) {
          const chunks = Stream.suspend(() => Stream.fromAsyncIterable(tool(...args), (error) => error))
          const outcomes = trackStream(async () =>
            Stream.toAsyncIterableRuntime(
              Stream.either(own.guardStream(await callWith(name, more, args), chunks)),
              runtime
            )
          )
          for await (const next of outcomes) yield Either.getOrThrowWith(next, plainError)
        },
      check: async (call) => {
        const { verdict, reason } = await run(own.check(callOf(call)))
        return { verdict, reason }
      },
      label: (text, label) => run(Effect.asVoid(own.label(text, label))),
      prompt: async (text) => (text === "" ? undefined : run(own.prompt(mustBeText("the prompt", text)))),
      trust: (destination, { by } = {}) => run(own.trust(destination, { by })),
      state: () => run(own.state)
    }
  }

  return {
    conversation,
    pending: () => run(gate.pending),
    approve: (id, { by, trust } = {}) => run(gate.approve(id, { by, trust })),
    decline: (id, { by } = {}) => run(gate.decline(id, { by })),
    close: () => (closing ??= finish().then(() => managed.dispose()))
  }
}
