/** What a built-in tool's actions mean under a policy: what they read, and where they can send. */

import { Label } from "highwater/state"
import { dotenvKind, joinFileLabels, wasAfter } from "../classify/fileLabel.js"
import { guardedUnit } from "../classify/guarded.js"
import { ancestry, formsOf, isWithin, shareOf, tidy } from "../classify/path.js"
import { type Action, describeDestination, isContact } from "../model/Action.js"
import type { FileLabel } from "../model/Facts.js"
import type { Flow } from "../model/Flow.js"
import { isPlainDotenv, isProtectedFile, isSecretFile, labelOfFile } from "./lists.js"
import type { Scope } from "./Policy.js"
import { PRIVATE, reach, UNTRUSTED } from "./reach.js"
import { permitOf, reachOnWire } from "./requests.js"

export interface Judged {
  /** What the call reads on this machine. It is judged at the state that this gives. */
  read: Label
  /** What it brings in from elsewhere. */
  fetched: Label
  /** What its confined programs may bring in. Each other connection of theirs is decided at the state that this gives. */
  later: Label
  readonly flows: Array<Flow>
  /** The files or pages that give it a label above the lowest. */
  readonly causes: Array<{
    readonly label: Label
    readonly name: string
    readonly why?: string | undefined
    readonly host?: string | undefined
  }>
  /** The labels that follow its downloads and copies. */
  readonly labels: Map<string, FileLabel>
  /** The `.env` files whose real values it would show, though stand-ins would do. */
  readonly dotenvs: Array<string>
  opaque?: string
  forbidden?: string
}

const SECRET: Label = { class: "secret", untrusted: false }

const isNamedContact = (action: Action): boolean => isContact(action) && !action.isShared

const isRaised = (label: Label): boolean => label.class === "secret" || label.untrusted

export const judgeActions = (actions: ReadonlyArray<Action>, scope: Scope, isConfined = false): Judged => {
  const { facts, policy } = scope
  const judged: Judged = {
    read: PRIVATE,
    fetched: Label.lowest,
    later: Label.lowest,
    flows: [],
    causes: [],
    labels: new Map(),
    dotenvs: []
  }
  const forms = (path: string): ReadonlyArray<string> => formsOf(path, facts, policy) ?? [tidy(path)]
  /** The `.env` files that earlier steps of the same call fill from another. */
  const filled = new Set<string>()
  /** With what earlier steps put there. */
  const labelsOn = (form: string): Array<FileLabel> =>
    judged.labels.size === 0 ? [] : ancestry(form).flatMap((above) => judged.labels.get(above) ?? [])
  const labelOf = (path: string): Label =>
    forms(path)
      .flatMap((form) => [labelOfFile(form, scope), ...labelsOn(form), ...(filled.has(form) ? [SECRET] : [])])
      .reduce(Label.join)
  const isDotenv = (path: string): boolean =>
    forms(path).some((form) => isPlainDotenv(form, scope)) &&
    forms(path).every(
      (form) =>
        (isPlainDotenv(form, scope) || !isSecretFile(form, scope)) &&
        labelsOn(form).every((label) => label.class !== "secret")
    )
  const byName = { policy, facts: { ...facts, disk: { ...facts.disk, labels: undefined } } }
  /** The kind of `.env` file whose bytes this holds, if it holds no other secret. */
  const dotenvIn = (path: string): string | undefined => {
    const kinds = forms(path).flatMap((form) => {
      const isNamed = isPlainDotenv(form, byName)
      if (!isNamed && isSecretFile(form, byName)) return [undefined]
      const copied = [facts.disk.labels?.[form], ...labelsOn(form)].filter((label) => label?.class === "secret")
      return copied.length > 0 ? copied.map((label) => label?.was) : isNamed ? [dotenvKind(form)] : []
    })
    return kinds.every((kind) => kind === kinds[0]) ? kinds[0] : undefined
  }
  const findsStandIns = isConfined && !actions.some(({ kind }) => kind === "escape")
  const labelShown = (path: string, takesStandIns: boolean | undefined): Label =>
    findsStandIns && takesStandIns && isDotenv(path) ? { ...labelOf(path), class: PRIVATE.class } : labelOf(path)
  const read = (label: Label, name: string, why?: string): void => {
    judged.read = Label.join(judged.read, label)
    if (isRaised(label)) judged.causes.push({ label, name, why })
  }
  const write = (path: string): void => {
    const guarded = forms(path).findLast((form) => isProtectedFile(form, scope))
    if (guarded === undefined && !facts.disk.outside?.includes(path)) return
    const cover = { kind: "writes", to: guardedUnit(guarded ?? forms(path).at(-1) ?? path) } as const
    judged.flows.push({
      kind: "guarded-file",
      path: tidy(path),
      isOutside: guarded === undefined,
      sends: "public",
      cover
    })
  }
  /** The folders that hold a file which this call labels. */
  const holding = new Set<string>()
  const mark = (path: string, label: FileLabel): void => {
    for (const form of forms(path)) {
      judged.labels.set(form, joinFileLabels(label, judged.labels.get(form) ?? label))
      for (const above of ancestry(form)) holding.add(above)
    }
  }
  const follow = (path: string, label: FileLabel): void => (isRaised(label) ? mark(path, label) : undefined)
  const within = (folder: string): Array<string> => [
    ...(facts.disk.below?.[folder] ?? []),
    ...(holding.has(tidy(folder))
      ? [...judged.labels.keys()].filter((path) => path !== tidy(folder) && isWithin(path, tidy(folder)))
      : [])
  ]
  /** A folder that is too large to look through could hold anything. */
  const labelWithin = (folder: string, path: string): Label =>
    path === folder ? Label.join(labelOf(path), SECRET) : labelOf(path)
  const readBelow = (folder: string): void => {
    for (const path of within(folder))
      read(
        labelWithin(folder, path),
        path === folder ? `${tidy(path)}, which cannot all be looked through` : tidy(path)
      )
  }
  const show = ({ path, takesStandIns }: { path: string; takesStandIns?: boolean | undefined }): void => {
    const label = labelShown(path, takesStandIns)
    const isFilled = isPlainDotenv(tidy(path), byName) && !isDotenv(path) && label.class === "secret"
    read(label, tidy(path), isFilled ? "into which a secret was copied" : undefined)
    if (label.class === "secret" && isDotenv(path)) judged.dotenvs.push(tidy(path))
  }
  /** A copy under such a name is masked as the original is. Its label only tells later sandboxes where it lies. */
  const copiesDotenv = (to: string, { was, ...label }: FileLabel): boolean => {
    const isAlike = (form: string): boolean => isPlainDotenv(form, scope) && dotenvKind(form) === was
    if (label.class !== "secret" || !forms(to).every(isAlike)) return false
    for (const form of forms(to)) filled.add(form)
    mark(to, { ...label, class: PRIVATE.class })
    return true
  }

  for (const action of actions) {
    if (
      "path" in action &&
      shareOf(action.path, policy.platform) !== undefined &&
      facts.disk.symlinks?.[action.path] === null
    )
      judged.flows.push({ kind: "share", path: action.path, sends: "public" })
    switch (action.kind) {
      case "read":
        if (action.isGuess && findsStandIns) break
        show(action)
        if (action.below) readBelow(action.path)
        break
      case "search":
        show(action)
        if (action.below && !findsStandIns) readBelow(action.path)
        // Its output will not tell whose lines these are.
        else if (action.isUnnamed)
          for (const path of within(action.path)) if (labelOf(path).untrusted) read(UNTRUSTED, tidy(path))
        break
      case "credential":
        // A line that connects somewhere with a variable's value needs the real one.
        if (!findsStandIns || !(action.isIncidental || (action.variable && !actions.some(isNamedContact))))
          read(SECRET, action.what)
        break
      case "receive":
        read(UNTRUSTED, action.what)
        break
      case "copy": {
        const label = { ...labelShown(action.from, action.takesStandIns), was: wasAfter(dotenvIn(action.from), action) }
        if (!copiesDotenv(action.path, label)) {
          // Under an ordinary name, a credential would be out of the ready lists' sight, so that copy counts as a read.
          if (label.class === "secret" && labelOf(action.path).class !== "secret") read(SECRET, tidy(action.from))
          follow(action.path, label)
        }
        for (const path of within(action.from)) {
          const own = labelWithin(action.from, path)
          // What a search found among stand-ins holds no credential.
          const kept = action.isFiltered && judged.read.class !== "secret" ? { ...own, class: PRIVATE.class } : own
          const isWhole = action.isFiltered || path === action.from
          const target = action.path + (isWhole ? "" : path.slice(tidy(action.from).length))
          const copied = { ...kept, was: isWhole ? undefined : dotenvIn(path) }
          if (!copiesDotenv(target, copied)) follow(target, copied)
        }
        write(action.path)
        break
      }
      case "download":
        if (!policy.trustedRepositories(action.repository ?? "")) follow(action.path, UNTRUSTED)
        write(action.path)
        break
      case "write":
        if (action.makes !== "folder" && (!action.isShared || isConfined)) write(action.path)
        break
      case "fetch":
      case "send":
      case "connect":
      case "request":
      case "lend": {
        if (action.isShared && !isConfined) break
        const [flows, label] = isContact(action) ? reach(scope, action.kind, action.to) : reachOnWire(scope, action)
        const [host, url] = isContact(action)
          ? [describeDestination(action.to), "url" in action.to && action.to.url]
          : [action.host]
        judged.flows.push(...flows.map((flow) => ({ ...flow, host: action.isShared ? permitOf(action) : undefined })))
        if (action.isShared) judged.later = Label.join(judged.later, label)
        else judged.fetched = Label.join(judged.fetched, label)
        if (isRaised(label)) judged.causes.push({ label, name: url || host, host })
        break
      }
      case "escape":
        if (!policy.trustedPrograms.includes(action.program))
          judged.flows.push({ kind: "escape", program: action.program, sends: "public" })
        break
      case "opaque":
        judged.opaque ??= action.why
        break
      case "forbidden":
        judged.forbidden ??= action.why
        break
      default:
    }
  }
  return judged
}
