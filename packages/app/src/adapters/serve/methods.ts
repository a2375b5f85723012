/** The steps that `highwater serve` offers. docs/libraries.md describes each. */

import * as ArrayFormatter from "@effect/schema/ArrayFormatter"
import * as Schema from "@effect/schema/Schema"
import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { DataClass } from "highwater/state"
import { Gate } from "../../gate/Gate.js"
import { settleOutcome } from "../../gate/guard.js"
import { approvedBy } from "../../gate/plainRefusal.js"
import type { Ticket } from "../../gate/Ticket.js"
import type { Failure } from "../../model/causes.js"
import { lossyNumbers, Texts } from "../../model/json.js"

const { NonEmptyString: name, String: text, Boolean: flag, Struct } = Schema

export class WrongParams extends Data.TaggedError("WrongParams")<{ readonly message: string }> {}

/** `line` is the request as it was written, since parsing may round its numbers. */
export type Method = (params: unknown, line: string) => Effect.Effect<unknown, Failure>

/** Many languages write an absent value as null. */
const maybe = <A, I>(schema: Schema.Schema<A, I>) => Schema.optionalWith(schema, { nullable: true })

/** A misspelt key, as in `destination`, must not be passed over. */
const method = <A, I>(params: Schema.Schema<A, I>, run: (params: A, line: string) => ReturnType<Method>): Method => {
  const decode = Schema.decodeUnknown(params, { onExcessProperty: "error" })
  return (given, line) =>
    decode(given ?? {}).pipe(
      Effect.mapError((error) => {
        const [issue] = ArrayFormatter.formatErrorSync(error)
        const problem =
          issue?._tag === "Missing"
            ? "is missing"
            : issue?._tag === "Unexpected"
              ? "is not known"
              : "is not in the right form"
        return new WrongParams({ message: `${["params", ...(issue?.path ?? [])].map(String).join(".")} ${problem}` })
      }),
      Effect.flatMap((decoded) => run(decoded, line))
    )
}

const CALL = {
  conversation: name,
  server: name,
  tool: name,
  arguments: Schema.optional(Schema.Unknown),
  parameters: maybe(Texts),
  destinations: maybe(Texts)
}

/** A call that is still open when the scope closes is recorded as having no result. */
export const makeMethods: Effect.Effect<Readonly<Record<string, Method>>, never, Gate | Scope.Scope> = Effect.gen(
  function* () {
    const gate = yield* Gate
    const open = new Map<number, Ticket>()
    let tickets = 0
    yield* Effect.addFinalizer(() =>
      Effect.forEach(open.values(), (ticket) => Effect.ignore(gate.abandon(ticket, "its program ended first")))
    )
    const within = <A>(conversation: string, use: (own: Gate) => Effect.Effect<A, Failure>) =>
      Effect.flatMap(gate.conversation(conversation), use)
    return {
      admit: method(
        Struct({ ...CALL, approvedBy: maybe(name), streams: maybe(flag) }),
        ({ conversation, approvedBy: by, streams, ...call }, line) =>
          within(conversation, (own) =>
            approvedBy(own, by, own.admit({ ...call, lossyNumbers: lossyNumbers(line) }, { raises: streams }))
          ).pipe(
            Effect.map((ticket) => {
              open.set(++tickets, ticket)
              return { ticket: tickets }
            })
          )
      ),
      settle: method(
        Struct({ ticket: Schema.Int, result: Schema.optional(Schema.Unknown), error: maybe(text) }),
        Effect.fnUntraced(function* ({ ticket: number, result = null, error }) {
          const ticket = open.get(number)
          if (ticket === undefined)
            return yield* new WrongParams({ message: `no call with the ticket ${number} is open` })
          if (error !== undefined && result !== null)
            return yield* new WrongParams({ message: "a call has a result or an error, and not both" })
          const state = yield* settleOutcome(gate.settle, ticket, error === undefined ? { result } : { error })
          open.delete(number)
          return state
        })
      ),
      check: method(Struct(CALL), ({ conversation, ...call }, line) =>
        within(conversation, (own) =>
          Effect.map(own.check({ ...call, lossyNumbers: lossyNumbers(line) }), ({ verdict, reason }) => ({
            verdict,
            reason
          }))
        )
      ),
      label: method(
        Struct({ conversation: name, text, class: maybe(Schema.Literal(...DataClass.all)), untrusted: maybe(flag) }),
        ({ conversation, text: labelled, ...label }) => within(conversation, (own) => own.label(labelled, label))
      ),
      prompt: method(Struct({ conversation: name, text }), (params) =>
        within(params.conversation, (own) => own.prompt(params.text))
      ),
      trust: method(
        Struct({ conversation: name, destination: name, by: maybe(name) }),
        ({ conversation, destination, by }) => within(conversation, (own) => own.trust(destination, { by }))
      ),
      state: method(Struct({ conversation: name }), ({ conversation }) =>
        within(conversation, (own) =>
          Effect.zipWith(own.session, own.state, (session, state) => ({ session, ...state }))
        )
      ),
      pending: method(Struct({}), () => gate.pending),
      approve: method(
        Struct({ id: name, by: maybe(name), trust: maybe(Schema.Union(flag, name, Texts)) }),
        ({ id, ...options }) => gate.approve(id, options)
      ),
      decline: method(Struct({ id: name, by: maybe(name) }), ({ id, by }) => gate.decline(id, { by }))
    }
  }
)
