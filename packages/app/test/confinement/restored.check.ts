/** A `.env` file that is put back from a copy is masked as it was, and no other secret gains by taking its name. */

import { expect, it } from "@effect/vitest"
import { CANARY, Workplace } from "../support/Workplace.js"

const PRIVATE_TEXT = "PHRASE=open sesame"

/** Each line runs in a conversation of its own, and the last conversation has run nothing. */
const after = async (lines) => {
  const place = new Workplace()
  place.write("project/id_rsa", `${PRIVATE_TEXT}\n`)
  place.script("project/show.sh", "cat .env")
  await place.open()
  for (const [at, line] of lines.entries()) {
    expect(await place.run(line), line).toMatchObject({ status: 0 })
    await place.begin(`later${at}`)
  }
  return place
}

it.each([
  [["gzip .env", "gunzip .env.gz"]],
  [["cp .env env.backup", "cp env.backup .env"]],
  [["mv .env old && gzip old", "gzip -d old.gz && mv old .env"]]
])("it has its stand-ins again after %j", async (lines) => {
  const place = await after(lines)
  for (const line of ["./show.sh", "cat .env"])
    expect((await place.run(line)).stdout, line).toMatch(/^PORT=3000\nKEY=highwater-stand-in/)
  expect(await place.mark()).not.toContain("secret")
  expect(place.read("project/.env")).toContain(CANARY)
})

it.each([
  [["cp id_rsa .env"]],
  [["gzip id_rsa && mv id_rsa.gz .env.gz", "gunzip -f .env.gz"]],
  [["cp .env env.backup", "cat id_rsa >> env.backup", "cp env.backup .env"]],
  [["cp .env env.backup", "rev env.backup > turned && cp turned .env"]]
])("it is hidden whole after %j", async (lines) => {
  const { stdout } = await (await after(lines)).run("./show.sh")
  expect(stdout).toContain("highwater hides this file")
  expect(stdout).not.toContain(PRIVATE_TEXT)
})

it("a copy into which another secret's stand-in was restored is no `.env` file any more", async () => {
  const place = await after(["cp .env env.backup"])
  place.script("project/take.sh", "cat id_rsa > taken")
  for (const line of ["./take.sh", "cp taken env.backup"]) await place.run(line)
  expect(place.read("project/env.backup")).toContain(PRIVATE_TEXT)
  await place.run("cp env.backup .env")
  await place.begin("last")
  expect((await place.run("./show.sh")).stdout).toContain("highwater hides this file")
})

it("one that is hidden whole says why, and the person's word ends that", async () => {
  const place = await after(["cp id_rsa .env"])
  place.write("project/.env", `PORT=3000\nKEY=${CANARY}\n`)
  expect((await place.run("./show.sh")).all).toContain("all of .env is hidden, because a secret was copied there")
  await place.run("cat .env")
  expect(JSON.stringify(await place.json("status", place.session))).toContain("into which a secret was copied")
  await place.exec(["highwater", "trust", "--yes", "--file", place.file("project/.env")])
  await place.begin("last")
  expect((await place.run("./show.sh")).stdout).toMatch(/^PORT=3000\nKEY=highwater-stand-in/)
})
