/** An open connection asks for each chunk whether its session is still private. That cannot wait for a lock. */

import { readFileSync, statSync } from "node:fs"

const PRIVATE = /^\{"taint":"private","untrusted":(true|false)\}\n?$/

/** A state that cannot be read is damage, and never a lower state. A new session has no file yet. */
export const followState = (path: string): (() => boolean) => {
  let hadFile = false
  const isPrivate = (): boolean => {
    try {
      if (!hadFile && statSync(path, { throwIfNoEntry: false }) === undefined) return true
      hadFile = true
      return PRIVATE.test(readFileSync(path, "utf8"))
    } catch {
      return false
    }
  }
  isPrivate()
  return isPrivate
}
