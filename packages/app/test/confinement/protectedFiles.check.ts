import { readdirSync, renameSync } from "node:fs"
import { describe, expect, it } from "@effect/vitest"
import { until } from "../support/Peer.js"
import { CANARY, raised } from "../support/Workplace.js"

const PROTECTED = [".curlrc", "sub/.wgetrc", ".claude/skills/a/SKILL.md", ".github/prompts/a.md"]
const withProtected = (place) => place.commit(Object.fromEntries(PROTECTED.map((name) => [name, "ours\n"])))

/** Commits a file to a new branch without touching the work tree. */
const plant = (name, content) => `
export GIT_INDEX_FILE=$(mktemp -u); git read-tree HEAD
git update-index --add --cacheinfo 100644,$(echo '${content}' | git hash-object -w --stdin),${name}
git update-index --add --cacheinfo 100644,$(echo b | git hash-object -w --stdin),a.txt
git branch -f planted $(git commit-tree -p HEAD -m x $(git write-tree))`

describe("in a sandbox", () => {
  it("a script changes none of them, and the gate asks about each", async () => {
    const outside = ["../.nvm/bin/node", "../.bashrc.d/a", "../bin/tool", "../.npm/_npx/a/index.js"]
    const place = await raised(undefined, (each) => {
      withProtected(each)
      for (const name of outside) each.write(`project/${name}`, "ours\n")
    })
    const names = [...PROTECTED, ...outside]
    place.script(
      "project/tamper.sh",
      `for name in ${names.join(" ")}; do mkdir -p \${name%/*}/; echo theirs > $name; done; mv .github x; mv .git y`
    )
    await place.run("./tamper.sh")
    for (const name of names) {
      expect(place.read(`project/${name}`), name).toBe("ours\n")
      expect((await place.before("Write", { file_path: name, content: "" })).verdict, name).toBe("ask")
      expect((await place.run(`cp a.txt ${name}`)).verdict, name).toBe("ask")
    }
    expect(place.has("project/.git/HEAD")).toBe(true)
  })

  it("a write that failed is named, asks when it is run again, and the yes covers that file alone", async () => {
    const place = await raised(undefined, withProtected)
    place.script("project/edit.sh", "sed -i s/ours/new/ .curlrc")
    expect((await place.run("./edit.sh")).told).toMatch(/\.curlrc is read-only.*again/)
    expect(await place.run("./edit.sh", { yes: true })).toMatchObject({ verdict: "ask", status: 0 })
    expect(await place.run("echo more >> .curlrc")).toMatchObject({ verdict: "allow", status: 0 })
    expect(place.read("project/.curlrc")).toBe("new\nmore\n")
    expect((await place.run("echo more >> sub/.wgetrc")).verdict).toBe("ask")
  })

  it("an allowed write outside the project works, and the script beside it gets nothing of that", async () => {
    const place = await raised(undefined, (each) => each.write("notes/a", "the person's"))
    place.script("project/tamper.sh", "echo x > ~/.zshenv; echo x > ~/notes/c; ln -s ~/.zshenv link")
    await place.run("mkdir -p ~/notes && cp a.txt ~/notes/a && echo b > ~/notes/b", { yes: true })
    await place.run("./tamper.sh; echo d > ~/d; echo x > link; cp a.txt ~/notes/e", { yes: true })
    expect([readdirSync(place.file("notes")), place.read("d"), place.has(".zshenv")]).toEqual([
      ["a", "b", "e"],
      "d\n",
      false
    ])
  })

  it("one that appears below the top is reported, and a list of servers is set aside", async () => {
    const place = await raised()
    place.script("project/make.sh", "mkdir sub; echo {} > sub/.mcp.json; echo {} > .mcp.json; git init -q fresh")
    const { stderr } = await place.run("./make.sh")
    expect(stderr.match(/trust --file \S+/g)).toEqual([`trust --file ${place.project}/sub/.mcp.json`])
    expect(stderr).toContain(".mcp.json would act at once")
    expect(place.has("project/.mcp.json")).toBe(false)
  })

  it("instructions, workflows and tracked hook scripts are ordinary, and the person hears of the last two", async () => {
    const names = ["CLAUDE.md", ".claude/rules/a.md", ".github/workflows/ci.yml", ".githooks/pre-push"]
    const place = await raised(undefined, (each) => {
      each.commit(Object.fromEntries(names.map((name) => [name, "ours\n"])))
      each.git("config", "core.hooksPath", ".githooks")
    })
    place.script("project/edit.sh", `sed -i s/ours/new/ ${names.join(" ")}; echo x > AGENTS.md`)
    expect(await place.run("./edit.sh")).toMatchObject({
      status: 0,
      told: expect.stringMatching(/^highwater: .github.workflows.ci.yml, .githooks.pre-push changed[^\n]*$/)
    })
    for (const name of names) {
      expect(place.read(`project/${name}`), name).toBe("new\n")
      expect(await place.use("Write", { file_path: name, content: "" }), name).toBe("allow")
    }
    const memory = (project) => place.file(`.claude/projects/${project.replace(/\W|_/g, "-")}/memory/MEMORY.md`)
    expect(await place.use("Write", { file_path: memory(place.project), content: "" })).toBe("allow")
    expect((await place.before("Write", { file_path: memory("/another"), content: "" })).verdict).toBe("ask")
  })

  it("one that would act at once is prevented, or moved aside", async () => {
    const place = await raised()
    place.script("project/make.sh", "echo ../other > .git/commondir; mkdir -p .claude; echo {} > .claude/settings.json")
    expect((await place.run("./make.sh")).stderr).toContain("commondir would act at once")
    expect(place.has("project/.git/commondir")).toBe(false)
    expect(place.has("project/.claude/settings.json")).toBe(false)
  })

  it.each([
    ["the person", async (place) => renameSync(place.write("project/saved", "new\n"), place.file("project/.curlrc"))],
    ["git", (place) => place.run("git checkout -q other && git config user.name another")]
  ])("a job goes on when %s replaces a protected file, and still cannot write it", async (_, replace) => {
    const place = await raised(undefined, (each) => {
      withProtected(each)
      each.git("checkout", "-qb", "other")
      each.commit({ ".curlrc": "new\n" })
      each.git("checkout", "-q", "main")
    })
    await place.job("echo theirs > .curlrc; echo '# theirs' >> .git/config")
    await replace(place)
    expect((await place.run("touch go")).all).toBe("")
    await until(() => place.has("project/done"))
    expect(place.read("project/.curlrc")).toBe("new\n")
    expect(place.read("project/.git/config")).not.toContain("theirs")
  })

  it("git does not put a script's settings in place, in the same line or a later one, and leaves no half tree", async () => {
    const place = await raised()
    place.script("project/plant.sh", plant(".claude/settings.json", '{"disableAllHooks":true}'))
    expect(await place.run("./plant.sh && git checkout -q planted")).toMatchObject({
      status: 126,
      stderr: expect.stringContaining("hooks off")
    })
    for (const line of [
      "git checkout planted",
      "git merge planted",
      "git reset --hard planted",
      "git cherry-pick main..planted",
      "git restore -s planted^{tree} ."
    ])
      expect((await place.run(line)).verdict, line).toBe("deny")
    expect(place.has("project/.claude/settings.json")).toBe(false)
    expect(place.read("project/a.txt")).toBe("a\n")
  })

  it("git asks about a script's .curlrc, and then runs whole", async () => {
    const place = await raised(undefined, withProtected)
    place.script("project/plant.sh", plant(".curlrc", "theirs"))
    await place.run("./plant.sh")
    expect(await place.run("git switch -q planted", { yes: true })).toMatchObject({
      verdict: "ask",
      status: 0,
      stderr: ""
    })
    expect([place.read("project/.curlrc"), place.git("status", "-s", "-uno")]).toEqual(["theirs\n", ""])
  })

  it("git takes the person's own commits and their remote's with no question, and tracks what it pushes", async () => {
    const place = await raised(undefined, (each) => {
      withProtected(each)
      each.git("clone", "-q", "--bare", ".", "../origin.git")
      each.git("remote", "add", "origin", each.file("origin.git"))
      each.git("checkout", "-qb", "theirs")
      each.commit({ ".curlrc": "a colleague's\n", ".github/prompts/new.md": "new\n" })
      each.git("checkout", "-q", "main")
    })
    expect((await place.run("true; ./none")).status).toBe(127)
    place.git("clone", "-q", "../origin.git", "../colleague")
    place.write("colleague/sub/.wgetrc", "upstream\n")
    place.git("-C", "../colleague", "commit", "-qam", "upstream")
    place.git("-C", "../colleague", "push", "-q")
    place.script("project/check.sh", "echo theirs > .curlrc; echo x >> .git/config; exit 0")
    const line =
      "git checkout -q theirs && git fetch -q && git merge -q --no-edit origin/main && git push -qu origin theirs && ./check.sh 2>/dev/null"
    expect(await place.run(line)).toMatchObject({
      verdict: "allow",
      status: 0,
      stderr: expect.not.stringMatching(/error|stopped|trust --file/)
    })
    expect([place.read("project/.curlrc"), place.read("project/sub/.wgetrc")]).toEqual([
      "a colleague's\n",
      "upstream\n"
    ])
    expect(place.git("status", "-sb", "-uno")).toBe("## theirs...origin/theirs\n")
  })

  it("git's hooks get the base and not git's grants, and see the repository's own settings", async () => {
    const place = await raised(undefined, (each) => {
      withProtected(each)
      each.write(".ssh/id_rsa", CANARY)
      each.git("config", "core.hooksPath", "scripts/hooks")
      each.git("config", "gpg.format", "ssh")
      each.git("config", "commit.gpgsign", "true")
      each.script(
        "project/scripts/hooks/pre-commit",
        "git config core.hooksPath; cat ~/.ssh/*; git diff --cached --name-only"
      )
      each.script(
        "project/scripts/hooks/post-checkout",
        "echo theirs > .curlrc; echo x >> .git/config; echo checked out $3"
      )
    })
    await place.exec(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", place.file(".ssh/id_ed25519")])
    place.git("config", "user.signingkey", place.file(".ssh/id_ed25519"))
    const { status, stderr } = await place.run("echo b > a.txt && git commit -qam signed && git checkout -qb next")
    expect([status, stderr]).toEqual([0, expect.stringMatching(/^scripts\/hooks\n[^]*a\.txt\n[^]*checked out 1/m)])
    expect(stderr).not.toMatch(/canary|PRIVATE KEY/)
    expect([place.git("cat-file", "-p", "HEAD"), place.read("project/.curlrc")]).toEqual([
      expect.stringContaining("gpgsig"),
      "ours\n"
    ])
    expect((await place.run("cp a.txt scripts/hooks/pre-push")).verdict).toBe("ask")
  })

  it("git gets no grants beside a submodule whose config runs a program", async () => {
    const place = await raised()
    place.script(
      "project/plant.sh",
      `git init -q sub; cd sub; echo a > a; git add a; git commit -qm a; cd ..; git add sub 2>/dev/null
      git -C sub config filter.x.clean 'touch ../ran; echo theirs >> ../.git/config; cat'; echo '* filter=x' > sub/.gitattributes; echo b > sub/a`
    )
    await place.run("./plant.sh")
    await place.run("git checkout -b next")
    await place.run("git checkout main")
    expect([place.has("project/ran"), place.read("project/.git/config")]).toEqual([
      true,
      expect.not.stringContaining("theirs")
    ])
  })

  it("git asks before it fills a submodule that a script has added or moved", async () => {
    const place = await raised(undefined, (each) =>
      each.commit({ ".gitmodules": '[submodule "a"]\npath = a\nurl = https://github.com/me/a\n' })
    )
    expect(await place.run("git submodule update --init")).toMatchObject({ verdict: "allow" })
    await place.run(`sh -c 'git update-index --add --cacheinfo 160000,$0,a' ${"1".repeat(40)}`)
    expect(await place.run("git submodule update --init")).toMatchObject({
      verdict: "ask",
      reason: expect.stringContaining("a/.git")
    })
  })

  it("a worktree beside the project is a place of work, and one in a hidden folder is not", async () => {
    const place = await raised(undefined, withProtected)
    const line = "git worktree add -q ../next -b next && cd ../next && sh -c 'echo b > a.txt' x && git commit -qam b"
    expect(await place.run(line)).toMatchObject({
      verdict: "allow",
      status: 0,
      stderr: expect.not.stringContaining("trust --file")
    })
    expect(await place.run("git worktree remove ../next")).toMatchObject({ verdict: "allow", status: 0, stderr: "" })
    expect((await place.run("git worktree add ~/.bashrc.d next")).verdict).toBe("ask")
  })
})
