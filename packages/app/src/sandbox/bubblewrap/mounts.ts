/** A view as bubblewrap's mounts, which start from an empty root. */

import * as Path from "node:path"
import * as Arr from "effect/Array"
import { ancestry, isWithin } from "../../classify/path.js"
import type { View } from "../SandboxPolicy.js"
import type { MountPoint } from "./mountPoints.js"

export interface Mounting {
  readonly words: ReadonlyArray<string>
  /** What it hides. If that is gone by the start, the mount is left out. */
  readonly covers?: string
  /** Where it must end up. */
  readonly at?: string
}

interface Replacement {
  readonly from: string
  readonly isWritable?: boolean | undefined
  /** Set if its place is made where there is none. Otherwise it covers what is there. */
  readonly isOwn?: boolean
}

/** "empty" and "scratch" hold only what is mounted below them, and only "scratch" can be written. "hide" holds nothing. */
type Mount = "write" | "read" | "hide" | "empty" | "scratch" | { readonly private: string } | Replacement

/** Daemons listen here: Docker, systemd, D-Bus and the name resolvers. */
export const DAEMONS = ["/run", "/var/run", "/var/snap", "/nix/var/nix/daemon-socket"]

export interface Extras {
  readonly runtime: string | undefined
  /** Files of ours to put in the place of others that it sees. */
  readonly replaced: ReadonlyArray<Replacement & { readonly path: string }>
  /** The sockets that are served outside, each with what takes its place. */
  readonly sockets: ReadonlyArray<{ readonly path: string; readonly from: string }>
  /** Folders of the sandboxes' own to put in the place of the person's. */
  readonly own: ReadonlyArray<{ readonly path: string; readonly from: string }>
  /** Where a path really is, if it exists. */
  readonly find: (path: string) => { readonly real: string; readonly isFolder: boolean } | undefined
}

export interface Layout {
  readonly mounts: Array<Mounting>
  /** What the private folders must hold before the mounts are made. */
  readonly points: Array<MountPoint>
}

const isPrivate = (mount: Mount): mount is { readonly private: string } =>
  typeof mount === "object" && "private" in mount
const showsMachine = (mount: Mount): boolean => mount === "read" || mount === "write"

const mounting = (path: string, mount: Mount, isClosed = false): Mounting => {
  if (mount === "hide") return { words: [...(isClosed ? ["--perms", "0000"] : []), "--tmpfs", path], covers: path }
  if (mount === "empty" || mount === "scratch") return { words: ["--tmpfs", path] }
  if (typeof mount === "string") return { words: [mount === "write" ? "--bind-try" : "--ro-bind-try", path, path] }
  if (isPrivate(mount)) return { words: ["--bind", mount.private, path] }
  return { words: [mount.isWritable ? "--bind" : "--ro-bind", mount.from, path], ...(!mount.isOwn && { covers: path }) }
}

export const mountsFor = (view: View, { runtime, replaced, sockets, own, find }: Extras): Layout => {
  const mounts = new Map<string, Mount>([["/", view.readable.includes("/") ? "read" : "empty"]])
  const real = (paths: ReadonlyArray<string | undefined>): Array<string> =>
    paths
      .flatMap((path) => (path !== undefined && Path.isAbsolute(path) ? (find(path)?.real ?? []) : []))
      .filter((path) => path !== "/")
  const holderOf = (path: string): string =>
    ancestry(path)
      .slice(1)
      .find((folder) => mounts.has(folder)) ?? "/"
  const above = (path: string): Mount => mounts.get(holderOf(path)) ?? "empty"
  const [hidden, closed] = [new Set(real(view.hidden)), real(view.closed)]
  const isHidden = (path: string): boolean => ancestry(path).some((folder) => folder !== path && hidden.has(folder))
  const daemons = real([...DAEMONS, runtime])
  // A readable path that has become a link since it was chosen could lead anywhere.
  const readable = view.readable.filter((path) => path !== "/" && find(path)?.real === path)
  const [writable, devices] = Arr.partition(real(view.writable), (path) => isWithin(path, "/dev"))
  const [readOnly, emptied] = [new Set(real(view.readOnly)), real(view.emptied)]

  /** Undefined where a mount would change nothing, or would show what is not listed. */
  const mountAt = (path: string, outer: Mount): Mount | undefined => {
    const from = view.private.find((each) => each.path === path)?.from
    if (isHidden(path)) return undefined
    if (from !== undefined) return { private: from }
    if (daemons.includes(path))
      return path === "/run" || path === runtime || showsMachine(outer) ? "scratch" : undefined
    if (emptied.includes(path)) return outer === "empty" ? undefined : "empty"
    const isShown = showsMachine(outer) || writable.includes(path) || readable.includes(path)
    if (!isShown) return undefined
    if (hidden.has(path)) return "hide"
    const wanted = readOnly.has(path) ? "read" : writable.includes(path) || outer === "write" ? "write" : "read"
    return wanted === outer ? undefined : wanted
  }
  const named = [
    ...readable,
    ...writable,
    ...readOnly,
    ...emptied,
    ...daemons,
    ...hidden,
    ...view.private.map(({ path }) => path)
  ]
  for (const path of [...new Set(named)].sort((a, b) => a.length - b.length)) {
    const mount = mountAt(path, above(path))
    if (mount !== undefined) mounts.set(path, mount)
  }
  const isShown = (path: string): boolean => !isHidden(path) && showsMachine(mounts.get(path) ?? above(path))
  for (const path of real(view.agents)) if (!isShown(path) && !isHidden(path)) mounts.set(path, "read")
  for (const { path, ...mount } of replaced) if (isShown(path)) mounts.set(path, mount)
  for (const { path, from } of sockets) if (!isHidden(path)) mounts.set(path, { from })
  for (const { path, from } of view.copies ?? [])
    if (mounts.get(path) === "read") mounts.set(path, { from, isWritable: true })
  for (const { path, from } of own)
    if (above(path) === "write") mounts.set(path, { from, isWritable: true, isOwn: true })

  const isBare = (path: string): boolean => !mounts.has(path) && !showsMachine(above(path)) && above(path) !== "hide"
  const namesTo = (path: string): Array<string> => Path.relative(holderOf(path), path).split("/")
  const entries = [...view.links.map(({ path }) => path), ...view.folders].filter(isBare)
  // A folder such as ~/code is there only as the way to something else. A write beside the project has to fail.
  for (const path of [...mounts.keys(), ...entries]) {
    const [top = "", ...rest] = namesTo(path)
    if (isPrivate(above(path)) && (rest.length > 0 || view.folders.includes(path)) && !top.startsWith("."))
      mounts.set(Path.join(holderOf(path), top), "empty")
  }
  const points: Array<MountPoint> = []
  /** bubblewrap makes an entry itself, unless it lies where a command could have put a link. */
  const place = (path: string, kind: MountPoint["kind"], words: ReadonlyArray<string>): Array<Mounting> => {
    const outer = above(path)
    if (isPrivate(outer)) points.push({ root: outer.private, names: namesTo(path), kind })
    return isPrivate(outer) || words.length === 0 ? [] : [{ words }]
  }
  for (const path of mounts.keys()) place(path, find(path)?.isFolder === false ? "file" : "folder", [])
  const made = [
    ...view.folders.filter(isBare).flatMap((path) => place(path, "folder", ["--dir", path])),
    ...view.links
      .filter(({ path }) => isBare(path))
      .flatMap(({ path, target }) => place(path, { target }, ["--symlink", target, path]))
  ]

  // A folder above a cover could be moved out of the next command's sight, or away and made anew. A mount point cannot.
  const pinned = new Set(
    [...mounts]
      .flatMap(([path, mount]) => (mount === "write" && !isPrivate(above(path)) ? [] : ancestry(path).slice(1)))
      .filter((folder) => !mounts.has(folder) && (above(folder) === "write" || isPrivate(above(folder))))
  )
  const shallowFirst = [...mounts].sort(([a], [b]) => a.length - b.length)
  const pinsIn = (path: string): Array<Mounting> =>
    [...pinned]
      .filter((folder) => holderOf(folder) === path)
      .sort((a, b) => b.length - a.length)
      .map((folder) => mounting(folder, isPrivate(above(folder)) ? "empty" : "read"))
  return {
    points,
    mounts: [
      ...shallowFirst.flatMap(([path, mount]): Array<Mounting> => {
        if (path === "/")
          return mount === "read"
            ? [mounting(path, mount)]
            : ["/dev", "/proc"].map((folder) => ({ words: ["--dir", folder] }))
        // Pins end up below the writable mount. There they still hold, and do not split a project into file systems.
        const [pins, itself] = [pinsIn(path), { ...mounting(path, mount, closed.includes(path)), at: path }]
        return pins.length === 0 ? [itself] : [mounting(path, isPrivate(mount) ? mount : "read"), ...pins, itself]
      }),
      ...made,
      { words: ["--dev", "/dev"] },
      ...devices.map((path) => ({ words: ["--dev-bind-try", path, path] })),
      // So that a write there fails, and does not seem to work.
      ...shallowFirst
        .filter(([, mount]) => mount === "hide" || mount === "empty")
        .map(([path, mount]) => ({ words: ["--remount-ro", path], ...(mount === "hide" && { covers: path }) }))
    ]
  }
}

export const asInMountTable = (path: string): string =>
  path.replace(/[ \t\n\\]/g, (each) => `\\${each.charCodeAt(0).toString(8).padStart(3, "0")}`)

/** The first mount that a sandbox's /proc/PID/mountinfo lacks. A job that already ran may have led it elsewhere with a link. */
export const misplaced = (mounts: ReadonlyArray<Mounting>, mountinfo: string): string | undefined => {
  const found = new Set(mountinfo.split("\n").map((line) => line.split(" ")[4]))
  return mounts.find(({ at }) => at !== undefined && !found.has(asInMountTable(at)))?.at
}
