import { spawn } from "node:child_process"
import { once } from "node:events"
import { chmodSync, chownSync, linkSync, mkdirSync, rmSync } from "node:fs"
import { createServer } from "node:net"
import { describe, expect, it } from "@effect/vitest"
import { onTestFinished } from "vitest"
import { freePort } from "../support/listen.js"
import { until } from "../support/Peer.js"
import { CANARY, raised } from "../support/Workplace.js"

const SERVER = `require("http").createServer((_, r) => r.end("served")).listen(+process.argv[1] || process.argv[1] || 0, function () { console.log(this.address().port ?? "") })`

/** A server outside every sandbox. It gives its port. */
const serveFrom = async (cwd, address = "") => {
  mkdirSync(cwd, { recursive: true })
  const child = spawn(process.execPath, ["-e", SERVER, address], { cwd, env: {} })
  onTestFinished(() => child.kill("SIGKILL"))
  return String(await once(child.stdout, "data")).trim()
}

describe("a server of this machine", () => {
  it("is asked about once, for curl as for a script", async () => {
    const place = await raised()
    const [first, second] = [await serveFrom(place.file("elsewhere")), await serveFrom(place.file("elsewhere"))]
    expect(await place.run(`curl -s localhost:${first}`, { yes: true })).toMatchObject({
      verdict: "ask",
      stdout: "served"
    })
    place.script("project/get.sh", "curl -s 127.0.0.1:$1")
    expect(await place.run(`./get.sh ${first}`)).toMatchObject({ verdict: "allow", stdout: "served" })
    expect(await place.run(`./get.sh ${second}`)).toMatchObject({
      stderr: expect.stringContaining(`localhost:${second}`)
    })
    expect(await place.run(`./get.sh ${second}`, { yes: true })).toMatchObject({ verdict: "ask", stdout: "served" })
  })

  it("is trusted if it runs from the project's folder or the person trusts it, and its port is taken inside", async () => {
    const place = await raised()
    const [own, other] = [await serveFrom(place.project), await serveFrom(place.file("elsewhere"))]
    await place.ok("trust", `localhost:${other}`, "--yes")
    const line = `curl -s localhost:${own}; sh -c 'curl -s localhost:$0' ${other}`
    expect(await place.run(line)).toMatchObject({ verdict: "allow", stdout: "servedserved" })
    expect((await place.run(`node -e '${SERVER}' ${own}`)).stderr).toContain("EADDRINUSE")
    await place.run("HIGHWATER_SECRETS=1 cat .env")
    expect((await place.run(`curl -s localhost:${own}`)).verdict).toBe("ask")
  })

  it("that a confined command started is reached with no question, by a job that began earlier too", async () => {
    const place = await raised()
    await place.run("HIGHWATER_SECRETS=1 cat .env")
    await place.job("curl -s localhost:$(cat port) > got")
    place.write(
      "project/serve.js",
      `${SERVER}; setInterval(() => require("fs").existsSync("stop") && process.exit(), 50)`.replaceAll(
        "argv[1]",
        "argv[2]"
      )
    )
    await place.run("node serve.js > port 2>&1 & sleep 1")
    expect(await place.run(`curl -s localhost:${place.read("project/port").trim()}`)).toMatchObject({
      verdict: "allow",
      stdout: "served"
    })
    place.write("project/go", "")
    await until(() => place.has("project/done"))
    place.write("project/stop", "")
    expect(place.read("project/got")).toBe("served")
  })

  it("that starts after curl was let through to its empty port gets nothing unasked", async () => {
    const [place, port] = [await raised(), await freePort()]
    await place.run("HIGHWATER_SECRETS=1 cat .env")
    // Beside git, curl has a sandbox and grants of its own.
    const retrying = place.run(
      `git switch -qc other; curl -sS --retry 30 --retry-delay 1 --retry-connrefused localhost:${port} 2>tries`
    )
    await until(() => place.has("project/tries") && place.read("project/tries") !== "")
    await serveFrom(place.file("elsewhere"), String(port))
    expect(await retrying).toMatchObject({ verdict: "allow", stdout: "", stderr: expect.stringContaining("was cut") })
  })

  it("that is not there when a connection is decided is not dialled afterwards", async () => {
    const [place, port] = [await raised(), await freePort()]
    place.script("project/get.sh", `curl -s --noproxy '' -x $HTTP_PROXY localhost:${port}`)
    expect((await place.run("./get.sh")).stderr).toContain("was cut: no server is there")
  })

  it("on a socket is cut, however the socket got its name, and is asked about when the command is run again", async () => {
    const place = await raised('version: 1\npaths: { readable: ["~/elsewhere"] }\n')
    await serveFrom(place.file("elsewhere/a/b/c/d"), "relative.sock")
    await serveFrom(place.file("elsewhere"), place.file("tmp/first.sock"))
    linkSync(place.file("tmp/first.sock"), place.file("project/linked"))
    rmSync(place.file("tmp/first.sock"))
    await serveFrom(place.file("elsewhere"), place.file("tmp/plain.sock"))
    place.script("project/get.sh", "curl -s --unix-socket $1 http://x/")
    for (const name of ["elsewhere/a/b/c/d/relative.sock", "project/linked", "tmp/plain.sock"])
      expect(await place.run(`./get.sh ${place.file(name)}`), name).toMatchObject({
        stdout: "",
        stderr: expect.stringContaining(`${name} was cut`)
      })
    expect(await place.run(`./get.sh ${place.file("tmp/plain.sock")}`, { yes: true })).toMatchObject({
      verdict: "ask",
      stdout: "served"
    })
    await place.ok("trust", place.file("project/linked"), "--yes")
    expect((await place.run("./get.sh linked")).stdout).toBe("served")
  })

  it("on a socket that curl names is asked about once, by its path", async () => {
    const place = await raised()
    const socket = place.file("elsewhere/a.sock")
    await serveFrom(place.file("elsewhere"), socket)
    const get = (path) => place.run(`curl -s --unix-socket ${socket} http://localhost/${path}`, { yes: true })
    expect([await get("a"), await get("b")]).toMatchObject([
      { verdict: "ask", reason: expect.stringContaining(socket), stdout: "served" },
      { verdict: "allow", stdout: "served" }
    ])
  })

  it("leaves a command's own sockets to it, and those that nobody serves", async () => {
    const place = await raised()
    place.script(
      "project/own.sh",
      `rm -f own.sock; node -e '${SERVER}' own.sock >/dev/null & until curl -s --unix-socket own.sock http://x/; do sleep 0.1; done; kill -9 $!; wait`
    )
    for (const _ of [1, 2]) expect((await place.run("./own.sh")).stdout).toBe("served")
  })
})

it.runIf(process.getuid() === 0)("root's commands start beside another user's private sockets and files", async () => {
  const place = await raised()
  const server = createServer().listen(place.write("tmp/theirs/deep/.keep", "").replace(".keep", "socket"))
  onTestFinished(() => void server.close())
  for (const name of ["a/.env", "a/CLAUDE.md"]) place.write(`project/theirs/${name}`, `KEY=${CANARY}\n`)
  for (const folder of ["tmp/theirs", "project/theirs"].map((name) => place.file(name))) {
    chownSync(folder, 65534, 65534)
    chmodSync(folder, 0o700)
  }
  expect(await place.run(place.script("project/show.sh", "cat theirs/a/.env; echo ran"))).toMatchObject({
    status: 0,
    stdout: "ran\n"
  })
})
