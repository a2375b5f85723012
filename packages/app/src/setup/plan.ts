/** What init would do to one config file. */

import * as Either from "effect/Either"
import { SessionId } from "highwater/state"
import { commandWords } from "../classify/commandWords.js"
import { shellWord } from "../model/printable.js"
import type { Ready } from "../policy/ready.js"
import { carriedIn } from "./carried.js"
import { applyAll, ConfigError, type ConfigText, type Edit } from "./ConfigText.js"
import { argvOf, entriesIn, flagOf, flagValues, type ServerEntry, wrappingOf } from "./entries.js"
import { readyForCommand, readyForUrl } from "./packages.js"
import type { PolicyDraft } from "./PolicyDraft.js"
import {
  comingFaultIn,
  type Exists,
  faultIn,
  type Launcher,
  repair,
  strayClient,
  unwrap,
  urlOf,
  wrap
} from "./wrapping.js"

export interface Outcome {
  readonly server: string
  readonly action: "wrap" | "unwrap" | "keep" | "repair" | "leave"
  /** The ready policy, or why the server is left. */
  readonly detail?: string | undefined
  /** The command or URL, before and after. */
  readonly change?: readonly [string, string]
  /** The name to sign in under, for a remote server that has no credential of its own. */
  readonly remote?: string | undefined
  /** The client whose session a repaired wrapper followed before. */
  readonly movedFrom?: SessionId | undefined
}

export interface FilePlan {
  readonly before: ConfigText
  readonly after: ConfigText
  readonly client: SessionId
  readonly outcomes: ReadonlyArray<Outcome>
}

type Decide = (entry: ServerEntry) => { readonly outcome: Outcome; readonly edits?: ReadonlyArray<Edit> } | undefined

const wordsOf = ([first = "", ...rest]: ReadonlyArray<string>, exists: Exists): Array<string> => [
  ...(commandWords(first, exists) ?? [first]),
  ...rest
]

const readyOf = (argv: ReadonlyArray<string>, url: string | undefined, exists: Exists): Ready | undefined =>
  argv.length > 0 ? readyForCommand(wordsOf(argv, exists)) : readyForUrl(url ?? "")

const shownUrl = (url: string): string =>
  url.replace(
    /^(\w+:\/\/)?(?:[^/]*@)?([^/?#]*)(\/(?:mcp|sse)\/?$)?(.*)/s,
    (_, scheme = "", host, path = "", rest) => `${scheme}${host}${path}${rest && "/…"}`
  )

/** Any argument may be a password, so only the program and a launcher's package are shown. */
const shownCommand = (argv: ReadonlyArray<string>, exists: Exists): string => {
  const [program = "", ...args] = wordsOf(argv, exists)
  const first = /(npx|bunx|uvx)(\.cmd)?$/.test(program) ? args.findIndex((word) => !/^(-y|--yes)$/.test(word)) : -1
  const count = /^@?[a-z][\w./-]*(@[\w.-]+)?$/.test(args[first] ?? "") ? first + 1 : 0
  return [
    ...[program.replace(/=.*/s, "=…"), ...args.slice(0, count)].map(shellWord),
    ...(args.length > count ? ["…"] : [])
  ].join(" ")
}

const shown = (entry: ServerEntry | undefined, exists: Exists): string => {
  if (entry === undefined) return ""
  const wrapping = wrappingOf(entry)
  if (wrapping === undefined)
    return entry.fields.command === undefined ? shownUrl(urlOf(entry) ?? "") : shownCommand(argvOf(entry), exists)
  const own = ["--name", "--client", "--entry"].flatMap((flag) =>
    flagValues(wrapping, flag).flatMap((value) => [flag, shellWord(value)])
  )
  const helper = carriedIn(entry)?.headersHelper
  return [
    "highwater run",
    ...own,
    ...(wrapping.inner.length === 0
      ? ["--url", shownUrl(flagOf(entry, "--url") ?? "")]
      : ["--", shownCommand(wrapping.inner, exists)]),
    ...(helper === undefined ? [] : [`(runs its headersHelper: ${shownCommand(helper.trim().split(/\s+/), exists)})`])
  ].join(" ")
}

const planFile = (
  before: ConfigText,
  client: SessionId,
  exists: Exists,
  decide: Decide
): Either.Either<FilePlan, ConfigError> =>
  Either.gen(function* () {
    const entries = yield* entriesIn(before)
    const decisions = entries.map(decide)
    const after = yield* applyAll(
      before,
      decisions.flatMap((decision) => decision?.edits ?? [])
    )
    const edited = yield* entriesIn(after)
    const outcomes = decisions.flatMap((decision, index): Array<Outcome> => {
      if (decision?.edits === undefined) return decision === undefined ? [] : [decision.outcome]
      return [{ ...decision.outcome, change: [shown(entries[index], exists), shown(edited[index], exists)] }]
    })
    return { before, after, client, outcomes }
  })

/** Call it for every file before any is planned, so that no new wrapper takes a name that is in use. */
export const keepNames = (config: ConfigText, draft: PolicyDraft, exists: Exists): void => {
  for (const entry of Either.getOrElse(entriesIn(config), () => [])) {
    const wrapping = wrappingOf(entry)
    const [name] = wrapping === undefined ? [] : flagValues(wrapping, "--name")
    if (wrapping !== undefined && name !== undefined)
      draft.keep(name, readyOf(wrapping.inner, flagValues(wrapping, "--url")[0], exists))
  }
}

export const planWrap = (
  config: ConfigText,
  client: SessionId,
  launcher: Launcher,
  draft: PolicyDraft,
  exists: Exists
): Either.Either<FilePlan, ConfigError> =>
  planFile(config, client, exists, (entry) => {
    const server = entry.name
    if (wrappingOf(entry) !== undefined) {
      const detail =
        faultIn(entry, client, exists) ?? (argvOf(entry)[0] === launcher.command[0] ? undefined : comingFaultIn(entry))
      return detail === undefined
        ? { outcome: { server, action: "keep" } }
        : {
            outcome: { server, action: "repair", detail, movedFrom: strayClient(entry, client) },
            edits: repair(entry, client, launcher)
          }
    }
    // Tried first, so that a server which is left claims no name.
    const trial = wrap(entry, server, client, launcher, exists)
    if (Either.isLeft(trial)) return { outcome: { server, action: "leave", detail: trial.left } }
    const ready = readyOf(argvOf(entry), urlOf(entry), exists)
    const name = draft.claim(server, ready)
    const maySignIn =
      entry.fields.command === undefined && !/"authorization"|bearer_token/i.test(JSON.stringify(entry.fields))
    return {
      outcome: { server, action: "wrap", detail: ready, remote: maySignIn ? name : undefined },
      edits: Either.getOrUndefined(wrap(entry, name, client, launcher, exists))
    }
  })

export const planUnwrap = (
  config: ConfigText,
  client: SessionId,
  exists: Exists
): Either.Either<FilePlan, ConfigError> =>
  planFile(config, client, exists, (entry) => {
    const wrapping = wrappingOf(entry)
    return (
      wrapping &&
      Either.match(unwrap(entry, wrapping, client), {
        onLeft: (detail) => ({ outcome: { server: entry.name, action: "leave", detail } }),
        onRight: (edits) => ({ outcome: { server: entry.name, action: "unwrap" }, edits })
      })
    )
  })
