import { expect, it } from "@effect/vitest"
import { Workplace } from "../support/Workplace.js"

const CI = ".github/workflows/ci.yml"

/** The web here speaks no git, so a push that starts fails there. What counts is whether it got that far. */
const project = async () => {
  const place = new Workplace("version: 1\ntrust: { repositories: [git.example/me/app] }\n")
  place.answer = (_, response) => response.writeHead(404).end()
  place.commit({ [CI]: "on: push\n" })
  place.git("remote", "add", "origin", "http://git.example/me/app.git")
  place.git("update-ref", "refs/remotes/origin/main", "HEAD")
  return place.open()
}
const LINE = "./edit.sh && git commit -qam edit && git push origin main"

it("a script's edit of an ordinary file is pushed unasked", async () => {
  const place = await project()
  place.script("project/edit.sh", "echo b > a.txt")
  expect(await place.run(LINE)).toMatchObject({ verdict: "allow" })
  expect(place.web.join()).toContain("git-receive-pack")
})

/** By git's plumbing, so that it works whether or not a script may write the workflow's own file. */
const COMMIT = `blob=$(echo 'on: schedule' | git hash-object -w --stdin)
git update-index --cacheinfo 100644,$blob,${CI}
git update-ref HEAD $(git commit-tree -p HEAD -m edit $(git write-tree))`

it.each([
  ["", ""],
  [", though it moves the remote's branch too", "git update-ref refs/remotes/origin/main HEAD"]
])("a workflow that a script commits in the same line is not pushed unasked%s", async (_, more) => {
  const place = await project()
  place.script("project/edit.sh", `${COMMIT}\n${more}`)
  const { all } = await place.run("./edit.sh && git push origin main")
  expect(all).toContain(`git was not started: it pushes a change to ${CI}`)
  expect(place.web).toEqual([])

  expect(await place.run("git push origin main", { yes: true }), "by itself").toMatchObject({ verdict: "ask" })
  expect(place.web.join(), "after the yes").toContain("git-receive-pack")
})

it("a first curl gets its page after the yes, though the page itself raises the session", async () => {
  const place = await project()
  expect(await place.run("curl -s http://docs.example/a", { yes: true })).toMatchObject({ verdict: "ask", status: 0 })
  expect(await place.run("curl -s http://docs.example/a"), "again").toMatchObject({ verdict: "allow", status: 0 })
  expect(place.web).toHaveLength(2)
})
