import { describe, expect, it } from "@effect/vitest"
import * as Sandbox from "../../../src/sandbox/Sandbox.js"
import { Workplace } from "../../support/Workplace.js"

const CI = ".github/workflows/ci.yml"
const TRUSTING = "version: 1\ntrust: { repositories: [git.example/me/app] }\n"

/** A project whose remote has its one workflow. No sandbox is needed to ask git, so none is given. */
const project = async (policy = TRUSTING) => {
  const place = new Workplace(policy)
  place.sandbox = Sandbox.layerTest(new Map(), { by: "nobody", why: "it is off" })
  place.commit({ [CI]: "on: push\n" })
  place.git("remote", "add", "origin", "https://git.example/me/app.git")
  place.git("update-ref", "refs/remotes/origin/main", "HEAD")
  return place.begin()
}
const answerTo = (place, command) => place.before("Bash", { command })
const ABOUT_WORKFLOW = { verdict: "ask", reason: expect.stringContaining("workflow") }

describe("a push to a trusted repository", () => {
  it.each([
    "git push",
    "git push -u origin main",
    "git push https://git.example/me/app.git HEAD:other",
    "git add -A && git commit -m a && git push",
    "git checkout -b new && git commit -am a && git push origin new"
  ])("passes as %s while it changes no workflow", async (command) => {
    const place = await project()
    place.commit({ "b.txt": "b" })
    place.git("checkout", "-qb", "stale")
    place.commit({ [CI]: "on: schedule\n" })
    place.git("checkout", "-q", "main")
    expect(await answerTo(place, command)).toMatchObject({ verdict: "allow" })
  })

  it.each([
    "git push origin side",
    "git push origin +side:main",
    "git push origin side~1:main",
    "git push --all",
    "git push --tags",
    "git push origin 'refs/heads/*'",
    "git checkout side && git push",
    "git merge side && git push"
  ])("asks as %s for a workflow that a commit changed and the next restored", async (command) => {
    const place = await project()
    place.git("checkout", "-qb", "side")
    place.commit({ [CI]: "on: schedule\n" })
    place.commit({ [CI]: "on: push\n" })
    place.git("tag", "v1")
    place.git("checkout", "-q", "main")
    expect(await answerTo(place, command)).toMatchObject(ABOUT_WORKFLOW)
  })

  it.each([
    [CI, "git commit -am a && git push"],
    [".github/workflows/new.yml", "git add . && git commit -m a && git push"],
    [".gitlab-ci.yml", "git add . && git commit -m a && git push"],
    ["b.txt", `echo a > ${CI} && git commit -am a && git push`],
    ["b/workflows/new.yml", "cp -r b/. .github && git add . && git commit -m a && git push"],
    ["b.patch", "git apply --index b.patch && git commit -m a && git push"]
  ])("asks after an edit to %s, for %s", async (file, command) => {
    const place = await project()
    place.write(`project/${file}`, "on: schedule\n")
    expect(await answerTo(place, command)).toMatchObject({ verdict: "ask" })
  })

  it("asks where git's config chooses the branches, or where only another remote has the commit", async () => {
    const place = await project()
    place.git("checkout", "-qb", "side")
    place.commit({ [CI]: "on: schedule\n" })
    place.git("update-ref", "refs/remotes/fork/side", "HEAD")
    place.git("checkout", "-q", "main")
    place.git("config", "push.default", "matching")
    expect(await answerTo(place, "git push")).toMatchObject(ABOUT_WORKFLOW)
  })

  it("asks if git cannot answer", async () => {
    const place = await project()
    place.write("project/.git/packed-refs", "damaged\n")
    expect((await answerTo(place, "git push")).reason).toContain("git could not be asked")
  })
})

it("no yes for the repository covers a workflow, and a yes for a workflow covers that version", async () => {
  const place = await project("version: 1\n")
  expect(await place.shell("git push"), "the first push").toBe("ask")
  place.commit({ [CI]: "on: schedule\n" })
  expect(await answerTo(place, "git push"), "with the conversation's own yes").toMatchObject(ABOUT_WORKFLOW)
  await place.begin("c2")
  expect(await place.shell("git push"), "with the remembered yes").toBe("ask")
  expect(await place.shell("git push"), "the same version").toBe("allow")
  place.commit({ [CI]: "on: issues\n" })
  expect(await place.shell("git push"), "another version").toBe("ask")
})
