/** Stands in for `fs-native-extensions` in the bin. That package's search for its own addon takes a fifth of a hook's time. */

import { existsSync } from "node:fs"
import { createRequire } from "node:module"
import * as Path from "node:path"

type Addon = (typeof import("fs-native-extensions"))["default"]

interface Binding {
  readonly tryLock: (fd: number, offset: number, length: number, exclusive: boolean) => void
  readonly unlock: (fd: number, offset: number, length: number) => void
}

const NAME = "fs-native-extensions"
const load = createRequire(import.meta.url)

const direct = (): Addon | undefined => {
  const file = (load.resolve.paths(NAME) ?? [])
    .map((folder) => Path.join(folder, NAME))
    .find((folder) => existsSync(folder))
  const addon: { exports: Partial<Binding> } = { exports: {} }
  try {
    process.dlopen(
      addon,
      Path.toNamespacedPath(Path.join(file ?? "/", "prebuilds", `${process.platform}-${process.arch}`, `${NAME}.node`))
    )
  } catch {
    return undefined
  }
  const { tryLock, unlock } = addon.exports
  return (
    tryLock &&
    unlock && {
      unlock: (fd) => unlock(fd, 0, 0),
      tryLock: (fd, options) => {
        try {
          tryLock(fd, 0, 0, options?.shared !== true)
          return true
        } catch (error) {
          if (error instanceof Error && "code" in error && error.code === "EAGAIN") return false
          throw error
        }
      }
    }
  )
}

const addon: Addon = direct() ?? load(NAME)
export default addon
