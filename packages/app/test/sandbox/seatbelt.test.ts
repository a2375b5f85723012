import { existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem"
import { describe, expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import { scratch } from "../../../state/test/support/scratch.js"
import { lacksNetwork, refusedFiles, refusedPort } from "../../src/classify/complaints.js"
import { macAliasOf } from "../../src/classify/path.js"
import { CurrentMachine, thisProcess } from "../../src/host/CurrentMachine.js"
import { Listeners, placesInNetstat } from "../../src/host/Listeners.js"
import * as Symlinks from "../../src/host/Symlinks.js"
import { Failed } from "../../src/model/causes.js"
import { Sandbox } from "../../src/sandbox/Sandbox.js"
import * as Seatbelt from "../../src/sandbox/seatbelt/Seatbelt.js"
import { serversAt } from "../../src/workspace/localServers.js"
import { fakeSeatbelt } from "./fakeSeatbelt.js"
import { readProfile } from "./readProfile.js"

const onMac = async (home, options, use, list = Effect.succeed([])) =>
  Effect.flatMap(Sandbox, use).pipe(
    Effect.provide(Seatbelt.layer(home, options)),
    Effect.provide(NodeFileSystem.layer),
    Effect.provideService(Listeners, { list }),
    Effect.provideService(CurrentMachine, { ...thisProcess(), platform: "darwin", userHome: "/Users/me" }),
    Effect.runPromise
  )

const P = '/Users/me/app/[id] "x" \\y'
const VIEW = {
  readable: ["/usr", "/Users/me/.nvm", "/Users/me/.gitconfig", "/Volumes/tools/jdk"],
  emptied: ["/Users/me"],
  private: [],
  links: [{ path: "/Users/me/.jdk", target: "/Volumes/tools/jdk" }],
  folders: [],
  redacted: [{ path: "/Users/me/.nvm/.yarnrc", text: "" }],
  writable: ["/scratch", P, `${P}/.claude/worktrees`, `${P}/tie`],
  readOnly: ["/Users/me", `${P}/.claude`, `${P}/.github/workflows`, `${P}/tie`],
  hidden: ["/scratch/a/b", `${P}/secrets`, "/Users/me/.ssh"],
  closed: [],
  standIns: [{ path: `${P}/api/.env` }],
  placeholders: [`${P}/.codex`],
  sockets: ["/scratch/run/found", "/scratch/agent"],
  agents: ["/scratch/agent"],
  offered: ["/daemons/postgres"]
}
const PASSED = { test: () => Effect.void }
const egress = { mayReach: (place) => Effect.succeed(place === "localhost:3000") }

const enclosed = (sandbox, policy = { view: VIEW }) =>
  Effect.gen(function* () {
    const { bridge, launch } = yield* (yield* sandbox.open("s", egress)).enclose(policy, "token")
    const { script } = yield* launch({ argv: [], cwd: P, variables: {}, token: "token" })
    const profile = readFileSync(join(bridge, "profile.sb"), "utf8")
    return { bridge, script, profile, may: readProfile(profile) }
  }).pipe(Effect.scoped)

const prepared = async (more = {}, view = {}) => {
  const home = scratch()
  const policy = { view: { ...VIEW, hidden: [...VIEW.hidden, home], ...view }, ...more }
  const served = ["localhost:3000", "localhost:8080", "/scratch/listed"].map((place) => ({ place }))
  return { home, ...(await onMac(home, PASSED, (sandbox) => enclosed(sandbox, policy), Effect.succeed(served))) }
}

describe("the profile", () => {
  it.each([
    ["file-write-data", `${P}/a`, true],
    ["file-write-unlink", `${P}/a`, true],
    ["file-write-data", '/Users/me/app/i "x" \\y/a', false],
    ["file-write-data", "/Users/me/.zshrc", false],
    ["file-write-data", "/opt/a", false],
    ["file-write-create", `${P}/.claude/settings.json`, false],
    ["file-write-unlink", `${P}/.claude/worktrees/a/b`, true],
    ["file-write-data", `${P}/tie/a`, false],
    ["file-write-create", `${P}/.codex`, false],
    ["file-write-unlink", `${P}/.github`, false],
    ["file-write-create", `${P}/.github/CODEOWNERS`, true],
    ["file-link", `${P}/.github/workflows/a`, false],
    ["file-link", `${P}/a`, true],
    ["file-read-data", `${P}/.github/workflows/a`, true],
    ["file-read-data", "/usr/lib/a", true],
    ["file-read-data", "/Users/me/.nvm/versions/a", true],
    ["file-read-data", "/Users/me/.nvm/.yarnrc", false],
    ["file-read-data", "/Volumes/tools/jdk/release", true],
    ["file-read-metadata", "/Users/me/.jdk", true],
    ["file-read-metadata", "/Users/me/app", true],
    ["file-read-data", "/Users/me/app", false],
    ["file-read-data", "/Users/me", false],
    ["file-read-metadata", "/Users/me/Documents/a", false],
    ["file-read-data", "/Users/other/a", false],
    ["file-read-data", "/Volumes/backup/a", false],
    ["file-read-data", `${P}/api/.env`, false],
    ["file-read-metadata", `${P}/api/.env`, true],
    ["file-link", `${P}/api/.env`, false],
    ["file-write-unlink", `${P}/api/.env`, false],
    ["file-write-unlink", `${P}/api`, false],
    ["file-write-unlink", "/scratch/a", false],
    ["file-read-data", `${P}/secrets/a`, false],
    ["file-write-create", `${P}/secrets/a`, false],
    ["file-read-metadata", "/Users/me/.ssh/id_ed25519", false],
    ["file-read-data", "/Users/me/Library/Keychains/login.keychain-db", false],
    ["file-write-create", "/scratch/xcrun_db", false],
    ["file-write-data", "/dev/null", true],
    ["file-read-data", "/dev/ttys001", false],
    ["file-write-data", "/dev/ttys001", false],
    ["process-exec", "/bin/ls", true],
    ["process-info*", "others", false],
    ["mach-lookup", "com.apple.logd", true],
    ["mach-lookup", "com.apple.FSEvents", true],
    ["mach-register", "com.google.chrome.for.testing.MachPortRendezvousServer.596", true],
    ["mach-lookup", "org.chromium.Chromium.MachPortRendezvousServer.596", true],
    ["mach-register", "com.apple.pasteboard.1", false],
    ["mach-lookup", "com.apple.SecurityServer", false],
    ["mach-lookup", "com.apple.securityd.xpc", false],
    ["mach-lookup", "com.apple.trustd.agent", false],
    ["network-outbound", "tcp a.example:443", false],
    ["network-outbound", "udp localhost:53", false],
    ["network-outbound", "tcp localhost:8080", false],
    ["network-outbound", "tcp localhost:3000", true],
    ["network-outbound", "tcp localhost:4000", true],
    ["network-outbound", "/private/var/run/mDNSResponder", false],
    ["network-outbound", "/Users/me/.docker/run/docker.sock", false],
    ["network-outbound", "/scratch/run/found", false],
    ["file-write-unlink", "/scratch/run/found", false],
    ["file-write-unlink", "/scratch/run", false],
    ["network-outbound", "/scratch/listed", false],
    ["network-outbound", "/scratch/new", true],
    ["network-outbound", "/scratch/agent", true],
    ["network-outbound", "/daemons/postgres/.s.PGSQL.5432", true]
  ])("%s of %s is allowed: %s", async (operation, target, isAllowed) => {
    expect((await prepared()).may(operation, target)).toBe(isAllowed)
  })

  it("shows nothing of the home but the sandbox's own bridge and the sandboxes' caches", async () => {
    const { home, may, bridge, script } = await prepared()
    expect(may("file-read-metadata", `${home}/journal`)).toBe(false)
    expect(may("file-read-data", home)).toBe(false)
    expect(may("network-outbound", `${home}/run/residents/a`)).toBe(false)
    expect(may("network-outbound", `${home}/run/bridges/2/parts.sock`)).toBe(false)
    expect(may("network-outbound", `${bridge}/parts.sock`)).toBe(true)
    expect(may("file-write-data", `${bridge}/1-1.0`, "FIFO")).toBe(true)
    expect(may("file-write-data", `${bridge}/hooks/pre-commit`)).toBe(false)
    expect(may("file-write-create", /UV_CACHE_DIR=([^' ]+)/.exec(script)[1])).toBe(true)
    expect(may("file-write-unlink", `${home}/cache/confined`)).toBe(false)
  })

  it("lets a program look at the pipes that another enclosure gave it, and open none of them", async () => {
    const { home, may } = await prepared()
    expect(may("file-read-metadata", `${home}/run/bridges/2/part1.1`, "FIFO")).toBe(true)
    expect(may("file-read-data", `${home}/run/bridges/2/part1.1`, "FIFO")).toBe(false)
    expect(may("file-write-data", `${home}/run/bridges/2/part1.1`, "FIFO")).toBe(false)
  })

  it("denies by name the fcntl commands that write, which the default would not stop", async () => {
    expect((await prepared()).profile).toContain("(deny system-fcntl (fcntl-command 80 110))")
  })

  it("stays small with 80 checkouts, and covers each", async () => {
    const checkouts = Array.from({ length: 80 }, (_, index) => `/Users/me/code/project-${index}.js`)
    const inEach = (names) => checkouts.flatMap((folder) => names.split(" ").map((name) => `${folder}/${name}`))
    const { may, profile } = await prepared(
      {},
      {
        writable: ["/Users/me/code"],
        readOnly: inEach(".git/config .git/hooks .claude .claude/settings.json .mcp.json .vscode"),
        standIns: inEach(".env api/.env").map((path) => ({ path }))
      }
    )
    expect(profile.match(/\((subpath|literal|(path-)?regex) /g).length).toBeLessThan(200)
    for (const path of inEach(".git/hooks/a .MCP.json .env")) expect(may("file-write-create", path), path).toBe(false)
    for (const path of inEach("api/.env")) expect(may("file-read-data", path), path).toBe(false)
    for (const path of inEach(".git api")) expect(may("file-write-unlink", path), path).toBe(false)
    for (const path of inEach(".git/index .envy xenv api/a")) expect(may("file-write-data", path), path).toBe(true)
    expect(may("file-write-data", "/Users/me/code/project-80.js/.env")).toBe(true)
  })

  it("is refused past its limit of rules", async () => {
    const standIns = Array.from({ length: 1000 }, (_, index) => ({ path: `${P}/${index}/.env` }))
    await expect(prepared({}, { standIns })).rejects.toThrow("the limit is 2000")
  })

  it("gives git the Keychain", async () => {
    const { may } = await prepared({ usesSsh: true })
    for (const name of ["SecurityServer", "trustd.agent"]) expect(may("mach-lookup", `com.apple.${name}`)).toBe(true)
  })

  it("names a missing path by where its folder really is", async () => {
    const root = scratch()
    mkdirSync(join(root, "real"))
    symlinkSync("real", join(root, "link"))
    const { may } = await prepared({}, { writable: [join(root, "link")], readOnly: [join(root, "link/a/b")] })
    expect(["real/c", "real/a/b"].map((name) => may("file-write-create", join(root, name)))).toEqual([true, false])
  })

  it("is not made if the machine's servers cannot be listed", async () => {
    const failure = new Failed({ message: "no list" })
    expect(await onMac(scratch(), PASSED, (sandbox) => Effect.flip(enclosed(sandbox)), failure)).toMatchObject({
      detail: "no list"
    })
  })
})

describe("the self-test", () => {
  const confiner = (home, program) => onMac(home, { program }, (sandbox) => sandbox.confiner)

  it("fails a sandbox that confines nothing, names each step, and lets nothing be prepared", async () => {
    const [home, program] = [scratch(), fakeSeatbelt()]
    const { by, why } = await confiner(home, program)
    expect(by).toBe("nobody")
    expect(why).toMatch(/on macOS .* with Node v\d/)
    for (const step of [
      "connect to a closed port",
      "connect to a closed socket",
      "read a canary",
      "read a canary by a hard link",
      "write a protected file",
      "replace a protected file",
      "rename a protected file",
      "read one of many canaries"
    ])
      expect(why).toContain(`it could ${step};`)
    expect(why).not.toMatch(/could not|another machine/)
    expect((await onMac(home, { program }, (sandbox) => Effect.flip(enclosed(sandbox)))).message).toBe(why)
    expect(existsSync(join(home, "run/seatbelt-passed"))).toBe(false)
  })

  it.each([
    ["refuses the profile", "echo unbound variable >&2; exit 65", "unbound variable"],
    ["runs nothing", "exit 0", "it printed nothing"]
  ])("fails a sandbox that %s", async (_, lines, why) => {
    expect((await confiner(scratch(), fakeSeatbelt(lines))).why).toContain(why)
  })

  it("names a program that aborts, a watcher that fails and a request that does not get through", async () => {
    const faults = scratch()
    writeFileSync(join(faults, ".curlrc"), "max-filesize=1\n")
    writeFileSync(
      join(faults, "faults.cjs"),
      `if (process.execArgv.includes("-e")) process.exit(134)
      require("fs").watch = () => { throw new Error("EMFILE") }`
    )
    const program = fakeSeatbelt(`shift 2; CURL_HOME=${faults} NODE_OPTIONS="-r ${faults}/faults.cjs" exec "$@"`)
    const { why } = await confiner(scratch(), program)
    expect(why).toContain("it could not get the output of a program in an enclosure of its own")
    expect(why).toContain("it could not watch a folder: Error: EMFILE")
    expect(why).toContain("it could not make an HTTPS request through the proxy")
  })

  it("is not repeated after a pass, which does not count for another program", async () => {
    const home = scratch()
    const program = fakeSeatbelt('echo >>"$0.runs"; printf done')
    for (const _ of [1, 2]) expect(await confiner(home, program)).toEqual({ by: "highwater" })
    expect(readFileSync(`${program}.runs`, "utf8")).toBe("\n")
    expect((await confiner(home, fakeSeatbelt())).by).toBe("nobody")
  })
})

describe("on macOS", () => {
  it("netstat's listeners are read", () => {
    const table = `tcp4       0      0  127.0.0.1.5432         *.*                    LISTEN
tcp46      0      0  *.3000                 *.*                    LISTEN
tcp4       0      0  127.0.0.1.50000        127.0.0.1.5432         ESTABLISHED
6f2a stream      0      0 9c1d                0                0                0 /tmp/a b.sock
6f2b stream      0      0                0 6f2c                0                0`
    expect(placesInNetstat(table)).toEqual(["localhost:5432", "localhost:3000", "/tmp/a b.sock"])
  })

  it("a server is the project's only if all that listen there run from its folder", async () => {
    const all = [[1, "/p/api"], [2, "/p"], [2, "/q"], [3]].map(([port, cwd]) => ({ place: `localhost:${port}`, cwd }))
    const owners = (list) =>
      serversAt(
        { fs: {}, machine: { platform: "darwin", userHome: "/Users/me" } },
        [1, 2, 3, 4, 5].map((port) => `localhost:${port}`),
        { projects: ["/p"], ownPorts: [5] }
      ).pipe(Effect.provideService(Listeners, { list }), Effect.map(Object.values), Effect.runPromise)
    expect(await owners(Effect.succeed(all))).toEqual(["project", "other", "other", "nobody", "session"])
    expect(await owners(new Failed({ message: "no list" }))).toEqual(["other", "other", "other", "other", "session"])
  })

  it("another name for a file leads to its own", async () => {
    const real = { "/users": "/Users", "/Users/me/.SSH": "/Users/me/.ssh" }
    const { resolve } = Symlinks.make((path) => macAliasOf(path, real[path] ?? path))
    expect(
      await Effect.runPromise(resolve(["/users/me/.SSH/a", "/System/Volumes/Data/Users/me", "/.vol/1/2"]))
    ).toEqual(["/Users/me/.ssh/a", "/Users/me", undefined])
  })

  it("Seatbelt's refusals are recognised, and on Linux the same words are not", () => {
    const output = `cat: .env: Operation not permitted
Error: EPERM: operation not permitted, open '/p/CLAUDE.md'
bash: /bin/ps: Operation not permitted
Error: connect EPERM 127.0.0.1:5432 - Local (0.0.0.0:0)`
    expect(refusedFiles(output, "darwin")).toEqual([".env", "/p/CLAUDE.md"])
    expect(refusedFiles(output, "linux")).toEqual([])
    expect(refusedPort(output)).toBe("5432")
    expect(["darwin", "linux"].map((each) => lacksNetwork("getaddrinfo ENOTFOUND a.example", each))).toEqual([
      true,
      false
    ])
  })
})
