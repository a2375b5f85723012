/** A server's call and a built-in one both become a label and flows here. Nothing later asks which kind it was. */

import { Label, SessionState } from "highwater/state"
import { destinationOf } from "../classify/destination.js"
import { shareOf, spellings } from "../classify/path.js"
import type { Action } from "../model/Action.js"
import { argumentTexts } from "../model/argumentValues.js"
import type { Call } from "../model/Call.js"
import type { Cover } from "../model/Cover.js"
import type { Flow } from "../model/Flow.js"
import type { Sends } from "../model/Record.js"
import { SAMPLING } from "../model/recordedCall.js"
import { hostFlow, type Judged, judgeActions } from "./judgeActions.js"
import { followedUrl } from "./links.js"
import { labelBy, type Matched, matchRules, pathArguments } from "./matchRules.js"
import { rowOf, type Scope } from "./Policy.js"
import { stricterSends } from "./strictness.js"

export interface Assessment {
  /** The label of what comes back. */
  readonly label: Label
  readonly flows: ReadonlyArray<Flow>
  /** The state that it is judged at: the session's, raised by what the call reads before it sends. */
  readonly state: SessionState
  readonly matched: Matched
  /** What a record names as the rule where none of the policy's applies. */
  readonly fallback: "default" | "table"
  /** Set if the command must not run as it is. */
  readonly confined?: "highwater" | "client" | undefined
  /** What its actions read, and the labels that follow its copies. */
  readonly judged?: Judged | undefined
}

/** Each sampling answer differs, so an approval has to cover all of this server's answers. */
const coverOf = (
  { server, method }: Call,
  { by }: Matched,
  sends: Sends,
  to: string | undefined
): Cover | undefined => {
  if (method === SAMPLING) return { kind: "sampling", server }
  if (sends === "trusted") return { kind: "server", server, to }
  return by.follow === undefined || to === undefined ? undefined : { kind: "fetches", to }
}

const byRules = (scope: Scope, state: SessionState): Assessment => {
  const { policy, call, facts } = scope
  const matched = matchRules(scope)
  const { copies } = matched.by.copies ?? {}
  const moves = (copies === undefined ? [] : argumentTexts(call, [copies.from])).flatMap((from) =>
    argumentTexts(call, [copies?.to ?? ""]).map((path): Action => ({ kind: "copy", from, path }))
  )
  const onShare =
    policy.platform === "win32" &&
    argumentTexts(call, pathArguments(policy, call)).some(
      (path) => spellings(path, policy).some((each) => shareOf(each, "win32")) && facts.disk.symlinks?.[path] === null
    )
  const sends = onShare ? "public" : (matched.by.sends?.sends ?? "public")
  const destination = sends === "none" ? undefined : destinationOf(call)
  const followed = matched.by.follow?.follow
  const link = followed === undefined || destination === undefined ? undefined : followedUrl(call, followed)
  return {
    label: labelBy(matched),
    flows: [{ kind: "arguments", sends, destination, link, cover: coverOf(call, matched, sends, destination) }],
    state,
    matched,
    fallback: "default",
    judged: moves.length === 0 ? undefined : judgeActions(moves, scope)
  }
}

/** An opaque command either runs confined, or can send to anyone. */
const ofOpaque = (
  scope: Scope,
  state: SessionState,
  known: ReadonlyArray<Flow>,
  why: string
): Pick<Assessment, "flows" | "confined"> => {
  const { policy, call, facts } = scope
  const { confine = "raised" } = policy.settings
  const { sandbox = { by: "nobody", why: "nothing confines it here" } } = call
  const isWanted = confine === "always" || (confine === "raised" && policy.verdicts[rowOf(state)].public !== "allow")
  if (!isWanted || sandbox.by === "nobody") {
    const whyUnconfined = sandbox.by === "nobody" ? sandbox.why : "the policy does not confine it"
    return { flows: [...known, { kind: "unconfined", why, whyUnconfined, sends: "public" }] }
  }
  // In one sandbox with an opaque program, a known one cannot be given a host without giving it to both.
  const isShared = sandbox.by === "highwater" && sandbox.parts === undefined
  const flows = known.map((flow) =>
    isShared && flow.host !== undefined ? hostFlow(scope, "connect", flow.host) : flow
  )
  const cut = (facts.history?.cut ?? []).map((host) => hostFlow(scope, "connect", host))
  return { flows: [...flows, ...cut], confined: sandbox.by }
}

const byActions = (scope: Scope, actions: ReadonlyArray<Action>, current: SessionState): Assessment => {
  const judged = judgeActions(actions, scope)
  const { read, fetched, opaque, flows } = judged
  const own = Label.join(
    judged.causes.some(({ host }) => host === undefined) || fetched.class !== "public" ? read : Label.lowest,
    fetched
  )
  const ownSends = flows.map(({ sends }) => sends).reduce(stricterSends, opaque === undefined ? "none" : "public")
  const matched = matchRules(scope, { ...own, sends: ownSends })
  const label = labelBy(matched, own)
  // An opaque program may run what the same command fetches.
  const state = SessionState.raise(current, {
    class: label.class,
    untrusted: label.untrusted && (read.untrusted || opaque !== undefined || !fetched.untrusted)
  })
  const assessment = { label, flows, state, matched, judged, fallback: "table" } as const
  const sends = matched.by.sends?.sends
  if (sends !== undefined) return { ...assessment, flows: [{ kind: "arguments", sends }] }
  return opaque === undefined ? assessment : { ...assessment, ...ofOpaque(scope, state, flows, opaque) }
}

export const assess = (scope: Scope, state: SessionState): Assessment =>
  scope.call.actions === undefined ? byRules(scope, state) : byActions(scope, scope.call.actions, state)
