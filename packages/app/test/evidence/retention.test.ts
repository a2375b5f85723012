import { readdirSync, rmSync } from "node:fs"
import { expect, it } from "@effect/vitest"
import { Home, POLICY } from "../support/Home.js"

const verifying = (home, ...flags) => home.cli("verify", "--public-key", home.file("home/seal.pub"), ...flags)
const failsWith = (text) => ({ status: 1, stdout: expect.stringContaining(text) })
const [JOURNAL, STATE, NOTE] = [
  "home/journal/default.jsonl",
  "home/broker/sessions/default.json",
  "home/resets/default.json"
]

it("a removal is signed, names its head, and keeps the state from going down", async () => {
  const home = new Home()
  await home.play(["secret"])
  const { hash } = JSON.parse(home.lines().at(-1))
  expect(await home.ok("session", "remove", "--older-than", "90d", "--yes")).toContain("No session")
  await home.ok("session", "remove", "--older-than", "0s", "--yes")
  expect(await verifying(home, "--head", hash)).toMatchObject({ status: 0, stdout: expect.stringContaining(hash) })
  rmSync(home.file(STATE))
  expect(await verifying(home)).toMatchObject(failsWith("lower than"))
})

it("a note that is unsigned, another home's, or another session's excuses nothing", async () => {
  const [home, other] = [new Home(), new Home()]
  for (const each of [home, other]) await each.play(["x"])
  await home.play(["x"], ["--session", "second"])
  await home.ok("session", "remove", "second", "--yes")
  await other.ok("session", "remove", "default", "--yes")
  rmSync(home.file(JOURNAL))

  home.write(NOTE, '{"kind":"removed","ts":"2026-01-01T00:00:00.000Z"}\n')
  expect(await home.ok("verify")).toContain("unsigned")
  expect(await verifying(home)).toMatchObject(failsWith("unsigned"))
  home.write(NOTE, other.read(NOTE))
  expect([await verifying(home), await home.cli("verify")]).toMatchObject([
    failsWith("another key"),
    failsWith("forged")
  ])
  home.write(NOTE, home.read("home/resets/second.json"))
  expect(await verifying(home)).toMatchObject(failsWith("forged"))
})

it("a removal does not excuse the loss of records that came after it", async () => {
  const home = new Home()
  await home.play(["x"])
  await home.ok("session", "remove", "default", "--yes")
  await home.play(["x"])
  rmSync(home.file(JOURNAL))
  expect(await verifying(home)).toMatchObject(failsWith("missing"))
})

it("a bundle without secrets verifies and says so, and that excuses no gap in the home or in a later bundle", async () => {
  const home = new Home(`${POLICY}keep: { secrets: true }\n`)
  await home.play([
    ["x", { text: "ordinary" }],
    ["secret", { text: "hunter2" }]
  ])
  await home.ok("export", "--without-secrets", "--out", "part.tar")
  expect(home.read("part.tar")).toContain("ordinary")
  expect(home.read("part.tar")).not.toContain("hunter2")
  expect(await verifying(home, "--bundle", "part.tar")).toMatchObject({
    status: 0,
    stdout: expect.stringContaining("was left out")
  })

  await home.ok("export", "--out", "whole.tar")
  const [folder] = readdirSync(home.file("home/blobs")).filter((name) => name.length === 2)
  await home.exec(["tar", "--delete", "-f", "whole.tar", `blobs/${folder}`])
  expect(await verifying(home, "--bundle", "whole.tar")).toMatchObject(failsWith("is missing"))
  await home.ok("export", "--without-secrets", "--out", "part.tar")
  rmSync(home.file(`home/blobs/${folder}`), { recursive: true })
  expect(await verifying(home)).toMatchObject(failsWith("is missing"))
})
