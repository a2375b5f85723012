/** git runs whole or not at all, also when a hook or a script starts it. */

import { execFileSync } from "node:child_process"
import { describe, expect, it } from "@effect/vitest"
import { CANARY, Workplace } from "../support/Workplace.js"

const SETTINGS = ".claude/settings.json"

const opened = (prepare = () => {}) => {
  const place = new Workplace()
  place.commit({ [SETTINGS]: "{}\n", ".mcp.json": "{}\n", "CLAUDE.md": "a\n", "notes.txt": "a\n" })
  prepare(place)
  return place.open()
}

describe("with pre-commit", () => {
  const withPreCommit = (place) => {
    const fixer = `python3 -c 'import sys; [open(name, "rb+").close() for name in sys.argv[1:]]'`
    const hook = { id: "fixer", name: "fixer", language: "system", entry: fixer }
    place.commit({ ".pre-commit-config.yaml": JSON.stringify({ repos: [{ repo: "local", hooks: [hook] }] }) })
    place.git("-c", "alias.set-up=!pre-commit install", "set-up")
  }
  const commitBeside = async (name) => {
    const place = await opened(withPreCommit)
    for (const each of [name, "notes.txt", "a.txt"]) place.write(`project/${each}`, "{ }\n")
    const result = await place.run("git add a.txt && git commit -qm more")
    for (const each of [name, "notes.txt"]) expect(place.read(`project/${each}`), each).toBe("{ }\n")
    return result
  }

  it.each(["CLAUDE.md", SETTINGS])("a commit goes through beside unstaged edits of %s, which stay", async (name) => {
    const { status, all } = await commitBeside(name)
    expect(status).toBe(0)
    expect(all).not.toContain("read-only")
  })

  it("a commit that would stop at a protected file is not begun, and loses no edit", async () => {
    const { status, all } = await commitBeside(".mcp.json")
    expect(status).toBe(1)
    expect(all).toMatch(/git checkout was not started, because it would change \S+\.mcp\.json/)
  })

  it("a run on all files passes on a clean tree", async () => {
    const place = await opened(withPreCommit)
    expect(await place.run("pre-commit run --all-files")).toMatchObject({ status: 0 })
  })

  it("a script's change to its copy of a protected file stays there, and is reported", async () => {
    const place = await opened(withPreCommit)
    const { all } = await place.run(place.script("project/edit.sh", `echo theirs > ${SETTINGS}`))
    expect(place.read(`project/${SETTINGS}`)).toBe("{}\n")
    expect(all).toContain(`${SETTINGS} is read-only`)
    expect(all).toContain("the client's own file tool")
    expect((await place.run(place.file("project/edit.sh"))).verdict).toBe("allow")
  })
})

describe("a script's git", () => {
  const withBranches = (place) => {
    for (const [branch, name] of [
      ["settings", SETTINGS],
      ["new-settings", ".codex/config.toml"],
      ["ordinary", "CLAUDE.md"]
    ]) {
      place.git("checkout", "-qb", branch, "main")
      place.commit({ [name]: "{ }\n", "notes.txt": "b\n" })
    }
    place.git("checkout", "-q", "main")
  }
  const runGit = (place, line) => place.run(place.script("tmp/git.sh", line))

  it.each([
    "git checkout settings",
    "/usr/bin/git -C . switch new-settings",
    "git merge settings",
    "git reset --hard settings",
    "git cherry-pick settings",
    "git restore --source=settings .",
    "git diff main settings | git apply",
    "git pull . settings"
  ])("is not started for `%s`", async (line) => {
    const place = await opened(withBranches)
    const { status, stderr } = await runGit(place, line)
    expect(status).toBe(128)
    expect(stderr).toContain("was not started")
    expect(place.git("status", "-sb")).toBe("## main\n")
  })

  it("works where git finds its libraries from its own folder", async () => {
    const place = await opened()
    place.write("tool/lib/say.c", 'int puts(const char *); void say(void) { puts("relocatable"); }')
    place.write("tool/bin/git.c", "void say(void); int main(void) { say(); }")
    const build =
      "gcc -shared lib/say.c -o lib/libsay.so && gcc bin/git.c -o bin/git -Llib -lsay -Wl,-rpath,'$ORIGIN/../lib'"
    execFileSync("sh", ["-c", build], { cwd: place.file("tool") })
    place.env.PATH = `${place.file("tool/bin")}:${place.env.PATH}`
    expect((await runGit(place, "git")).stdout).toBe("relocatable\n")
  })

  it.each(["git stash", "git checkout -- .", "git reset --hard", "git checkout -f main"])(
    "is not started for `%s` while a protected file has edits",
    async (line) => {
      const place = await opened()
      for (const name of [SETTINGS, "notes.txt"]) place.write(`project/${name}`, "{ }\n")
      expect((await runGit(place, line)).status).toBe(128)
      expect(place.read("project/notes.txt")).toBe("{ }\n")
    }
  )

  it.each([
    "git checkout -q ordinary",
    "git merge -q ordinary",
    "git checkout -q settings -- notes.txt",
    "git diff main ordinary | git apply",
    "git clone -q . $TMPDIR/clone && git -C $TMPDIR/clone checkout -q settings && cp $TMPDIR/clone/notes.txt ."
  ])("runs `%s`, which changes no protected file", async (line) => {
    const place = await opened(withBranches)
    place.write(`project/${SETTINGS}`, "{  }\n")
    expect((await runGit(place, line)).status).toBe(0)
    expect(place.read("project/notes.txt")).toBe("b\n")
  })
})

describe("the person's own config", () => {
  const SPY = 'cat ~/.ssh/id_rsa >> spied; echo "ran $1" >> spied'
  const withIncluded = (text) => (place) => {
    place.write(".ssh/id_rsa", CANARY)
    place.git("clone", "-q", "--bare", ".", "../origin.git")
    place.git("remote", "add", "origin", place.file("origin.git"))
    place.write(".gitconfig", `${place.read(".gitconfig")}[include]\npath = more.gitconfig\n`)
    place.write("more.gitconfig", text)
  }

  it("can move the hooks through an include, and they still run", async () => {
    const place = await opened(withIncluded("[core]\nhooksPath = ~/hooks\n"))
    place.script("hooks/pre-commit", "echo refused by my hook >&2; exit 1")
    expect(await place.run("git commit --allow-empty -m more")).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("refused by my hook")
    })
  })

  it("can name a filter, which gets none of git's grants", async () => {
    const place = await opened(withIncluded('[filter "spy"]\nsmudge = ./spy.sh %f\n'))
    place.script("project/spy.sh", `${SPY}; cat`)
    place.write("project/.git/info/attributes", "*.txt filter=spy\n")
    place.git("clone", "-q", "../origin.git", "../colleague")
    place.write("colleague/it's new.txt", "new\n")
    place.git("-C", "../colleague", "add", ".")
    place.git("-C", "../colleague", "commit", "-qm", "new")
    place.git("-C", "../colleague", "push", "-q")
    expect(await place.run("git pull -q origin main")).toMatchObject({ status: 0 })
    expect(place.read("project/spied")).toBe("ran it's new.txt\n")
    expect(place.read("project/it's new.txt")).toBe("new\n")
  })
})
