/** What the hooks do for a shell command besides deciding it: before it, and once its result is in. */

import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import type { EventClient } from "../clients/Client.js"
import type { AfterEvent, BeforeEvent, HookEvent } from "../clients/events.js"
import { modeUnder } from "../gate/admit.js"
import type { Order } from "../gate/confinement.js"
import { allDoings, knownGitIn, onlyLooks } from "../gate/readCommand.js"
import { checkoutAt } from "../git/checkouts.js"
import { lookAround } from "../host/consult.js"
import type { Action, Confiner } from "../model/Action.js"
import { type Call, commandOf } from "../model/Call.js"
import type { Surroundings } from "../model/Disk.js"
import { textField, textsIn } from "../model/json.js"
import type { JournalRecord } from "../model/Record.js"
import { Sandbox } from "../sandbox/Sandbox.js"
import { registryAction } from "../shell/installs.js"
import { SECRETS_WANTED } from "../shell/variables.js"
import { type Context, deskOf, isSecret, type Staging } from "./Context.js"
import { blockedBefore, sayHindered, wasCutBefore } from "./explain/violations.js"
import { foreseenNeeds } from "./foreseen.js"
import { foreignIn, isNoted, sourcesOf } from "./gitChanges.js"
import { hasPrefix, launcherFor, leaveOrder, withdrawOrders, withoutLauncher, withTrial } from "./orders.js"
import { signerIn } from "./signers.js"
import { beginTrial, hasPassedTrial, hasStarted, noteReplaced, wasReplaced } from "./takingEffect.js"
import { NOT_CONFINED } from "./terms.js"

type Conversation = Omit<Context, "order"> & { readonly client: EventClient }

const UNSEEN: Confiner = { by: "nobody", why: "highwater has not seen its sandbox work in this client and project" }

const REPLACED = "the command that highwater gave the client was replaced or ignored"

/** Who can confine this conversation's commands. A rewrite is no way to, where another hook's may take its place. */
export const confinerFor = (conversation: Conversation, event: HookEvent, command: string): Staging<Confiner> =>
  Effect.gen(function* () {
    const { client, settings } = conversation
    const there = <A>(look: (around: Surroundings) => A) =>
      lookAround(({ machine, disk }) => look({ machine: { ...machine, cwd: event.cwd }, disk }))
    const confiner =
      (yield* there((around) => client.ownSandbox?.(event, command, around))) ?? (yield* (yield* Sandbox).confiner)
    if (confiner.by !== "highwater") return confiner
    if (yield* there((around) => hasPrefix(client, event.conversation, settings.home, around))) return confiner
    if (yield* wasReplaced(conversation)) return { by: "nobody", why: REPLACED }
    const rival = yield* there((around) => client.rivalHook?.(around))
    if (rival !== undefined) return { by: "nobody", why: `another hook, in ${rival}, could undo its confinement` }
    return client.isUntried && !(yield* hasPassedTrial(conversation)) ? UNSEEN : { ...confiner, rewrites: true }
  })

/** The command to run in the place of one that is not confined, if it should show whether the next could be. */
const trialFor = (conversation: Conversation, call: Call): Staging<string | undefined> =>
  Effect.gen(function* () {
    const { policy } = yield* conversation.gate.policy
    const isWanted = policy.settings.confine !== "never" && modeUnder(policy, undefined) === "enforce"
    if (call.sandbox !== UNSEEN || !isWanted || !(yield* beginTrial(conversation))) return undefined
    return yield* lookAround((around) => withTrial(call, conversation.settings, around))
  })

/** Orders how an admitted call's command runs. It gives the command to run in its place, if any. */
export const orderCommand = (
  conversation: Conversation,
  event: BeforeEvent,
  call: Call,
  record: JournalRecord
): Staging<string | undefined> =>
  Effect.gen(function* () {
    const { client, settings } = conversation
    if (!(yield* lookAround((around) => hasPrefix(client, event.conversation, settings.home, around))))
      return yield* record.confined === "highwater"
        ? launcherFor(client, call, record, settings)
        : trialFor(conversation, call)
    // A skill could repeat a command that the person has declined, and so get what a yes would have granted.
    if (client.shellPrefix?.unannounced.test(event.tool))
      yield* withdrawOrders(settings.home, event.conversation, ({ isAsked }) => isAsked === true)
    if (commandOf(call) !== undefined) yield* leaveOrder(settings.home, event.conversation, call, record)
    return undefined
  })

/** Adds what the command's text does not show: the writes that failed when it last ran, its tools' needs, and git's writes. */
export const withUnwritten = (conversation: Conversation, call: Call): Staging<Call> =>
  Effect.gen(function* () {
    const [{ gate, session }, desk, command] = [conversation, deskOf(conversation), commandOf(call)]
    if (call.sandbox?.by !== "highwater" || command === undefined) return call
    if (onlyLooks(call.actions ?? []) && !/git|kill|ps/.test(command)) return call
    const again = yield* blockedBefore(desk, call)
    const writes: Array<Action> = again.map((path): Action => ({ kind: "write", path, isShared: true }))
    const reading = yield* gate.confinement.read(command, { cwd: call.cwd, session })
    const signer = yield* signerIn(reading, command.includes(SECRETS_WANTED) || (yield* isSecret(conversation)))
    if (signer !== undefined)
      return {
        ...call,
        sandbox: { by: "nobody", why: `${signer} has to run outside the sandbox to sign with your key` },
        actions: [...(call.actions ?? []), { kind: "opaque", cause: "requested", why: "it signs for git" }]
      }
    const installs = allDoings(reading).flatMap((doings) => doings.installs)
    const hasFailed = again.length > 0 || (installs.length > 0 && (yield* wasCutBefore(desk, call)))
    writes.push(
      ...(yield* lookAround((around) => [
        ...installs.flatMap((install) => registryAction(install, around)),
        ...foreseenNeeds(command, reading, hasFailed, around)
      ]))
    )
    for (const use of knownGitIn(reading)) {
      const checkout = use.sources && (yield* checkoutAt(yield* FileSystem.FileSystem, use.directory))
      const sources = checkout && (yield* isNoted(desk, checkout)) ? sourcesOf(use, checkout) : undefined
      for (const path of checkout && sources ? yield* foreignIn(gate, desk, checkout, sources, "asking") : [])
        writes.push({ kind: "write", path })
    }
    // A number that a sandbox gave its job means another process on this machine.
    const isSpared =
      call.sandbox.isSpared && !(yield* (yield* Sandbox).namesProcess(session, command.split(/\W+/))) ? true : undefined
    return { ...call, sandbox: { ...call.sandbox, isSpared }, actions: [...(call.actions ?? []), ...writes] }
  })

/** Whether the client ran the command without our launcher. Nothing that a command prints can make it seem so. */
const ranAsItWas = (
  conversation: Conversation,
  event: AfterEvent,
  { call, command, record }: Order,
  wasBlocked: boolean
): Staging<boolean> => {
  const { client } = conversation
  if (call.sandbox?.by !== "highwater" || !call.sandbox.rewrites) return Effect.succeed(false)
  if (client.isUntried)
    return wasBlocked || client.isPartial?.(event)
      ? Effect.succeed(false)
      : Effect.negate(hasStarted(conversation, record.seq))
  const ran = withoutLauncher(textField(event.input, call.shell ?? "command"))
  return Effect.succeed(ran !== undefined && ran.trim() !== command.trim())
}

/** What the model should be told of a confined command that has ended. A start that failed changes nothing for the next. */
export const afterCommand = (
  conversation: Conversation,
  event: AfterEvent,
  record: JournalRecord
): Staging<Array<string>> =>
  Effect.gen(function* () {
    const { gate, settings, session } = conversation
    const order = yield* gate.confinement.orderAt(session, record.seq)
    if (order === undefined) return []
    const output = textsIn(event.result).join("\n")
    const wasBlocked = output.includes(NOT_CONFINED)
    if (wasBlocked) yield* withdrawOrders(settings.home, event.conversation, ({ seq }) => seq === record.seq)
    if (!(yield* ranAsItWas(conversation, event, order, wasBlocked)))
      return yield* sayHindered(conversation, order.call, output)
    // It found no stand-ins, so it counts as it would where nothing confines.
    const { label } = yield* gate.check({ ...order.call, session, sandbox: undefined })
    yield* noteReplaced(conversation)
    yield* gate.confinement.note(session, record.seq, {
      reason: `it was not confined, because ${REPLACED}`,
      label,
      leftProject: "a command that was not confined"
    })
    return [`this command was not confined, because ${REPLACED}. From now on, one that highwater cannot read asks.`]
  })
