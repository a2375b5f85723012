/** What init would do to one config file. */

import * as Either from "effect/Either"
import { SessionId } from "highwater/state"
import { shellWord } from "../model/printable.js"
import { applyAll, ConfigError, type ConfigText, type Edit } from "./ConfigText.js"
import { argvOf, entriesIn, flagValues, type ServerEntry, wrappingOf } from "./entries.js"
import { type Ready, readyForCommand, readyForUrl } from "./packages.js"
import type { PolicyDraft } from "./PolicyDraft.js"
import { type Launcher, unwrap, urlOf, wrap } from "./wrapping.js"

export interface Outcome {
  readonly server: string
  readonly action: "wrap" | "unwrap" | "keep" | "leave"
  /** The ready policy, or why the server is left. */
  readonly detail?: string | undefined
  /** The command or URL, before and after. */
  readonly change?: readonly [string, string]
}

export interface FilePlan {
  readonly before: ConfigText
  readonly after: ConfigText
  readonly client: SessionId
  readonly outcomes: ReadonlyArray<Outcome>
}

type Decide = (entry: ServerEntry) => { readonly outcome: Outcome; readonly edits?: ReadonlyArray<Edit> } | undefined

const readyOf = (argv: ReadonlyArray<string>, url: string | undefined): Ready | undefined =>
  argv.length > 0 ? readyForCommand(argv) : readyForUrl(url ?? "")

const shown = (entry: ServerEntry | undefined): string =>
  (entry && (argvOf(entry).map(shellWord).join(" ") || urlOf(entry))) ?? ""

const planFile = (before: ConfigText, client: SessionId, decide: Decide): Either.Either<FilePlan, ConfigError> =>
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
      return [{ ...decision.outcome, change: [shown(entries[index]), shown(edited[index])] }]
    })
    return { before, after, client, outcomes }
  })

/** Call it for every file before any is planned, so that no new wrapper takes a name that is in use. */
export const keepNames = (config: ConfigText, draft: PolicyDraft): void => {
  for (const entry of Either.getOrElse(entriesIn(config), () => [])) {
    const wrapping = wrappingOf(entry)
    const [name] = wrapping === undefined ? [] : flagValues(wrapping, "--name")
    if (wrapping !== undefined && name !== undefined)
      draft.keep(name, readyOf(wrapping.inner, flagValues(wrapping, "--url")[0]))
  }
}

export const planWrap = (
  config: ConfigText,
  client: SessionId,
  launcher: Launcher,
  draft: PolicyDraft
): Either.Either<FilePlan, ConfigError> =>
  planFile(config, client, (entry) => {
    const server = entry.name
    if (wrappingOf(entry) !== undefined) return { outcome: { server, action: "keep" } }
    // Tried first, so that a server which is left claims no name.
    const trial = wrap(entry, server, client, launcher)
    if (Either.isLeft(trial)) return { outcome: { server, action: "leave", detail: trial.left } }
    const ready = readyOf(argvOf(entry), urlOf(entry))
    return {
      outcome: { server, action: "wrap", detail: ready },
      edits: Either.getOrUndefined(wrap(entry, draft.claim(server, ready), client, launcher))
    }
  })

export const planUnwrap = (config: ConfigText, client: SessionId): Either.Either<FilePlan, ConfigError> =>
  planFile(config, client, (entry) => {
    const wrapping = wrappingOf(entry)
    return (
      wrapping &&
      Either.match(unwrap(entry, wrapping, client), {
        onLeft: (detail) => ({ outcome: { server: entry.name, action: "leave", detail } }),
        onRight: (edits) => ({ outcome: { server: entry.name, action: "unwrap" }, edits })
      })
    )
  })
