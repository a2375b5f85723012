import { cpSync } from "node:fs"
import { join } from "node:path"
import { expect, it } from "@effect/vitest"
import { Home } from "../support/Home.js"
import { ROOT } from "../support/paths.js"

const STORED = join(ROOT, "packages/app/test/stored/format-1")

const storedHome = () => {
  const home = new Home(null)
  cpSync(STORED, home.root, { recursive: true })
  return home
}

it("a home and a bundle of format 1 verify, whole", async () => {
  const home = storedHome()
  const { ok, sessions } = await home.json("verify")
  expect([ok, ...sessions.map(({ session, records, erased }) => `${session} ${records} ${erased.length}`)]).toEqual([
    true,
    "default 15 1",
    "mended 3 0",
    "retired 0 0"
  ])
  // Nobody signed that release's removals.
  const strict = await home.json("verify", "--public-key", "signer.pub")
  expect(
    strict.sessions.flatMap(({ session, findings }) => findings.map(({ message }) => `${session}: ${message}`))
  ).toEqual([expect.stringMatching(/^retired: .*unsigned/)])
  await home.ok("verify", "--bundle", "default.tar", "--public-key", "signer.pub", "--head", sessions[0].head)
  expect(await home.ok("log", "default", "--show", "9")).toContain("a secret that stays")
  expect(await home.json("pins", "list")).toMatchObject([{ server: "a", tools: 1 }])
  expect((await home.json("gc", "--dry-run")).unused).toEqual([])
})

it("its sessions go on from their states", async () => {
  const home = storedHome()
  const [refused] = await home.play(["send"])
  expect(refused.text).toMatch(/a\.web \(record 0\).*a\.secret \(record 6\) made it secret, untrusted/)
  expect([await home.state("mended"), await home.state("retired")]).toEqual(["secret, untrusted", "private, untrusted"])
  await home.ok("verify")
})
