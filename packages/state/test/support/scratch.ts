import { chmodSync, mkdtempSync, realpathSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import * as Effect from "effect/Effect"
import { onTestFinished } from "vitest"

/** An empty directory that goes when the test ends. */
export const scratch = () => {
  const directory = realpathSync(mkdtempSync(join(tmpdir(), "hw-")))
  // A process that is about to end may still add a file, and Node's own retries do not list the folder again.
  const remove = Effect.try(() => rmSync(directory, { recursive: true, force: true, maxRetries: 2 }))
  onTestFinished(() => Effect.runPromise(Effect.retry(remove, { times: 5 })))
  return directory
}

/** Takes all permissions from a path for the length of an effect. Root ignores modes, so it becomes nobody. */
export const withoutAccessTo = (path) => (effect) => {
  const root = process.geteuid?.() === 0
  return Effect.acquireUseRelease(
    Effect.sync(() => {
      for (let parent = join(path, ".."); parent.includes("hw-"); parent = join(parent, "..")) chmodSync(parent, 0o755)
      chmodSync(path, 0)
      if (root) process.seteuid(65534)
    }),
    () => effect,
    () =>
      Effect.sync(() => {
        if (root) process.seteuid(0)
        chmodSync(path, 0o700)
      })
  )
}
