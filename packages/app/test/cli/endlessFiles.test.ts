import { expect, it } from "@effect/vitest"
import { Home } from "../support/Home.js"
import { BIN } from "../support/paths.js"

it.each([
  ["policy check /dev/zero", "256 KiB"],
  ["policy test /dev/zero", "256 KiB"],
  ["policy check based.yaml", "256 KiB"],
  ["init --dry-run /dev/zero", "32 MiB"]
])("%s is refused with the limit of %s", async (line, limit) => {
  const home = new Home()
  home.write("based.yaml", "version: 1\nbase: /dev/zero\n")
  expect(await home.cli(...line.split(" "))).toMatchObject({
    status: 1,
    stderr: expect.stringContaining(`longer than the limit of ${limit}`)
  })
})

it("a policy may come through a pipe, but not through one with no end", async () => {
  const check = (source) =>
    new Home().exec(["bash", "-c", `"$0" "$1" policy check <(${source})`, process.execPath, BIN])
  expect(await check("echo 'version: 1'")).toMatchObject({ status: 0 })
  expect((await check("yes '# more'")).stderr).toContain("longer than the limit of 256 KiB")
})
