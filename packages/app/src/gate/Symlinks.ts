import { lstatSync, readlinkSync, realpathSync } from "node:fs"
import * as Path from "node:path"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Layer from "effect/Layer"
import { oncePerBatch } from "./sharedReads.js"

export interface Symlinks {
  /** Where each absolute path leads, or undefined for a loop. The part that does not exist yet stays as written. */
  readonly resolve: (paths: ReadonlyArray<string>) => Effect.Effect<ReadonlyArray<string | undefined>>
}

export const Symlinks: Context.Tag<Symlinks, Symlinks> = Context.GenericTag("highwater/Symlinks")

const MOST_HOPS = 40
const LONGEST_NAME = 255
const SEPARATOR = process.platform === "win32" ? /[\\/]/ : "/"

/** A link's target, true for any other entry, and false for none that can be seen. */
type Probe = (path: string) => string | boolean

const split = (path: string): { root: string; names: Array<string> } => {
  const { root } = Path.parse(path)
  return { root, names: path.slice(root.length).split(SEPARATOR) }
}

/** Walks as the kernel does, so `link/..` is the target's parent. Unlike realpath, it follows a dangling link. */
const walk = (path: string, probe: Probe): string | undefined => {
  let { root: reached, names } = split(path)
  for (let hops = 0, name; (name = names.shift()) !== undefined;) {
    const next = Path.join(reached, name)
    const entry = name.length <= LONGEST_NAME && probe(next)
    if (entry === false && !names.includes("..")) return Path.join(next, names.join(Path.sep))
    if (typeof entry !== "string") reached = next
    else if (++hops > MOST_HOPS) return undefined
    else {
      const target = split(entry)
      reached = target.root === "" ? reached : Path.resolve(reached, target.root)
      names = [...target.names, ...names]
    }
  }
  return reached
}

const probeDisk: Probe = (path) => {
  const look = (): string | boolean => {
    const stats = lstatSync(path, { throwIfNoEntry: false })
    if (stats === undefined) return false
    if (stats.isSymbolicLink()) return readlinkSync(path)
    // A short name such as HIGHWA~1 is one more alias.
    const long = process.platform === "win32" && /~\d[^\\]*$/.test(path) ? realpathSync.native(path) : path
    return long === path || long
  }
  // What this user cannot look at, the server that it starts cannot pass through either.
  return Either.getOrElse(Either.try(look), () => false)
}

export const make = (probe: Probe): Symlinks => {
  const seen = oncePerBatch(Effect.sync(() => new Map<string, string | boolean>()))
  return {
    resolve: (paths) =>
      Effect.map(seen, (known) => {
        const once: Probe = (path) => {
          const entry = known.get(path) ?? probe(path)
          known.set(path, entry)
          return entry
        }
        return paths.map((path) => walk(path, once))
      })
  }
}

export const layerNode: Layer.Layer<Symlinks> = Layer.succeed(Symlinks, make(probeDisk))

/** A disk that holds only these links, each from its absolute path to its target. */
export const layerMemory = (links: Readonly<Record<string, string>> = {}): Layer.Layer<Symlinks> =>
  Layer.succeed(
    Symlinks,
    make((path) => links[path] ?? true)
  )
