import { expect, it } from "@effect/vitest"
import { ancestry, isWithin } from "../../src/classify/path.js"
import { below, belowAny, exactlyAny, inLayers } from "../../src/sandbox/seatbelt/filters.js"
import { seeded } from "../support/seeded.js"
import { readProfile } from "./readProfile.js"

const NAMES = ["a", "a.b", "axb", "c+", "constructor", "d e", "ø", "(f)", "long-name-".repeat(6)]
const SEEDS = [1, 2, 3, 4, 5, 6]

/** Few names, so that many folders are alike. */
const pathsFrom = (seed, count) => {
  const random = seeded(seed)
  const name = () => NAMES[random(NAMES.length)]
  return Array.from({ length: count }, () => `/${Array.from({ length: 2 + random(3) }, name).join("/")}`)
}
const inMany = (names) => Array.from({ length: 60 }, (_, index) => names.map((name) => `/p/checkout.${index}${name}`))

const allowing = (filters) => readProfile(`(deny default) (allow read ${filters.join(" ")})`)

it.each(SEEDS)("folded filters match just what the paths would, with the seed %i", (seed) => {
  const paths = [...pathsFrom(seed, 60), ...inMany(pathsFrom(seed + 10, 4)).flat()]
  const tried = [...paths.flatMap((path) => [...ancestry(path), `${path}/x`, `${path}x`]), ...pathsFrom(seed + 20, 200)]
  const [wide, narrow] = [belowAny(paths), exactlyAny(paths)]
  const [isBelow, isExactly] = [allowing(wide), allowing(narrow)]
  for (const path of new Set(tried)) {
    expect(isBelow("read", path), path).toBe(paths.some((each) => isWithin(path, each)))
    expect(isExactly("read", path), path).toBe(paths.includes(path))
  }
  expect(Math.max(...[...wide, ...narrow].map((filter) => Buffer.byteLength(filter)))).toBeLessThan(1025)
})

it.each(SEEDS)("layers give each path the verdict of its deepest place, with the seed %i", (seed) => {
  const places = pathsFrom(seed, 300).map((path, index) => [path, index % 2 === 0 ? "allow" : "deny"])
  const rules = inLayers(places, "deny").map(([verdict, paths]) => `(${verdict} read ${paths.map(below).join(" ")})`)
  const [may, verdicts] = [readProfile(`(deny default) ${rules.join(" ")}`), new Map(places)]
  for (const path of [...verdicts.keys(), ...pathsFrom(seed + 10, 100)])
    expect(may("read", path), path).toBe(ancestry(path).flatMap((each) => verdicts.get(each) ?? [])[0] === "allow")
})
