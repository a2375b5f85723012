import { existsSync } from "node:fs"
import { delimiter, join } from "node:path"
import { expect } from "@effect/vitest"

export const chromiumPath = () => {
  const onPath = process.env.PATH.split(delimiter).map((directory) => join(directory, "chromium"))
  const path = process.env.CHROMIUM ?? onPath.find((each) => existsSync(each))
  expect(path, "chromium must be on the PATH, or named in CHROMIUM").toBeDefined()
  return path
}
