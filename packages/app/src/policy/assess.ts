/** A server's call and a built-in one both become a label and flows here. Nothing later asks which kind it was. */

import { Label, SessionState } from "highwater/state"
import { destinationsOf, givenDestinations } from "../classify/destination.js"
import { shareOf, spellings } from "../classify/path.js"
import type { Action } from "../model/Action.js"
import { argumentTexts } from "../model/argumentValues.js"
import type { Call } from "../model/Call.js"
import { type Cover, urlCover } from "../model/Cover.js"
import type { Flow } from "../model/Flow.js"
import type { Sends } from "../model/Record.js"
import { SAMPLING } from "../model/recordedCall.js"
import { type Judged, judgeActions } from "./judgeActions.js"
import { followedUrl } from "./links.js"
import { BY_KIND } from "./matchers.js"
import {
  holdsForAllRecipients,
  labelBy,
  type Matched,
  matchRules,
  pathArguments,
  readsPlaces,
  rulesAbout
} from "./matchRules.js"
import { rowOf, type Scope } from "./Policy.js"
import { withoutLentKeys } from "./requests.js"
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
  sends: Sends,
  to: string | undefined,
  url: string | undefined
): Cover | undefined => {
  if (method === SAMPLING) return { kind: "sampling", server }
  if (sends === "trusted") return { kind: "server", server, to }
  return to === undefined || url === undefined ? undefined : urlCover(to, url)
}

/** The arguments by which some rule tells where this call sends. */
const destinationArguments = ({ policy, call }: Scope): Array<string> =>
  rulesAbout(policy, call)
    .flatMap(({ sends, all }) => (sends === undefined ? [] : all.filter(readsPlaces)))
    .flatMap(({ args }) => args)

const isToTrustedHosts = (scope: Scope): boolean =>
  givenDestinations(scope.call).every((text) => BY_KIND["trusted-host"](text, scope)?.every(Boolean))

/** A rule that has not looked at some of those whom the call reaches cannot vouch for them. */
const sendsBy = (scope: Scope, { by: { sends: rule } }: Matched): Sends => {
  if (rule?.sends === undefined || !holdsForAllRecipients(rule, scope)) return "public"
  if (!scope.call.destinations?.length || rule.all.some(readsPlaces)) return rule.sends
  return stricterSends(rule.sends, isToTrustedHosts(scope) ? "trusted" : "public")
}

/** Each costs a look through the rules. Past this many, all count as the least trusted does. */
const MOST_TOLD_APART = 32

const byRules = (scope: Scope, state: SessionState): Assessment => {
  const { policy, call, facts } = scope
  const matched = matchRules(scope, state)
  const { copies } = matched.by.copies ?? {}
  const moves = (copies === undefined ? [] : argumentTexts(call, [copies.from])).flatMap((from) =>
    argumentTexts(call, [copies?.to ?? ""]).map((path): Action => ({ kind: "copy", from, path }))
  )
  const onShare =
    policy.platform === "win32" &&
    argumentTexts(call, pathArguments(policy, call)).some(
      (path) => spellings(path, policy).some((each) => shareOf(each, "win32")) && facts.disk.symlinks?.[path] === null
    )
  const sends = onShare ? "public" : sendsBy(scope, matched)
  const destinations = sends === "none" ? undefined : destinationsOf(call, destinationArguments(scope))
  const count = destinations?.length ?? 0
  const isMixed = sends === "public" && !onShare && count > 1 && count <= MOST_TOLD_APART
  const followed = matched.by.follow?.follow
  const url = followed === undefined || count !== 1 ? undefined : followedUrl(call, followed)
  return {
    label: labelBy(matched),
    flows: (destinations ?? [undefined]).map((destination) => {
      // In a mail to a colleague and a stranger, only the stranger is asked about.
      const one = { ...scope, only: destination }
      const own = isMixed ? stricterSends("trusted", sendsBy(one, matchRules(one, state))) : sends
      const cover = coverOf(call, own, destination, url)
      return { kind: "arguments", sends: own, destination, url, isLink: url !== undefined && own === "public", cover }
    }),
    state,
    matched,
    fallback: "default",
    judged: moves.length === 0 ? undefined : judgeActions(moves, scope)
  }
}

/** Neither a yes for a repository nor the policy's trust in it covers a workflow, which can send anywhere. */
const workflowFlows = (actions: ReadonlyArray<Action>, flows: ReadonlyArray<Flow>): Array<Flow> =>
  flows
    .filter(({ kind }) => kind === "send")
    .flatMap(({ destination }) =>
      actions
        .filter((action) => action.kind === "workflow")
        .map(({ name, version }): Flow => {
          const cover: Cover | undefined = version === undefined ? undefined : { kind: "workflow", to: name, version }
          return { kind: "workflow", name, sends: "public", destination, cover }
        })
    )

const assessActions = (scope: Scope, actions: ReadonlyArray<Action>, current: SessionState, isConfined: boolean) => {
  const judged = judgeActions(actions, scope, isConfined)
  const { read, fetched, opaque } = judged
  const flows = [...judged.flows, ...workflowFlows(actions, judged.flows)]
  const own = Label.join(
    judged.causes.some(({ host }) => host === undefined) || fetched.class !== "public" ? read : Label.lowest,
    fetched
  )
  const ownSends = flows.map(({ sends }) => sends).reduce(stricterSends, opaque === undefined ? "none" : "public")
  const matchAt = (at: SessionState): Matched => matchRules(scope, at, { ...own, sends: ownSends })
  const first = matchAt(current)
  const label = labelBy(first, own)
  // An opaque program may run what the same command fetches.
  const state = SessionState.raise(current, {
    class: label.class,
    untrusted: label.untrusted && (read.untrusted || opaque !== undefined || !fetched.untrusted)
  })
  const matched = SessionState.equals(state, current) ? first : matchAt(state)
  return { label: Label.join(label, judged.later), flows, state, matched, judged, fallback: "table" } as const
}

/** Every command is confined. Where it cannot be, an opaque one can send to anyone. */
const byActions = (scope: Scope, actions: ReadonlyArray<Action>, current: SessionState): Assessment => {
  const { policy, call, facts } = scope
  const { sandbox = { by: "nobody", why: "nothing confines it here" } } = call
  const mayConfine = policy.settings.confine !== "never"
  if (mayConfine && sandbox.by === "highwater" && !sandbox.isSpared) {
    const again = (facts.history?.cut ?? []).map((action) => ({ ...action, isShared: true }))
    const inside = assessActions(scope, [...withoutLentKeys(policy, actions), ...again], current, true)
    const sends = inside.matched.by.sends?.sends
    // A rule that vouches for where a command sends lets it run as it is.
    if (sends === undefined) return { ...inside, confined: "highwater" }
    if (sends === "public")
      return { ...inside, confined: "highwater", flows: [...inside.flows, { kind: "arguments", sends }] }
  }
  const asItIs = assessActions(scope, actions, current, false)
  const [sends, why] = [asItIs.matched.by.sends?.sends, asItIs.judged.opaque]
  if (sends !== undefined) return { ...asItIs, flows: [{ kind: "arguments", sends }] }
  if (why === undefined) return asItIs
  if (mayConfine && sandbox.by === "client") return { ...asItIs, confined: "client" }
  const whyUnconfined = sandbox.by === "nobody" ? sandbox.why : "the policy does not confine it"
  const isByChoice = actions.some((action) => action.kind === "opaque" && action.cause === "requested")
  // With the cover only in this state, the yes ends at a stranger's text or a secret.
  const cover: Cover | undefined = isByChoice || rowOf(asItIs.state) !== "private" ? undefined : { kind: "unconfined" }
  return { ...asItIs, flows: [...asItIs.flows, { kind: "unconfined", why, whyUnconfined, sends: "public", cover }] }
}

export const assess = (scope: Scope, state: SessionState): Assessment =>
  scope.call.actions === undefined ? byRules(scope, state) : byActions(scope, scope.call.actions, state)
