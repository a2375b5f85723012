/** What a conversation's sandboxes may read, and which of a command's reads go beyond that. */

import * as Path from "node:path"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import type { Places } from "../../classify/guarded.js"
import { ancestry, expandHome, isWithin } from "../../classify/path.js"
import { hookSettingsOn } from "../../clients/index.js"
import { checkoutAt, personalConfig } from "../../git/checkouts.js"
import { lookAround } from "../../host/consult.js"
import { CurrentMachine } from "../../host/CurrentMachine.js"
import { remember } from "../../host/watch/Workspace.js"
import { type Action, isChange } from "../../model/Action.js"
import { readBy } from "../../sandbox/grants.js"
import { unseenAmong } from "../../sandbox/view.js"
import { type AllowList, allowListOf, mayBePlanted } from "../../workspace/allowList.js"
import type { Context, Staging } from "../Context.js"

type Conversation = Pick<Context, "gate" | "session">

/** The person's settings that name a file or a folder which git reads, and which holds no credential. */
const GIT_FILES =
  /^(core\.(excludesfile|attributesfile|hookspath)|init\.templatedir|commit\.template|blame\.ignorerevsfile|mailmap\.file|gpg\.ssh\.allowedsignersfile|http\.(.*\.)?sslca(info|path))$/

export const allowListFor = ({ gate, session }: Conversation, places: Places): Staging<AllowList> =>
  Effect.gen(function* () {
    const [fs, machine, { policy }] = [yield* FileSystem.FileSystem, yield* CurrentMachine, yield* gate.policy]
    const { directory = machine.cwd, folders = [], project } = (yield* gate.confinement.openingOf(session)) ?? {}
    // An include may depend on the repository. Outside one, git still has the person's config.
    const personal = yield* Effect.forEach(places.projects, (root) =>
      Effect.flatMap(checkoutAt(fs, root), (checkout) =>
        personalConfig(fs, checkout ?? { root, own: root, common: root, settings: [] })
      )
    )
    // Only the config of the repository that the conversation began in has been guarded all along.
    const first = yield* checkoutAt(fs, directory)
    const isPersons =
      first !== undefined &&
      first.common === project &&
      !(yield* gate.confinement.isStrangers(Path.join(first.common, "config")))
    const configs = [...personal, ...(isPersons ? [(yield* personalConfig(fs, first)).local ?? []].flat() : [])]
    const given = {
      readable: policy.readable,
      places: [directory, ...folders, ...policy.writable],
      clientFolders: hookSettingsOn(machine, session).map(({ folder }) => folder),
      gitConfigs: configs.flatMap(({ files }) => files),
      gitFiles: configs
        .flatMap(({ settings }) => settings)
        .flatMap(([key, value]) => (GIT_FILES.test(key) ? expandHome(value, machine.userHome) : []))
        .filter((path) => Path.isAbsolute(path))
    }
    const paths = Object.entries(machine.environment).filter(
      ([name, value]) => value?.includes("/") && !/^(_|(OLD)?PWD)$/.test(name)
    )
    return yield* remember(
      ["allow-list", JSON.stringify([places, given, paths, machine.userHome, machine.node, machine.packageRoot])],
      lookAround((around) => allowListOf(places, given, around))
    )
  })

/** The actions that read what a sandbox with these places would not find. */
export const unseenReads = (
  conversation: Conversation,
  places: Places,
  actions: ReadonlyArray<Action>
): Staging<Array<Action>> =>
  Effect.flatMap(allowListFor(conversation, places), (allowed) =>
    lookAround(({ disk }) => actions.filter((action) => unseenAmong(readBy(action), places, allowed, disk).length > 0))
  )

/**
 * The reads that have to be judged before a program gets them: those that its line's record lacks, and those that pass a link
 * which the line itself may have aimed since.
 */
export const unjudgedReads = (
  context: Context,
  places: Places,
  actions: ReadonlyArray<Action>
): Staging<Array<Action>> =>
  Effect.flatMap(allowListFor(context, places), (allowed) =>
    lookAround(({ disk }) => {
      const recorded = new Set((context.order?.call.actions ?? []).flatMap(readBy))
      return actions.flatMap((action): Array<Action> => {
        if (action.kind !== "read" && action.kind !== "search" && action.kind !== "list") return []
        return unseenAmong([action.path], places, allowed, disk)
          .filter((route) => !recorded.has(action.path) || mayBePlanted(route, places))
          .map(({ real }) => ({ ...action, path: real, ...(action.kind !== "list" && { takesStandIns: true }) }))
      })
    })
  )

/** The nearest folders that exist above what a line makes and also names, as in `mkdir ../new && cd ../new`. */
export const foldersAroundNew = (actions: ReadonlyArray<Action>): Staging<Array<string>> =>
  lookAround(({ disk }) => {
    const named = actions.flatMap(readBy).map((path) => Path.resolve(path))
    return actions
      .filter(isChange)
      .map(({ path }) => Path.resolve(path))
      .filter(
        (made) =>
          !disk.exists(made) &&
          named.some((path) => isWithin(path, made) || (isWithin(made, path) && !disk.exists(path)))
      )
      .flatMap((made) => ancestry(made).filter(disk.isDirectory).slice(0, 1))
  })
