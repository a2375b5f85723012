/** What a command has written in some folders. It may still swap a file for a link or a pipe, so none is followed or waited for. */

import { constants } from "node:fs"
import { lstat, open, readdir } from "node:fs/promises"
import * as Path from "node:path"
import * as Effect from "effect/Effect"

export interface WrittenFile {
  readonly path: string
  readonly size: number
}

const writtenIn = async (folder: string, since: number): Promise<Array<WrittenFile>> => {
  const entries = await readdir(folder, { withFileTypes: true }).catch(() => [])
  const paths = entries.filter((entry) => entry.isFile()).map(({ name }) => Path.join(folder, name))
  const found = await Promise.all(
    paths.map((path) =>
      lstat(path).then(
        ({ ctimeMs, size }) => (ctimeMs >= since ? [{ path, size }] : []),
        () => []
      )
    )
  )
  return found.flat()
}

export const filesWrittenIn = (folders: ReadonlyArray<string>, since: number): Effect.Effect<Array<WrittenFile>> =>
  Effect.map(
    Effect.forEach(folders, (folder) => Effect.promise(() => writtenIn(folder, since)), { concurrency: 8 }),
    (found) => found.flat()
  )

const startOf = async ({ path, size }: WrittenFile): Promise<Buffer> => {
  const file = await open(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK)
  const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(size), 0, size, 0).finally(() => file.close())
  return buffer.subarray(0, bytesRead)
}

/** Empty if the file has gone. */
export const contentOf = (file: WrittenFile): Effect.Effect<Buffer> =>
  Effect.promise(() => startOf(file).catch(() => Buffer.alloc(0)))
