/** Makes the mount points and links that a private folder needs. Commands write there, so no link in it is ever followed. */

import { constants } from "node:fs"
import { lstat, lutimes, mkdir, open, readlink, rename, symlink, unlink, writeFile } from "node:fs/promises"
import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import { asError, causeText } from "../../model/causes.js"

export interface MountPoint {
  /** The private folder, and the names that lead from it to the entry. */
  readonly root: string
  readonly names: ReadonlyArray<string>
  readonly kind: "folder" | "file" | { readonly target: string }
}

export class MountPointError extends Data.TaggedError("MountPointError")<{
  readonly point: MountPoint
  readonly cause: Error
}> {
  override get message(): string {
    const { root, names } = this.point
    return `${names.join("/")} could not be prepared in the sandboxes' own folder ${root} (${causeText(this.cause)}). Remove that folder to start afresh.`
  }
}

const ignoring =
  (code: string) =>
  (error: NodeJS.ErrnoException): void => {
    if (error.code !== code) throw error
  }

/** What we make has the time 0, which tells it from what a command wrote. What a command left in the way is kept beside it. */
const put = async (path: string, kind: MountPoint["kind"], mode: number): Promise<void> => {
  const found = await lstat(path).catch(ignoring("ENOENT"))
  if (found) {
    const fits =
      typeof kind === "object"
        ? found.isSymbolicLink() && (await readlink(path)) === kind.target
        : kind === "folder"
          ? found.isDirectory()
          : found.isFile()
    if (fits) return
    const isOurs = found.mtimeMs === 0 && !found.isDirectory()
    await (isOurs ? unlink(path) : rename(path, `${path}.set-aside-${Date.now()}`)).catch(ignoring("ENOENT"))
  }
  const made =
    typeof kind === "object"
      ? symlink(kind.target, path)
      : kind === "folder"
        ? mkdir(path, mode)
        : writeFile(path, "", { flag: "wx", mode: mode & 0o600 })
  // Another command's sandbox may be making the same.
  await made.then(() => lutimes(path, 0, 0), ignoring("EEXIST"))
}

/** Each step starts at an open folder, so a job that swaps a folder for a link meanwhile leads it nowhere. */
const make = async (
  folder: string,
  [name, ...rest]: MountPoint["names"],
  kind: MountPoint["kind"],
  isTop = false
): Promise<void> => {
  const handle = await open(folder, constants.O_DIRECTORY | constants.O_NOFOLLOW)
  try {
    const path = `/proc/self/fd/${handle.fd}/${name}`
    // A mount point outlasts its mount. Where the person has a file of that name, a later script must not find an empty one.
    const isClosed = rest.length === 0 && isTop && !name?.startsWith(".")
    await put(path, rest.length === 0 ? kind : "folder", isClosed ? 0 : 0o700)
    if (rest.length > 0) await make(path, rest, kind)
  } finally {
    await handle.close()
  }
}

export const makeMountPoints = (points: ReadonlyArray<MountPoint>): Effect.Effect<void, MountPointError> =>
  Effect.forEach(
    points,
    (point) =>
      Effect.tryPromise({
        try: () => make(point.root, point.names, point.kind, true),
        catch: (cause) => new MountPointError({ point, cause: asError(cause) })
      }),
    { discard: true }
  )
