/** A build may put a stand-in into its output, where no real value comes back. Each command that does so is told. */

import * as Path from "node:path"
import * as Effect from "effect/Effect"
import { isCredential } from "../../classify/files.js"
import { holdsStandIn, STAND_IN, standInsIn } from "../../classify/secrets/index.js"
import { Workspace } from "../../host/watch/Workspace.js"
import { isOpaque } from "../../model/Action.js"
import { contentOf, filesWrittenIn, type WrittenFile } from "../../sandbox/bubblewrap/writtenFiles.js"
import { SECRETS_WANTED } from "../../shell/variables.js"
import { type Context, deskOf, type Staging } from "../Context.js"
import type { Job } from "../Job.js"
import { isNews, listed } from "./standInNotices.js"

/** What is read of one command's files, the smallest first. */
const [MOST_FILES, MOST_BYTES] = [5000, 128 * 1024 * 1024]

const withinLimits = (files: ReadonlyArray<WrittenFile>): Array<WrittenFile> => {
  let bytes = 0
  return files
    .toSorted((a, b) => a.size - b.size)
    .filter(({ size }, at) => at < MOST_FILES && (bytes += size) <= MOST_BYTES)
}

const holdsOne = (content: Buffer): boolean => holdsStandIn(content) && standInsIn(content).length > 0

export const sayStrayStandIns = ({ gate, settings, session, order }: Context, job: Job): Staging<Array<string>> =>
  Effect.gen(function* () {
    const { cwd, variables } = job.command
    const hadAny = job.mounted.masks.length > 0 || Object.values(variables).some((value) => value.includes(STAND_IN))
    if (job.isPart || !hadAny || !order?.call.actions?.some(isOpaque)) return []
    const since = Date.parse(order.record.ts)
    const places = job.watched?.scene.places ?? (yield* gate.confinement.placesFor(session, cwd, []))
    // The survey finds the folders that are new.
    yield* gate.confinement.survey(places, {
      named: [],
      own: yield* gate.confinement.resolve([settings.home, settings.blobs])
    })
    const folders = yield* (yield* Workspace).changedFolders(places.projects, since)
    const files = (yield* filesWrittenIn(folders, since)).filter(({ path }) => !isCredential(path))
    const read = withinLimits(files)
    const holding = yield* Effect.filter(read, (file) => Effect.map(contentOf(file), holdsOne), { concurrency: 8 })
    const step = `Put ${SECRETS_WANTED} before the command if its output needs the real values, which counts as reading them.`
    if (holding.length > 0) {
      const names = holding.map(({ path }) => Path.relative(cwd, path)).sort()
      return [`the command wrote a stand-in, and not the real secret, into ${listed(names)}. ${step}`]
    }
    return read.length < files.length && (yield* isNews(deskOf({ settings, session }), "too much"))
      ? [`the command found stand-ins for secrets, and wrote too much to look through for them. ${step}`]
      : []
  })
