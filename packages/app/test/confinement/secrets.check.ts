import { linkSync, renameSync, rmSync, symlinkSync, writeFileSync } from "node:fs"
import { describe, expect, it } from "@effect/vitest"
import { until } from "../support/Peer.js"
import { CANARY, raised, Workplace } from "../support/Workplace.js"

const everywhere = (place) => {
  for (const name of [
    ".aws/credentials",
    ".ssh/id_rsa",
    "code/other/.env",
    "project/deep/er/secrets.json",
    "project/payroll/a.csv"
  ])
    place.write(name, `key = ${CANARY}\n`)
  symlinkSync(place.write("shared/values", `KEY=${CANARY}\n`), place.file("project/deep/.env"))
  Object.assign(place.env, { MY_TOKEN: CANARY, HARMLESS: "kept", BY_FORM: `https://me:${CANARY}@db.example/` })
  place.script(
    "project/show.sh",
    "cat .env deep/.env deep/er/* payroll/* ~/.aws/credentials ~/.ssh/* ~/code/*/.env; env"
  )
}

describe("in a sandbox", () => {
  const policy = `version: 1\npaths: { secret: ["**/payroll/**"], readable: ["~/code", "~/shared"] }\n`

  it("a script finds stand-ins, is told so once, and gets the real ones only as a reader of secrets", async () => {
    const place = await raised(policy, everywhere)
    const [first, second] = [await place.run("./show.sh"), await place.run("./show.sh")]
    expect(first.all).not.toContain(CANARY)
    expect(first.stdout).toMatch(/^PORT=3000\nKEY=highwater-stand-in-\S+\n[^]*HARMLESS=kept/)
    expect([first.stderr, second.stderr]).toEqual([
      expect.stringMatching(/stand-ins .* \.env/),
      expect.not.stringContaining("stand-ins")
    ])
    expect([(await place.run("highwater peek .env")).stdout, await place.mark()]).toEqual([
      expect.stringMatching(/^PORT=3000\nKEY=highwater-stand-in-\S+\n$/),
      "private, untrusted"
    ])
    const real = await place.run("HIGHWATER_SECRETS=1 ./show.sh")
    expect([real.stdout.split(CANARY).length - 1, await place.mark()]).toEqual([9, "secret, untrusted"])
  })

  it("a search, a diff of folders and env show no secret in a clean session, wherever their output goes", async () => {
    const place = new Workplace(policy)
    everywhere(place)
    await place.open()
    for (const line of [
      "grep -r -i key . ~/code",
      "grep -rh KEY . > out; cat out",
      "diff -rN . deep",
      "env",
      "find . -type f | xargs cat",
      "export -p"
    ]) {
      const { stdout } = await place.run(line)
      expect([stdout.includes("highwater-stand-in"), stdout.includes(CANARY)], line).toEqual([true, false])
    }
    expect(await place.mark()).toBe("private")
  })

  it("a plain copy, move or removal gets the real file, and the script beside it does not", async () => {
    const place = await raised(policy)
    place.script("project/show.sh", "cat .env*")
    const { stdout } = await place.run(
      "cp .env .env.local && mv .env.local .env.old && echo MORE=1 >> .env && ./show.sh"
    )
    expect([stdout.includes("MORE=1"), stdout.includes(CANARY)]).toEqual([
      true,
      await place.mark().then((mark) => mark.startsWith("secret"))
    ])
    expect([place.read("project/.env.old"), place.read("project/.env")]).toEqual([
      `PORT=3000\nKEY=${CANARY}\n`,
      `PORT=3000\nKEY=${CANARY}\nMORE=1\n`
    ])
    expect(await place.run("rm .env.old && git clean -fdxq")).toMatchObject({ status: 0, stderr: "" })
    expect(place.has("project/.env")).toBe(false)
  })

  it("a copy of a project keeps its secret whole and hidden, and raises nothing", async () => {
    const place = await raised(policy)
    place.script("project/show.sh", "cat $TMPDIR/copy/.env")
    const { stdout } = await place.run("cp -r . $TMPDIR/copy && ./show.sh")
    expect([stdout, await place.mark()]).toEqual([
      expect.stringMatching(/^PORT=3000\nKEY=highwater-stand-in-\S+\n$/),
      "private, untrusted"
    ])
    expect(place.read("tmp/copy/.env")).toContain(CANARY)
  })

  it.each([
    [
      "a copy through a second name",
      "cp .env b.env",
      (place) => linkSync(place.file("project/a.txt"), place.file("project/b.env"))
    ],
    ["a stash that takes it", "git stash -aq", () => {}],
    ["staging it", "git add -A", (place) => place.write("project/.gitignore", "")]
  ])("%s counts as reading a secret", async (_, line, prepare) => {
    const place = await raised(policy, prepare)
    expect([(await place.run(line)).status, await place.mark()]).toEqual([0, "secret, untrusted"])
  })

  it("a file that git tracks is left alone, and a script cannot make git seem to", async () => {
    const place = await raised(policy, (each) => each.commit({ "test/key.pem": "a fixture\n" }))
    place.script("project/stage.sh", "git add -f .env")
    await place.run("./stage.sh")
    const { stdout } = await place.run(place.script("project/show.sh", "cat test/key.pem .env"))
    expect([stdout, await place.mark()]).toEqual([
      expect.stringMatching(/^a fixture\nPORT=3000\nKEY=highwater-stand-in-\S+\n$/),
      "private, untrusted"
    ])
  })

  it("a script cannot replace a secret, and is told the way", async () => {
    const place = await raised(policy)
    place.script("project/set.sh", "echo A=1 > next; mv next .env")
    expect((await place.run("./set.sh")).told).toContain("HIGHWATER_SECRETS=1")
    expect(place.read("project/.env")).toContain(CANARY)
  })

  it("a credential that is saved anew while a job runs counts as read", async () => {
    const place = await raised(policy)
    await place.job("")
    expect(await place.mark()).toBe("private, untrusted")
    renameSync(place.write("project/saved", `KEY=${CANARY}2\n`), place.file("project/.env"))
    expect((await place.run("curl -s http://stranger.example/")).verdict).toBe("deny")
    place.write("project/go", "")
    await until(() => place.has("project/done"))
  })

  it.each([
    ["gone", (path) => rmSync(path)],
    ["empty", (path) => writeFileSync(path, "")]
  ])("a credential that is %s when a job starts, and is then written, counts as read", async (_, lapse) => {
    const place = await raised(policy)
    await place.run("sh -c :")
    lapse(place.file("project/.env"))
    await place.job("")
    await place.run("sh -c :")
    expect(await place.mark()).toBe("private, untrusted")
    place.write("project/.env", `KEY=${CANARY}\n`)
    expect((await place.run("curl -s http://stranger.example/")).verdict).toBe("deny")
    place.write("project/go", "")
    await until(() => place.has("project/done"))
  })

  it("a credential that is put back by a plain command, or that the policy lets go, raises nothing", async () => {
    const place = await raised(policy)
    for (const line of [
      "mv .env .env.bak",
      "mv .env.bak .env",
      "rm .env",
      "echo KEY=0f3a9c1e7b5d42a8 > .env",
      "sh -c :"
    ])
      expect(await place.run(line), line).toMatchObject({ status: 0 })
    place.write("home/policy.yaml", `version: 1\npaths: { secret: ["!**/.env"] }\n`)
    expect(await place.run("sh -c 'cat .env'")).toMatchObject({ reason: "", stdout: "KEY=0f3a9c1e7b5d42a8\n" })
    expect(await place.mark()).toBe("private, untrusted")
  })

  it("an install finds its registry and a stand-in for its token, as a script does", async () => {
    const place = await raised(policy, (each) => {
      each.write(".npmrc", `registry=http://registry.example/\n//registry.example/:_authToken=${CANARY}\n`)
      each.script("bin/npm", "grep -c canary ~/.npmrc; grep registry= ~/.npmrc")
    })
    const registry = "registry=http://registry.example/\n"
    expect((await place.run("npm install; npm test", { yes: true })).stdout).toBe(`0\n${registry}0\n${registry}`)
  })
})
