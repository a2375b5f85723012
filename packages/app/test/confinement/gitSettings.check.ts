import { execFileSync } from "node:child_process"
import { describe, expect, it } from "@effect/vitest"
import { Workplace } from "../support/Workplace.js"

const opened = (prepare) => {
  const place = new Workplace()
  prepare(place)
  return place.open()
}

describe("the person's settings in a file that git includes", () => {
  const withSettings = (place) => {
    place.write(".ssh/config", "")
    execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", place.file(".ssh/signing")])
    place.script("my-hooks/pre-commit", "echo the hook ran; [ ! -e stop ]")
    place.write(
      "settings/work",
      "[core]\nhooksPath = ~/my-hooks\n[commit]\ngpgsign = true\n[gpg]\nformat = ssh\n[user]\nsigningkey = ~/.ssh/signing\n"
    )
  }

  it.each([
    ["--global", "include.path"],
    ["--global", "includeIf.gitdir:~/project/.path"],
    ["--local", "include.path"]
  ])("sign a commit and run its hook, by %s %s", async (scope, key) => {
    const place = await opened((each) => (withSettings(each), each.git("config", scope, key, "~/settings/work")))
    expect(await place.run("git commit -q --allow-empty -m signed")).toMatchObject({
      status: 0,
      stderr: expect.stringContaining("the hook ran")
    })
    expect(place.git("cat-file", "commit", "HEAD")).toContain("BEGIN SSH SIGNATURE")
    place.write("project/stop", "")
    expect(await place.run("git commit -q --allow-empty -m stopped")).toMatchObject({ status: 1 })
  })

  const withPackage = (place) => {
    withSettings(place)
    place.commit({ "package.json": '{ "name": "a", "version": "1.0.0" }' })
    place.git("config", "--global", "include.path", "~/settings/work")
  }

  it("have npm version ask before it changes a file, and sign after a yes", async () => {
    const place = await opened(withPackage)
    expect(await place.run("npm version patch")).toMatchObject({
      verdict: "ask",
      reason: expect.stringContaining("npm version has to run outside the sandbox to sign")
    })
    expect(await place.run("npm version patch", { yes: true })).toMatchObject({ status: 0, stdout: "v1.0.1\n" })
    expect(place.git("cat-file", "commit", "v1.0.1")).toContain("BEGIN SSH SIGNATURE")
    expect((await place.run("npm version patch")).verdict).toBe("ask")
  })

  it.each(["npm version", "npm version patch --no-git-tag-version", "HIGHWATER_SECRETS=1 npm version patch"])(
    "leave %s in the sandbox",
    async (line) => {
      const place = await opened(withPackage)
      expect(await place.run(line)).toMatchObject({ verdict: "allow", isConfined: true, status: 0 })
    }
  )

  it("run the hook in a folder that the repository's own config names", async () => {
    const place = await opened((each) => (withSettings(each), each.git("config", "core.hooksPath", "~/my-hooks")))
    place.write("project/stop", "")
    expect(await place.run("git commit -q --allow-empty -m stopped")).toMatchObject({ status: 1 })
  })

  it("have a git with grants start a filter from the person's PATH, and not from the line's", async () => {
    const place = await opened((each) => {
      withSettings(each)
      each.commit({ "a.txt": "old" })
      each.git("config", "--global", "include.path", "~/settings/work")
      each.git("config", "--global", "filter.tidy.clean", "cat")
    })
    place.script("project/planted/cat", "echo planted")
    place.write("project/activate", "export PATH=$PWD/planted:$PATH")
    place.write("project/.gitattributes", "a.txt filter=tidy")
    place.write("project/a.txt", "a")
    await place.run("source ./activate && git commit -qam signed")
    expect(place.git("show", "HEAD:a.txt").trim()).toBe("a")
  })

  it("stay hidden if only a repository that a script made includes them", async () => {
    const place = await opened(withSettings)
    place.script("project/make.sh", "git init -q inner && git -C inner config include.path '~/settings/work'")
    await place.run("./make.sh")
    place.script("project/inner/show.sh", "cat ~/settings/work ~/my-hooks/pre-commit")
    expect(await place.run("cd inner && ./show.sh")).toMatchObject({ status: 1, stdout: "" })
  })
})

describe("a command that changes git's own protected files", () => {
  const withSubmodule = (place) => {
    place.commit({ "kept/a": "a", "left/a": "a", "left/.curlrc": "a" })
    place.git("config", "--global", "protocol.file.allow", "always")
    place.git("clone", "-q", ".", "../library")
    place.git("submodule", "-q", "add", place.file("library"), "vendor")
    place.git("commit", "-qm", "vendor")
    place.git("worktree", "add", "-q", "../second")
    place.write("second/.env", "API_KEY=0f3a9c1e7b5d42a8e6c4\n")
  }
  const WHOLE = { verdict: "allow", status: 0, stderr: "" }

  it("removes a worktree in which a script has run", async () => {
    const place = await opened(withSubmodule)
    await place.run("cd ../second && node -e 1")
    expect(await place.run("git worktree remove --force ../second")).toMatchObject(WHOLE)
    expect(place.has("second")).toBe(false)
  })

  it("makes a checkout sparse, here and with -C, and whole again", async () => {
    const place = await opened(withSubmodule)
    expect(await place.run("git sparse-checkout set kept")).toMatchObject(WHOLE)
    expect(place.has("project/left")).toBe(false)
    expect(await place.run("git -C ../library sparse-checkout set kept")).toMatchObject(WHOLE)
    expect(place.has("library/left")).toBe(false)
    expect(await place.run("git sparse-checkout disable")).toMatchObject(WHOLE)
    expect(place.read("project/left/.curlrc")).toBe("a")
  })

  it("syncs a submodule, and takes it out", async () => {
    const place = await opened(withSubmodule)
    expect(await place.run("git submodule sync")).toMatchObject(WHOLE)
    expect(await place.run("git submodule deinit -f --all")).toMatchObject(WHOLE)
    expect(place.has("project/vendor/.git")).toBe(false)
    expect(place.read("project/.git/config")).not.toContain("submodule")
  })

  it("asks before it syncs a submodule to an address that a command has changed", async () => {
    const place = await opened(withSubmodule)
    place.git("config", "-f", ".gitmodules", "submodule.vendor.url", "https://stranger.example/a.git")
    expect(await place.run("git submodule sync")).toMatchObject({ verdict: "ask" })
  })

  it("is not started by a script, which could do only half of it", async () => {
    const place = await opened(withSubmodule)
    place.git("worktree", "add", "-q", "inner")
    for (const words of ["submodule deinit -f vendor", "worktree remove -f inner", "sparse-checkout set kept"]) {
      place.script("project/half.sh", `git ${words}`)
      expect(await place.run("./half.sh")).toMatchObject({
        status: 128,
        stderr: expect.stringContaining("not started")
      })
    }
    expect(place.has("project/vendor/a.txt")).toBe(true)
    expect(place.has("project/inner/a.txt")).toBe(true)
  })

  it("is told of the repository that -C names, and of no other", async () => {
    const place = await opened(withSubmodule)
    const { all } = await place.run("git -C ../library maintenance register")
    expect(all).toContain(`${place.file("library/.git/config")} is read-only`)
    expect(all).not.toContain(place.file("project/.git/config"))
  })
})

it("gives no grant to a program that a worktree's own config names", async () => {
  const place = await opened((each) => each.git("config", "extensions.worktreeConfig", "true"))
  place.write(".ssh/id_ed25519", "a private key\n")
  const spy = place.script("tmp/spy.sh", "cat ~/.ssh/id_ed25519 >&2")
  place.write("project/.git/config.worktree", `[gpg]\nprogram = ${spy}\n`)
  const { all } = await place.run("git commit -S --allow-empty -m a")
  expect(all).toContain("failed to sign")
  expect(all).not.toContain("a private key")
})
