import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem"
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Exit from "effect/Exit"
import * as Layer from "effect/Layer"
import * as ManagedRuntime from "effect/ManagedRuntime"
import * as Runtime from "effect/Runtime"
import * as Stream from "effect/Stream"
import { DirectFileSystem } from "highwater/state"
import { Gate } from "../../gate/Gate.js"
import { layer, layerMemory } from "../../gate/layers.js"
import { Refused as GateRefusal } from "../../gate/Refused.js"
import { sessionOfConversation } from "../../model/conversation.js"
import { type Conversation, type Guard, type GuardOptions, type Refusal, Refused, type ToolName } from "./api.js"

const plainWording = ({ call, reason, approval }: Refusal): string =>
  `The call ${call} was not made: ${reason}. ${approval === undefined ? "It cannot be approved." : `It waits for a person's approval (${approval}).`}`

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
    home === undefined ? layerMemory({ ...shared, policy }) : layer({ ...shared, home, policyFile, seal: true })
  ).pipe(
    Layer.provide(Layer.provide(DirectFileSystem.layer, NodeFileSystem.layer)),
    Layer.provideMerge(Layer.setTracerEnabled(false))
  )
}

const callOf = ({ server, tool }: ToolName, args: unknown) => {
  if (!server || !tool) throw new TypeError("a call needs the name of a server and of a tool")
  return { server, tool, arguments: args }
}

export const open = async (options: GuardOptions): Promise<Guard> => {
  const { wording = plainWording } = options
  const plainError = (error: unknown): unknown => {
    if (!(error instanceof GateRefusal)) return error
    const refusal = { verdict: error.verdict, reason: error.reason, approval: error.approval, call: error.call }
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
  const underWay = new Set<Promise<unknown>>()
  let closing: Promise<void> | undefined

  const mustBeOpen = (): void => {
    if (closing !== undefined) throw new Error("this guard is closed")
  }
  const run = async <A>(effect: Effect.Effect<A, unknown>): Promise<A> => {
    mustBeOpen()
    const running = runExit(effect)
    underWay.add(running)
    const exit = await running
    underWay.delete(running)
    return valueOf(exit)
  }

  const conversation = (id: string): Conversation => {
    const session = Either.getOrThrowWith(
      sessionOfConversation("conversation", id),
      ({ message }) => new TypeError(message)
    )
    const own = Effect.runSync(gate.conversation(id))
    return {
      session,
      wrap: (name, tool, { approvedBy } = {}) => {
        callOf(name, undefined)
        return (...args) => {
          const guarded = own.guard(
            callOf(name, args[0]),
            Effect.tryPromise({
              try: () =>
                new Promise<Awaited<ReturnType<typeof tool>>>((resolve) => resolve(Promise.resolve(tool(...args)))),
              catch: (error) => error
            })
          )
          if (approvedBy === undefined) return run(guarded)
          return run(
            Effect.catchAll(guarded, (error) =>
              error instanceof GateRefusal && error.approval !== undefined
                ? Effect.zipRight(own.approve(error, { by: approvedBy }), guarded)
                : Effect.fail(error)
            )
          )
        }
      },
      wrapStream: (name, tool) =>
        async function* (...args) {
          mustBeOpen()
          const chunks = Stream.suspend(() => Stream.fromAsyncIterable(tool(...args), (error) => error))
          const guarded = Stream.either(own.guardStream(callOf(name, args[0]), chunks))
          for await (const next of Stream.toAsyncIterableRuntime(guarded, runtime))
            yield Either.getOrThrowWith(next, plainError)
        },
      check: async (call) => {
        const { verdict, reason } = await run(own.check(callOf(call, call.arguments)))
        return { verdict, reason }
      },
      label: (text, label) => run(Effect.asVoid(own.label(text, label))),
      state: () => run(own.state)
    }
  }

  return {
    conversation,
    pending: () => run(gate.pending),
    approve: (id, { by } = {}) => run(gate.approve(id, { by })),
    decline: (id, { by } = {}) => run(gate.decline(id, { by })),
    close: () => (closing ??= Promise.all(underWay).then(() => managed.dispose()))
  }
}
