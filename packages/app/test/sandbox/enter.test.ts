import { execFileSync } from "node:child_process"
import { existsSync, readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "@effect/vitest"
import { scratch } from "../../../state/test/support/scratch.js"
import { enter } from "../../src/sandbox/bubblewrap/enter.js"
import { canConfine } from "../support/bubblewrap.js"

const ROOT = { words: ["--ro-bind", "/", "/"] }
const coverOf = (path) => ({ words: ["--ro-bind", "/dev/null", path], covers: path })

/** `before` runs between the supervisor's last look and bubblewrap. */
const start = (mounts, script, before = ":") => {
  const program = join(scratch(), "bwrap")
  writeFileSync(program, `#!/bin/bash\nPATH=${process.env.PATH}\n${before}\nexec bwrap "$@"`, { mode: 0o700 })
  const argv = ["/bin/bash", "-c", `echo started >&6; ${script}`]
  return enter(
    { program: [program], mounts: [ROOT, ...mounts], options: ["--unshare-user"], argv, variables: {} },
    [2, 2, 2]
  )
}

const fileIn = (folder, name) => {
  writeFileSync(join(folder, name), "real")
  return join(folder, name)
}

describe.runIf(canConfine)("bubblewrap's start", () => {
  it("keeps the status of a command that ends just as it is given an order", async () => {
    const { pid, order, nextReport, closed } = await start([], "read -r; echo 7 >&6")
    order("go")
    // Nothing is read while this waits.
    execFileSync("bash", ["-c", `until grep -q zombie /proc/${pid}/status; do sleep 0.01; done`], { timeout: 60_000 })
    order("listen 3000")
    await closed
    expect(await nextReport()).toBe("7")
  })

  describe.each(["--bind", "--ro-bind"])("in a folder that is mounted with %s", (bind) => {
    it.each(["before", "during"])("outlasts a file that vanishes %s it, and leaves none in its place", async (when) => {
      const folder = scratch()
      const [gone, kept] = [when === "before" ? join(folder, "gone") : fileIn(folder, "gone"), fileIn(folder, "kept")]
      const { nextReport, closed, uncovered } = await start(
        [{ words: [bind, folder, folder] }, coverOf(gone), coverOf(kept)],
        `[ -c ${kept} ] && echo covered >&6`,
        `rm -f ${gone}`
      )
      expect(await nextReport()).toBe("covered")
      await closed
      expect([existsSync(gone), readFileSync(kept, "utf8"), uncovered]).toEqual([false, "real", [gone]])
    })
  })

  it("leaves the person's own empty file where it is", async () => {
    const path = join(scratch(), "empty")
    writeFileSync(path, "", { mode: 0o444 })
    const { closed } = await start([coverOf(path)], ":")
    await closed
    expect(existsSync(path)).toBe(true)
  })

  it("gives up with bubblewrap's own words where it can never work", async () => {
    await expect(start([{ words: ["--bind", "/no/such/folder", "/mnt"] }], ":")).rejects.toThrow("/no/such/folder")
  })
})
