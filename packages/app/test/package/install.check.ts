import { execFile } from "node:child_process"
import { cpSync, existsSync, readdirSync } from "node:fs"
import { join } from "node:path"
import { pathToFileURL } from "node:url"
import { promisify } from "node:util"
import { expect, it } from "@effect/vitest"
import { scratch } from "../../../state/test/support/scratch.js"
import { Home } from "../support/Home.js"
import { realServer, ROOT } from "../support/paths.js"
import { connectSdk } from "../support/sdkClients.js"

const ENTRY_POINTS = `
import { Effect } from "effect"
import { Gate, type Refused } from "highwater"
import { BlobStore, type Digest } from "highwater/blobs"
import { Host, Transport } from "highwater/control"
import { SessionId, type SessionState, StateStore } from "highwater/state"

const program = Effect.gen(function* () {
  const state: SessionState = yield* (yield* StateStore.StateStore).read(SessionId("s"))
  const digest: Digest = yield* (yield* BlobStore.BlobStore).put(new Uint8Array())
  const gate = yield* Gate.Gate
  const fetched = gate.guard({ server: "web", tool: "fetch" }, Effect.succeed("page"))
  const verdict = yield* fetched.pipe(Effect.zipRight(fetched), Effect.catchTag("Refused", ({ verdict }: Refused) => Effect.succeed(verdict)))
  // @ts-expect-error The types are real ones: a text is no Digest.
  const wrong: Digest = "text"
  return [state.taint, digest.slice(0, 8), (yield* Host.make).address, verdict, wrong]
})
const layers = [StateStore.layerMemory, Transport.layerMemory, Gate.layerMemory({ use: ["fetch"] })] as const
console.log((await Effect.runPromise(Effect.provide(Effect.scoped(program), layers))).join(" "))
`
const WITH_DRIVER = 'import { PostgresStore } from "highwater/postgres"; console.log(typeof PostgresStore.layer)'

const run = async (cwd, command, ...args) =>
  (await promisify(execFile)(command, args, { cwd, maxBuffer: 1 << 26 })).stdout

/** A repository of the working tree, so that what is checked is what is here, committed or not. */
const repository = async () => {
  const directory = scratch()
  const names = (await run(ROOT, "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard")).split("\0")
  for (const name of names)
    if (name !== "" && existsSync(join(ROOT, name))) cpSync(join(ROOT, name), join(directory, name))
  for (const args of [
    ["init"],
    ["add", "."],
    ["-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-m", "test"]
  ])
    await run(directory, "git", ...args)
  return `git+${pathToFileURL(directory).href}`
}

const typeCheck = (home, ...files) => {
  const flags = "--strict --skipLibCheck --module nodenext --target es2023 --types node --typeRoots".split(" ")
  return run(home.root, join(ROOT, "node_modules/.bin/tsc"), ...flags, join(ROOT, "node_modules/@types"), ...files)
}

const tarball = async () => {
  const directory = scratch()
  await run(ROOT, "npm", "pack", "--pack-destination", directory)
  return join(directory, readdirSync(directory)[0])
}

it.each([
  ["npm pack", tarball],
  ["a git URL", repository]
])(
  "from %s, in an empty folder, the bin guards a server and the libraries import with their types",
  { timeout: 900_000 },
  async (_, source) => {
    const home = new Home()
    home.write("package.json", '{ "type": "module" }')
    await run(home.root, "npm", "install", "--no-audit", await source())

    const argv = [
      home.file("node_modules/.bin/highwater"),
      "run",
      "--name",
      "files",
      "--use",
      "filesystem",
      "--",
      ...realServer("filesystem", home.root)
    ]
    const { call } = await connectSdk("v1", argv, home.env)
    expect((await call("read_text_file", { path: home.write(".env", "KEY=1") })).content[0].text).toBe("KEY=1")
    expect((await call("write_file", { path: home.file(".bashrc"), content: "x" })).content[0].text).toContain(
      "highwater refused"
    )
    expect((await home.exec([argv[0], "report", "--out", "page.html"])).status).toBe(0)
    expect(home.read("node_modules/highwater/CHANGELOG.md")).toContain("## 0.2.0")

    home.write("main.ts", ENTRY_POINTS)
    await typeCheck(home, "main.ts")
    expect(await run(home.root, process.execPath, "main.js")).toBe("private e3b0c442 memory:1 ask text\n")
    expect(["pg", "@effect/sql-pg"].filter((name) => existsSync(home.file(`node_modules/${name}`)))).toEqual([])

    await run(home.root, "npm", "install", "--no-audit", "@effect/sql-pg@0.53")
    expect(await run(home.root, process.execPath, home.write("postgres.js", WITH_DRIVER))).toBe("function\n")
    expect((await run(home.root, "npm", "ls", "effect", "--all", "--parseable")).trim()).toBe(
      home.file("node_modules/effect")
    )
  }
)

const AGENT_SDKS = ["ai@6", "langchain@1", "@langchain/core@1", "zod@4"]
const IN_EFFECT_4 = `
import { Effect } from "effect"
import { openGuard } from "highwater/promise"

const guard = await openGuard({ home: "home" })
const call = guard.conversation("c").wrap({ server: "a", tool: "x" }, (n: number) => n * 7)
console.log(await Effect.runPromise(Effect.promise(() => call(6))))
await guard.close()
`

it.each([
  ["plain TypeScript", [], { vercelAi: /sent to sales/, langChain: /was not made/ }],
  ["Effect 3", ["effect@3"], { gate: /ask: it can send/, state: /secret, untrusted/ }],
  ["Effect 4", ["effect@4"], { langChain: /was not made/, own: /^42/ }]
])(
  "beside %s, the package installs, and its examples type-check and run",
  { timeout: 900_000 },
  async (_, others, examples) => {
    const home = new Home()
    home.write("package.json", '{ "type": "module" }')
    if (others.length > 0) await run(home.root, "npm", "install", "--no-audit", ...others)
    await run(
      home.root,
      "npm",
      "install",
      "--no-audit",
      "--ignore-scripts",
      await tarball(),
      ...("langChain" in examples ? AGENT_SDKS : [])
    )
    cpSync(home.file("node_modules/highwater/examples"), home.root, { recursive: true })
    home.write("own.ts", IN_EFFECT_4)
    await typeCheck(home, ...Object.keys(examples).map((name) => `${name}.ts`))
    for (const [name, output] of Object.entries(examples))
      expect(await run(home.root, process.execPath, `${name}.js`)).toMatch(output)
    const copies = (await run(home.root, "npm", "ls", "effect", "--all", "--parseable")).trim().split("\n")
    expect(copies).toHaveLength(others.includes("effect@4") ? 2 : 1)
  }
)
