import { existsSync, readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem"
import { describe, expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import { scratch } from "../../../state/test/support/scratch.js"
import { hold } from "../../src/sandbox/bubblewrap/holder.js"
import { makeMountSpace } from "../../src/sandbox/bubblewrap/namespaces.js"
import { findPrograms } from "../../src/sandbox/bubblewrap/programs.js"
import { canConfine } from "../support/bubblewrap.js"

const ROOT = { words: ["--ro-bind", "/", "/"] }
const coverOf = (path) => ({ words: ["--ro-bind", "/dev/null", path], covers: path })

/** `before` runs between the resident's last look and bubblewrap. */
const mount = (mounts, before = ":") =>
  Effect.gen(function* () {
    const [programs, bwrap] = [yield* findPrograms, join(scratch(), "bwrap")]
    writeFileSync(bwrap, `#!/bin/bash\nPATH=${process.env.PATH}\n${before}\nexec bwrap "$@"`, { mode: 0o700 })
    const holder = yield* hold(programs, scratch(), "s")
    const { table, uncovered } = yield* makeMountSpace({ ...programs, bwrap }, holder, [ROOT, ...mounts], false)
    return { table: table(), uncovered }
  }).pipe(Effect.scoped, Effect.provide(NodeFileSystem.layer), Effect.runPromise)

const fileIn = (folder, name) => {
  writeFileSync(join(folder, name), "real")
  return join(folder, name)
}

describe.runIf(canConfine)("the making of an enclosure's mounts", () => {
  describe.each(["--bind", "--ro-bind"])("in a folder that is mounted with %s", (bind) => {
    it.each(["before", "during"])("outlasts a file that vanishes %s it, and leaves none in its place", async (when) => {
      const folder = scratch()
      const [gone, kept] = [when === "before" ? join(folder, "gone") : fileIn(folder, "gone"), fileIn(folder, "kept")]
      const { table, uncovered } = await mount(
        [{ words: [bind, folder, folder] }, coverOf(gone), coverOf(kept)],
        `rm -f ${gone}`
      )
      expect(table).toContain(` ${kept} `)
      expect(readFileSync(kept, "utf8")).toBe("real")
      expect(existsSync(gone)).toBe(false)
      expect(uncovered).toEqual([gone])
    })
  })

  it("leaves the person's own empty file where it is", async () => {
    const path = join(scratch(), "empty")
    writeFileSync(path, "", { mode: 0o444 })
    await mount([coverOf(path)])
    expect(existsSync(path)).toBe(true)
  })

  it("gives up with bubblewrap's own words where it can never work", async () => {
    await expect(mount([{ words: ["--bind", "/no/such/folder", "/mnt"] }])).rejects.toThrow("/no/such/folder")
  })
})
