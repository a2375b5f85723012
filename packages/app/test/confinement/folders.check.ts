/** Making and removing the folders that a sandbox has as mounts of their own. */

import { describe, expect, it } from "@effect/vitest"
import { Workplace } from "../support/Workplace.js"

const WHOLE = { verdict: "allow", status: 0 }

describe("a conversation that began in the home folder", () => {
  const inHome = () => {
    const place = new Workplace()
    place.project = place.root
    return place.open()
  }

  it("makes and fills a folder in one line", async () => {
    const place = await inHome()
    for (const [line, file] of [
      ["mkdir t1 && cd t1 && echo hi > README.md", "t1/README.md"],
      ["mkdir -p t2/src && echo hi > t2/src/a", "t2/src/a"],
      ["cd ~ && mkdir -p t3/src t3/test && echo hi > t3/test/a", "t3/test/a"],
      ["git init -q t4 && echo hi > t4/a", "t4/a"],
      ["mkdir t5 && cd t5 && node -p '`hi`' > a", "t5/a"],
      ["cd ~ && mkdir -p t6/src && cd t6/src && node -e 'fs.writeFileSync(`a`, `hi\\n`)'", "t6/src/a"]
    ]) {
      expect(await place.run(line), line).toMatchObject(WHOLE)
      expect(place.read(file), line).toBe("hi\n")
    }
  })

  it("gives the line's script nothing more of the home", async () => {
    const place = await inHome()
    await place.run("cd ~ && mkdir -p t/src && echo hi > t/src/a; node -e 'fs.writeFileSync(`.planted`, ``)'")
    expect(place.has(".planted")).toBe(false)
  })
})

it("a checkout is removed whole from a folder that is not writable", async () => {
  const place = new Workplace()
  place.write("work/.keep", "")
  await place.open()
  for (const [at, line] of [
    "git worktree remove ../work/w",
    "rm -rf ../work/w",
    "mv ../work/w ../project/moved"
  ].entries()) {
    expect(await place.run(`git worktree add -qf ../work/w -b w${at}`)).toMatchObject(WHOLE)
    expect(await place.run(line), line).toMatchObject({ ...WHOLE, stderr: "" })
    expect(place.has("work/w"), line).toBe(false)
  }
})

it("git init asks nothing in a folder that the conversation has made and filled", async () => {
  const place = await new Workplace().open()
  for (const line of [
    "mkdir ~/one",
    "cd ~/one && touch a",
    "cd ~/one && git init -q",
    "mkdir ~/two",
    "cd ~/two && node -e 'fs.writeFileSync(`a`, ``)' && git init -q && git add a"
  ])
    expect(await place.run(line), line).toMatchObject(WHOLE)
  expect(place.has("one/.git/HEAD")).toBe(true)
  expect(place.has("two/.git/index")).toBe(true)
  place.write("Documents/a", "")
  expect((await place.run("cd ~/Documents && git init")).verdict, "in any other").toBe("ask")
})
