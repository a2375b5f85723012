import { mkdirSync } from "node:fs"
import { createServer } from "node:net"
import { describe, expect, it } from "@effect/vitest"
import { onTestFinished } from "vitest"
import { until } from "../support/Peer.js"
import { raised, Workplace } from "../support/Workplace.js"

describe("a confined command", () => {
  it("gives a $! that a later kill takes for that job, and for no other process", async () => {
    const place = await raised()
    const start = async (name) => {
      place.script(`project/${name}.sh`, `trap 'touch ${name}.ended; exit' TERM; for i in {1..600}; do sleep 0.1; done`)
      return (await place.run(`./${name}.sh >/dev/null 2>&1 & echo $!`)).stdout.trim()
    }
    const [first, second] = [await start("first"), await start("second")]
    expect(first).not.toBe(second)
    expect(await place.run(`kill ${first}`)).toMatchObject({ status: 0 })
    await until(() => place.has("project/first.ended"))
    expect(place.has("project/second.ended")).toBe(false)
    await place.run(`kill ${second}`)
    await until(() => place.has("project/second.ended"))
    await until(async () => /No such process/.test((await place.run(`kill -0 ${first}`)).stderr))
  })

  it("may hold a here-document of 100 KiB", async () => {
    const [place, text] = [await raised(), "0123456789 abcdefghi\n".repeat(5000)]
    expect(await place.run(`python3 -c 'print(len(open(0).read()))' <<'END'\n${text}END`)).toMatchObject({
      isConfined: true,
      stdout: `${text.length}\n`
    })
  })

  it("runs in a conversation that began in a user's folder of 2,000 entries", async () => {
    const place = new Workplace()
    for (let at = 0; at < 2000; at++) place.write(at % 2 ? `note-${at}` : `.tool-${at}/settings`, "")
    place.project = place.file("")
    await (await place.open()).raise()
    place.script("write.sh", "echo a > note-1; cat note-1; echo a > .tool-0/settings")
    expect(await place.run("./write.sh")).toMatchObject({
      stdout: "a\n"
    })
    expect(place.read(".tool-0/settings")).toBe("")
  })

  it("starts beside 2,000 sockets, and reaches none of them", async () => {
    const place = await raised()
    mkdirSync(place.file("many"))
    let reached = 0
    for (let at = 0; at < 2000; at++) {
      // A guard in another network namespace may knock to see whether it is served, but says nothing.
      const server = createServer((socket) => socket.on("data", () => reached++)).listen(place.file(`many/${at}`))
      onTestFinished(() => server.close())
    }
    const line = `sh -c 'echo hi | socat - UNIX-CONNECT:$0; echo $?' ${place.file("many/1999")}`
    expect([(await place.run(line)).stdout, reached]).toEqual(["1\n", 0])
    expect([(await place.exec(["bash", "-c", line])).stdout, reached], "with no guard").toEqual(["0\n", 1])
  })

  it("shows its job to ps under a number that is read from a file", async () => {
    const place = await raised()
    await place.run("sleep 20 >/dev/null 2>&1 & echo $! > job.pid")
    expect((await place.run("ps -p $(cat job.pid) -o comm=; kill $(cat job.pid)")).stdout).toBe("sleep\n")
  })

  it("may stage files in a folder that it makes, and make a client's folder", async () => {
    const place = await raised()
    for (const line of ["mkdir d && cd d && git init -q && git add .", "mkdir .claude"])
      expect(await place.run(line)).toMatchObject({ status: 0 })
    expect(place.has("project/.claude")).toBe(true)
  })

  it("bisects across a change to a protected file", async () => {
    const place = await raised(undefined, (each) =>
      ["a", "b", "c", "d"].map((text) => each.commit({ ".curlrc": text }))
    )
    for (const line of ["git bisect start HEAD HEAD~3", "git bisect bad", "git bisect reset"])
      expect([(await place.run(line)).status, place.git("status", "-s")]).toEqual([0, ""])
  })

  it("adds a submodule from a folder whole, after one question", async () => {
    const place = await raised(undefined, (each) => {
      each.git("config", "--global", "protocol.file.allow", "always")
      each.git("clone", "-q", ".", "../library")
    })
    expect(await place.run("git submodule add ../library vendor/a", { yes: true })).toMatchObject({
      verdict: "ask",
      all: expect.not.stringMatching(/busy|trust --file/)
    })
    expect(place.git("submodule", "status")).toMatch(/^ \w+ vendor\/a/)
  })

  it("may write a protected file that the person trusts for the conversation", async () => {
    const place = await raised(undefined, (each) => each.commit({ ".curlrc": "ours", ".wgetrc": "ours" }))
    await place.run("HIGHWATER_SECRETS=1 cat .env")
    await place.ok("trust", "--file", place.file("project/.curlrc"), "--session", place.session, "--yes")
    place.script("project/write.sh", "printf new | tee .curlrc .wgetrc")
    await place.run("./write.sh")
    expect([place.read("project/.curlrc"), place.read("project/.wgetrc")]).toEqual(["new", "ours"])
  })

  it("may write to a place that the policy adds", async () => {
    const policy = 'version: 1\npaths: { writable: ["~/.local/share/tool"] }\n'
    const place = await raised(policy, (each) =>
      ["tool", "other"].map((name) => each.write(`.local/share/${name}/a`, ""))
    )
    place.script("project/write.sh", "echo new | tee ~/.local/share/{tool,other}/a")
    await place.run("./write.sh")
    expect([place.read(".local/share/tool/a"), place.read(".local/share/other/a")]).toEqual(["new\n", ""])
  })
})

describe("the line about a sandbox that was in the way", () => {
  const linesIn = ({ all }) => all.split("\n").filter((line) => /^highwater: (?!commands find)/.test(line))

  it("comes with any status, and with no other failure", async () => {
    const place = await raised()
    place.script("project/cut.sh", "curl -sf http://other.example/$1; exit $1")
    for (const status of [0, 1, 128, 254])
      expect(linesIn(await place.run(`./cut.sh ${status}`))).toEqual([expect.stringMatching(/other\.example.*again/)])
    expect(
      linesIn(await place.run(`node -e 'for (const _ of "ab") net.createServer().listen(4000, "127.0.0.1")'`))
    ).toEqual([])
  })

  it("names only a step that works in this state", async () => {
    const place = await raised()
    const direct = "unshare -Urm true"
    expect(linesIn(await place.run(direct))).toEqual([expect.stringContaining("HIGHWATER_UNCONFINED=1")])
    await place.run("HIGHWATER_SECRETS=1 cat .env")
    expect(linesIn(await place.run(direct))).toEqual([expect.stringMatching(/^(?!.*UNCONFINED).*trust --program/)])
  })

  it("keeps the port of a connection that a secret session cut", async () => {
    const place = await new Workplace('version: 1\ntrust: { hosts: ["db.example:8080"] }\n').open()
    await place.run("HIGHWATER_SECRETS=1 cat .env")
    place.script("project/get.sh", "curl -sf http://db.example:8080/")
    expect(linesIn(await place.run("./get.sh"))).toEqual([expect.stringMatching(/db\.example:8080.*again/)])
    expect(await place.run("./get.sh", { yes: true })).toMatchObject({ verdict: "ask", stdout: "a page" })
    expect(await place.run("./get.sh")).toMatchObject({ verdict: "allow", stdout: "a page" })
  })
})
