/** A view as bubblewrap's mounts. */

import * as Path from "node:path"
import { ancestry } from "../../classify/path.js"
import type { Mounting } from "../Launch.js"
import type { View } from "../Sandbox.js"

interface Replacement {
  readonly from: string
  readonly isWritable?: boolean | undefined
  /** Set if its place is made where there is none. Otherwise it covers what is there. */
  readonly isOwn?: boolean
}

type Mount = "write" | "read" | "hide" | Replacement

/** Daemons listen here: Docker, systemd, D-Bus and the name resolvers. */
export const DAEMONS = ["/run", "/var/run", "/var/snap", "/nix/var/nix/daemon-socket"]
/** Some systems keep their programs among the daemons. */
const AMONG_DAEMONS = ["/run/current-system", "/run/opengl-driver"]

export interface Extras {
  readonly runtime: string | undefined
  /** Files of ours to put in the place of others: stand-ins and sockets. */
  readonly replaced: ReadonlyArray<Replacement & { readonly path: string }>
  /** Folders of the sandboxes' own to put in the place of the person's. */
  readonly own: ReadonlyArray<{ readonly path: string; readonly from: string }>
  /** Where a path really is, if it exists. */
  readonly find: (path: string) => string | undefined
}

const mounting = (path: string, mount: Mount, isClosed = false): Mounting => {
  if (mount === "hide") return { words: [...(isClosed ? ["--perms", "0000"] : []), "--tmpfs", path], covers: path }
  if (typeof mount === "string") return { words: [mount === "write" ? "--bind-try" : "--ro-bind-try", path, path] }
  return { words: [mount.isWritable ? "--bind" : "--ro-bind", mount.from, path], ...(!mount.isOwn && { covers: path }) }
}

export const mountsFor = (view: View, { runtime, replaced, own, find }: Extras): Array<Mounting> => {
  const mounts = new Map<string, Mount>()
  const real = (paths: ReadonlyArray<string | undefined>): Array<string> =>
    paths
      .flatMap((path) => (path !== undefined && Path.isAbsolute(path) ? (find(path) ?? []) : []))
      .filter((path) => path !== "/")
  const set = (paths: ReadonlyArray<string | undefined>, mount: Mount): void => {
    for (const path of real(paths)) mounts.set(path, mount)
  }
  const above = (path: string): Mount => {
    const parent = Path.dirname(path)
    return parent === path ? "read" : (mounts.get(parent) ?? above(parent))
  }
  set(view.writable, "write")
  set(view.readOnly, "read")
  // These come last, since a link with a protected name can make any folder one of the read-only.
  set([...DAEMONS, runtime, ...view.hidden], "hide")
  const [hidden, closed] = [real(view.hidden), real(view.closed)]
  const shallowFirst = (): Array<[string, Mount]> => [...mounts].sort(([a], [b]) => a.length - b.length)
  // A mount that changes nothing only costs time, and one below a hidden folder would bring a part of it back.
  for (const [path, mount] of shallowFirst())
    if (
      above(path) === mount ||
      (above(path) === "hide" && (mount === "read" || hidden.some((folder) => path.startsWith(`${folder}/`))))
    )
      mounts.delete(path)
  for (const path of real([...AMONG_DAEMONS, ...view.agents])) if (above(path) === "hide") mounts.set(path, "read")
  for (const { path, ...mount } of replaced)
    if (!hidden.some((folder) => path.startsWith(`${folder}/`))) mounts.set(path, mount)
  for (const { path, from } of view.copies ?? [])
    if (mounts.get(path) === "read") mounts.set(path, { from, isWritable: true })
  for (const { path, from } of own)
    if (above(path) === "write") mounts.set(path, { from, isWritable: true, isOwn: true })
  // A folder above a cover could be moved out of the next command's sight, or away and made anew. A mount point cannot.
  const pinned = new Set(
    [...mounts]
      .flatMap(([path, mount]) => (mount === "write" ? [] : ancestry(path).slice(1)))
      .filter((folder) => !mounts.has(folder) && above(folder) === "write")
  )

  return [
    { words: ["--ro-bind", "/", "/"] },
    // These end up below the writable mounts. There they still hold, and do not split a project into file systems.
    ...[...pinned].map((folder) => mounting(folder, "read")),
    ...shallowFirst().map(([path, mount]) => mounting(path, mount, closed.includes(path))),
    // So that a write there fails, and does not seem to work.
    ...hidden
      .filter((path) => mounts.get(path) === "hide")
      .map((path) => ({ words: ["--remount-ro", path], covers: path }))
  ]
}
