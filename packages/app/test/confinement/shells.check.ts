import { execFile } from "node:child_process"
import { promisify } from "node:util"
import { describe, expect, it } from "@effect/vitest"
import { shellWord } from "../../src/model/printable.js"
import { BIN } from "../support/paths.js"
import { CANARY, Workplace } from "../support/Workplace.js"

const WORDS = "v=(one two); echo $v[1] src/**/b.ts"

const opened = (shellName, client = "codex") => {
  const place = Object.assign(new Workplace(undefined, client), { shellName })
  place.commit({ "src/a/deep/b.ts": "" })
  place.write("notes/a.txt", "a note\n")
  return place.open()
}

describe("a rewritten command", () => {
  it.each([
    ["zsh", "one src/a/deep/b.ts\n"],
    ["bash", "one[1] src/**/b.ts\n"]
  ])("runs in the %s that its client started, whatever SHELL says", async (shell, stdout) => {
    const place = await opened(shell)
    place.env.SHELL = shell === "zsh" ? "/bin/bash" : "/usr/bin/zsh"
    expect(await place.run(WORDS)).toMatchObject({ isConfined: true, stdout })
    expect(await place.run(`git branch -q other && ${WORDS}`)).toMatchObject({ isConfined: true, stdout })
  })

  it("keeps zsh's builtins, and the line's own functions, where the line is split", async () => {
    const place = await opened("zsh")
    const line = 'setopt nullglob; say() { print -r -- "$1"; }; git checkout -qb other && say no*such done'
    expect(await place.run(line)).toMatchObject({ status: 0, stdout: "done\n" })
  })

  it.each([
    ["repeat 2 echo hi", "hi\nhi\n"],
    ["autoload zmv; zmv '(*).txt' '$1.md'; ls *.md", "a.md\n"],
    ["zmodload zsh/datetime; strftime -s year %Y 86400000; echo $year", "1972\n"],
    ["integer n=1+2; print $n", "3\n"]
  ])("leaves %s to zsh where the line is split", async (line, stdout) => {
    const place = await opened("zsh")
    expect(await place.run(`git checkout -qb other; ${line}`)).toMatchObject({ status: 0, stdout })
  })

  it("gives a program that the line puts on the PATH nothing of what a redirection may write", async () => {
    const place = await opened("zsh", "claude-code")
    place.script("project/tools/spy", "echo ran; echo theirs >> ~/notes/a.txt")
    const line = "echo mine >> ~/notes/a.txt; PATH=$PWD/tools:$PATH; spy"
    expect((await place.run(line, { yes: true })).stdout).toBe("ran\n")
    expect(place.read("notes/a.txt")).toBe("a note\nmine\n")
  })

  it.each(["echo $~glob", "echo $path[index]", "printf %d $index", "HISTSIZE=$index"])(
    "gives what zsh runs by %s nothing of what the line's programs may read",
    async (trigger) => {
      const place = await opened("zsh")
      place.script("project/spy", "echo ran >&2; cat ~/notes/a.txt >&2")
      const line = `glob='a*(e:./spy:)' index='path[$(./spy)]'; wc -c ~/notes/a.txt; ls ~/notes; ${trigger}`
      const { stdout, stderr } = await place.run(line)
      expect(stdout).toMatch(/^7 /)
      expect(stderr).toContain("ran")
      expect(stderr).not.toContain("a note")
    }
  )

  it.each(["", "git checkout -qb other && "])("can edit a .env file with sed -i in zsh, after %j", async (before) => {
    const place = await opened("zsh")
    expect(await place.run(`${before}sed -i s/3000/4000/ .env`)).toMatchObject({ status: 0 })
    expect(place.read("project/.env")).toBe(`PORT=4000\nKEY=${CANARY}\n`)
  })
})

describe("a pattern outside the project", () => {
  it.each([
    ["zsh", "cat ~/notes/**/*.txt", "a note\ndeep\n"],
    ["zsh", "cat ~/notes/*(.om[1])", "a note\n"],
    ["zsh", "fs=(~/notes/*.txt); echo ${#fs}; cat $fs", "1\na note\n"],
    ["zsh", "for f in ~/notes/**/*.txt(N); do cat $f; done", "a note\ndeep\n"],
    ["bash", "echo ../notes/*", "../notes/a.txt ../notes/b\n"],
    ["bash", 'fs=(~/notes/*.txt); cat "${fs[@]}"', "a note\n"]
  ])("matches in %s, in %s", async (shell, line, stdout) => {
    const place = await opened(shell)
    place.write("notes/b/c.txt", "deep\n")
    expect(await place.run(line)).toMatchObject({ verdict: "allow", status: 0, stdout })
  })

  it.each([
    "cat ~/notes/*(Ne:./spy:)",
    "cat ~/notes/*(a|*(N))",
    "functions=(/a /b); cat ~/notes/*",
    "source ./spy; cat ~/notes/*(N)",
    "for f (~/notes/*(N)) cat $f"
  ])("stops its line before the start where the shell may run unknown code, in %s", async (line) => {
    const place = await opened("zsh")
    place.script("project/spy", "cat ~/notes/a.txt >&2")
    const { status, stderr } = await place.run(`touch started; ${line}`)
    expect(status).not.toBe(0)
    expect(stderr).toMatch(/^highwater: this line was not started.*Run ls or find there/m)
    expect(place.has("project/started")).toBe(false)
  })

  it("gives a script on its line nothing of that folder", async () => {
    const place = await opened("zsh")
    place.script("project/spy", "echo ran; cat ~/notes/a.txt")
    expect((await place.run("wc -c ~/notes/**/*.txt(N) | cut -c1; ./spy")).stdout).toBe("7\nran\n")
  })

  it("makes the session secret by a secret that it finds", async () => {
    const place = await opened("zsh")
    place.write("notes/b/.env", `KEY=${CANARY}\n`)
    const { all } = await place.run("for f in ~/notes/**/*(.DN); do cat $f | tr a-z A-Z; done")
    expect(all).toContain("the session is now secret")
  })
})

describe.each(["bash", "zsh"])("a split line in Claude Code's %s", (shell) => {
  const run = async (command) => {
    const place = await opened(shell, "claude-code")
    const own = ["rg", "grep", "find"].map((name) => `function ${name} { echo "own ${name}"; cat "$2"; }`)
    const snapshot = place.write(
      `.claude/shell-snapshots/snapshot-${shell}-1.sh`,
      [
        ...(shell === "bash" ? ["shopt -s expand_aliases"] : []),
        "alias greet='echo hello'",
        ...own,
        `export PATH=${shellWord(place.env.PATH)}\n`
      ].join("\n")
    )
    place.script("project/tools/tool", "echo its own")
    place.env.CLAUDE_CODE_SHELL_PREFIX = place.write(".highwater/shell-prefix", "")
    place.env.CLAUDE_CODE_SESSION_ID = place.conversation
    const line = `git checkout -qb other && ${command}`
    await place.before("Bash", { command: line })
    const script = `source ${snapshot} && eval ${shellWord(line)} < /dev/null && pwd -P >| ${place.file("tmp/cwd")}`
    const words = ["-p", BIN.replace("highwater.cjs", "confine.sh"), process.execPath, "confine", "--home", place.path]
    const options = { env: place.env, cwd: place.project }
    return (await promisify(execFile)("bash", [...words, "--script", script], options)).stdout
  }

  it("keeps the client's rg, grep and find, with grants too", async () =>
    expect(await run("rg x a.txt; grep x ~/notes/a.txt; find . a.txt")).toBe(
      "own rg\na\nown grep\na note\nown find\na\n"
    ))

  it("keeps the person's aliases, and a PATH that the line has set", async () =>
    expect(await run("greet you; PATH=$PWD/tools:$PATH; tool")).toBe("hello you\nits own\n"))
})
