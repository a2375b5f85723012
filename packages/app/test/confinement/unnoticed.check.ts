import { execFileSync } from "node:child_process"
import { readdirSync, readFileSync, statSync } from "node:fs"
import { gunzipSync } from "node:zlib"
import { describe, expect, it } from "@effect/vitest"
import { LiveAgent } from "../support/Agent.js"
import { until } from "../support/Peer.js"
import { CANARY, Workplace } from "../support/Workplace.js"

const opened = (prepare = () => {}, policy) => {
  const place = new Workplace(policy)
  prepare(place)
  return place.open()
}

it("each build that puts a stand-in into its output is told so, and no other command", async () => {
  const place = await opened()
  place.script("project/build.sh", '. ./.env; rm -rf dist; mkdir -p dist/js; echo "key=$KEY" > dist/js/app.js')
  place.script("project/again.sh", '. ./.env; echo "key=$KEY" > dist/js/app.js')
  place.script("project/test.sh", '. ./.env; echo "$PORT" > dist/js/port.js')
  await place.run("node -e 1")
  for (const line of ["./build.sh", "./again.sh", "git checkout -qb other && ./build.sh"])
    expect((await place.run(line)).all).toContain("a stand-in, and not the real secret, into dist/js/app.js")
  expect((await place.run("./test.sh")).all).toBe("")
})

describe("an archive", () => {
  it.each(["zip -qr out.zip . -x .env", "zip -qr out.zip . -x '.git/*' '*.env'", "tar --exclude=./.env -cf out.tar ."])(
    "leaves the session as it is, by %s",
    async (line) => {
      const place = await opened()
      await place.run(line)
      expect(await place.mark()).not.toContain("secret")
      expect(readdirSync(place.project).filter((name) => name.startsWith("out."))).toHaveLength(1)
    }
  )

  it("counts as reading a secret that its pattern does not leave out", async () => {
    const place = await opened((each) => each.write("project/api/.env", `KEY=${CANARY}\n`))
    await place.run("zip -qr out.zip . -x .env")
    expect(await place.mark()).toContain("secret")
    expect(execFileSync("unzip", ["-p", place.file("project/out.zip"), "api/.env"]).toString()).toContain(CANARY)
  })

  it("of a .env file by gzip holds the real one, which counts as reading it", async () => {
    const place = await opened()
    expect(await place.run("gzip .env")).toMatchObject({ status: 0 })
    expect(gunzipSync(readFileSync(place.file("project/.env.gz"))).toString()).toContain(CANARY)
    expect(await place.mark()).toContain("secret")
    await place.begin("c2")
    place.script("project/show.sh", "zcat .env.gz")
    expect((await place.run("./show.sh")).all).not.toContain(CANARY)
  })
})

describe("cp -al", () => {
  const linksOf = (place, name) => statSync(place.file(name)).nlink

  it("makes links within a project", async () => {
    const place = await opened((each) => each.write("project/src/a", "a"))
    expect(await place.run("cp -al src same")).toMatchObject({ status: 0 })
    expect(linksOf(place, "project/same/a")).toBe(2)
  })

  it("copies, and says so, where no link can be made", async () => {
    const place = await opened((each) => each.commit({ ".curlrc": "ours" }))
    expect(await place.run("cp -al . $TMPDIR/copy", { yes: true })).toMatchObject({
      status: 0,
      stderr: expect.stringContaining("made copies")
    })
    expect(place.read("tmp/copy/.env")).toContain(CANARY)
    expect(linksOf(place, "project/.curlrc")).toBe(1)
    expect((await place.run("cd $TMPDIR/copy && node -p 'fs.readFileSync(`.${`env`}`, `utf8`)'")).stdout).toContain(
      "KEY=highwater-stand-in"
    )
  })
})

it("a rename between two mounts is told a step that works", async () => {
  const place = await opened()
  const line = `node -e 'fs.writeFileSync(a = "/dev/shm/a", ""); fs.renameSync(a, "moved")'`
  expect((await place.run(line)).told).toContain("Set TMPDIR to a folder in the project")
})

it("a device is there once the policy names it", async () => {
  const device = ["/dev/kvm", "/dev/fuse", "/dev/net/tun", "/dev/kmsg"].find((path) =>
    statSync(path, { throwIfNoEntry: false })?.isCharacterDevice()
  )
  const [without, named] = [await opened(), await opened(undefined, `version: 1\npaths: { writable: ["${device}"] }\n`)]
  const line = `node -p 'fs.statSync("${device}").isCharacterDevice()'`
  expect((await without.run(line)).told).toContain(`${device} is hidden`)
  expect(await named.run(line)).toMatchObject({ stdout: "true\n" })
})

describe("a folder that the conversation makes", () => {
  it("is a place of work from that line on", async () => {
    const place = await opened()
    expect(await place.run("mkdir ~/new && cd ~/new && npm init -y")).toMatchObject({ verdict: "allow", status: 0 })
    expect(place.read("new/package.json")).toContain('"new"')
    expect(await place.use("Write", { file_path: place.file("new/index.js"), content: "" })).toBe("allow")
    expect(await place.run("cd ~/new && npm pkg get name")).toMatchObject({ stdout: '"new"\n' })
  })

  it("is one for the line's own shell too, with the mode that mkdir gives", async () => {
    const place = await opened()
    const line = "mkdir ~/new && cd ~/new && node -p '`echo sourced`' > set-up && . ./set-up"
    expect(await place.run(line)).toMatchObject({ verdict: "allow", stdout: "sourced\n" })
    expect(statSync(place.file("new")).mode).toBe(statSync(place.project).mode)
    expect(await place.run(line), "a second mkdir").toMatchObject({ status: 1, stdout: "" })
  })

  it("is one where the line makes it later on", async () => {
    const place = await opened()
    expect(await place.run("cd ~ && mkdir new && cd new && npm init -y")).toMatchObject({ status: 0 })
    expect(place.has("new/package.json")).toBe(true)
  })

  it("is empty to a tool that starts a project there", async () => {
    const place = await opened()
    const line = "mkdir -p ~/code/new && cd ~/code/new && node -p 'fs.readdirSync(`.`)'"
    expect(await place.run(line)).toMatchObject({ stdout: "[]\n" })
  })

  it("is none if it was there before, or is hidden, or for another conversation", async () => {
    const place = await opened((each) => each.write("Documents/a", ""))
    const verdictIn = async (folder) =>
      (await place.before("Write", { file_path: place.file(`${folder}/b`), content: "" })).verdict
    await place.run("mkdir -p ~/Documents ~/.hidden ~/new")
    expect(await verdictIn("Documents")).toBe("ask")
    expect(await verdictIn(".hidden")).toBe("ask")
    await place.begin("c2")
    expect(await verdictIn("new")).toBe("ask")
  })
})

it("the empty folders that a killed resident left go at the next hook", async () => {
  const place = await opened()
  await place.run("node -e 1")
  expect(place.has("project/.codex")).toBe(true)
  for (const pid of LiveAgent.prototype.residents.call(place)) process.kill(pid, "SIGKILL")
  const holders = readdirSync(place.file("home/run/holders"))
  await until(() => holders.every((pid) => !statSync(`/proc/${pid}`, { throwIfNoEntry: false })))
  await place.exec(place.argv(), place.event("SessionStart", { source: "resume" }))
  expect(readdirSync(place.project).sort()).toEqual([".env", ".git", ".gitignore", "a.txt"])
})
