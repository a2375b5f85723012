import { stat } from "node:fs/promises"
import * as Effect from "effect/Effect"
import { ancestry, isWithin } from "../../classify/path.js"

const isBarred = (folder: string): Promise<boolean> =>
  stat(folder).then(
    ({ uid, gid, mode }) => uid !== 0 && (mode & (gid === process.getgid?.() ? 0o010 : 0o001)) === 0,
    () => false
  )

/**
 * Other users' private folders above these paths. root finds what they hold, and bubblewrap, which lacks that power, would
 * fail to mount over it. So they are hidden whole, unless the work is in one.
 */
export const barredAbove = (
  paths: ReadonlyArray<string>,
  writable: ReadonlyArray<string>
): Effect.Effect<Array<string>> =>
  Effect.promise(async () => {
    const above = [...new Set(process.getuid?.() === 0 ? paths.flatMap((path) => ancestry(path).slice(1)) : [])]
    const barred = await Promise.all(above.map(isBarred))
    return above.filter((folder, at) => barred[at] && !writable.some((place) => isWithin(place, folder)))
  })
