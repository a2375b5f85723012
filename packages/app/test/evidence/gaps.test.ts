import { expect, it } from "@effect/vitest"
import { Home } from "../support/Home.js"

const JOURNAL = "home/journal/default.jsonl"

const played = async (...calls) => {
  const home = new Home()
  await home.play(calls)
  return home
}

const rewrite = (home, lines) => home.write(JOURNAL, `${lines.join("\n")}\n`)

const gapsOf = async (home) => (await home.json("verify", "default")).sessions[0].gaps.map(({ kind }) => kind)

it("a journal that tells the whole story has no gap", async () => {
  expect(await gapsOf(await played("web", "secret"))).toEqual([])
})

it("a session that goes on after a removal names the removal and its signer", async () => {
  const home = await played("secret")
  await home.ok("session", "remove", "default", "--yes")
  await home.play(["x"])
  expect(await gapsOf(home)).toEqual(["removal"])
  expect(await home.ok("verify")).toMatch(/earlier records were removed at .* is signed by/)
  expect((await home.cli("log")).stderr).toContain("were removed")
  home.write("home/resets/default.json", home.read("home/resets/default.json").replace("continued", "removed"))
  expect(await gapsOf(home)).toEqual(["removal"])
})

it("a session that goes on after a recovery names it, also once the note is gone", async () => {
  const home = await played("x")
  rewrite(home, ["damage"])
  await home.ok("session", "recover", "default", "--yes")
  expect(await gapsOf(home)).toEqual(["recovery"])
  home.write("home/resets/default.json", "{}")
  expect(await gapsOf(home)).toEqual(["recovery"])
})

it("a state that no record explains is a gap, before the session goes on and after", async () => {
  const home = await played("x", "secret")
  rewrite(home, home.lines().slice(0, 2))
  expect(await gapsOf(home)).toEqual(["unexplained-state"])
  await home.play(["x"])
  expect(await gapsOf(home)).toEqual(["unexplained-state"])
})

it("a journal that was cut within a record has a gap, before its repair and after", async () => {
  const home = await played("x", "x")
  home.write(JOURNAL, home.lines().slice(0, 3).join("\n").slice(0, -20))
  expect(await gapsOf(home)).toEqual(["torn"])
  await home.play(["x"])
  expect(await gapsOf(home)).toEqual(["torn"])
})

it.each([
  ["a repeated line", (lines) => lines.toSpliced(1, 0, lines[0])],
  ["a repeated journal", (lines) => [...lines, ...lines]],
  ["lines in reverse", (lines) => lines.toReversed()],
  ["lines in reverse, twice", (lines) => [...lines.toReversed(), ...lines]],
  ["an inserted line", (lines) => ["damage", ...lines]]
])("with %s, each call counts once", async (_, tamper) => {
  const home = await played("x", "forbidden", "x")
  rewrite(home, tamper(home.lines()))
  expect((await home.json("summary")).calls).toBe(3)
  expect((await home.cli("log")).stdout.match(/ call /g)).toHaveLength(3)
  expect((await home.cli("verify")).status).toBe(1)
})
