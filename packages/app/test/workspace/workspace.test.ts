import * as Fs from "node:fs"
import { dirname, join } from "node:path"
import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as ManagedRuntime from "effect/ManagedRuntime"
import { describe, expect, it, onTestFinished, vi } from "vitest"
import { NO_RULES, watchPolicy } from "../../src/gate/policyFiles.js"
import { checkoutAt } from "../../src/git/checkouts.js"
import * as Symlinks from "../../src/host/Symlinks.js"
import { machineLimits, Watcher } from "../../src/host/watch/Watcher.js"
import { layerWatching } from "../../src/host/watch/watching.js"
import { afresh, layerMemory, remember, Workspace } from "../../src/host/watch/Workspace.js"
import { currentCovers } from "../../src/sandbox/standIns/covers.js"
import { LabelIndex } from "../../src/workspace/fileLabels.js"
import { survey } from "../../src/workspace/scan.js"
import { Home } from "../support/Home.js"
import { scaled, seeded } from "../support/seeded.js"

const SECRET = "API_TOKEN=Zq8Lm2Xv9Rt4Kw7Np3Yd6Hs1\n"
const { policy } = await Effect.runPromise(
  Effect.flatMap(watchPolicy({ text: NO_RULES, source: "text" }, {}, undefined), ({ current }) => current)
)
const labels = { read: Effect.succeed(new LabelIndex()) }

/** A project, and a resident's view of it. */
const open = (watcher = new Watcher(machineLimits())) => {
  const root = Fs.realpathSync(new Home(null).root)
  const project = join(root, "code/app")
  const at = (name) => join(project, name)
  const write = (name, text = SECRET) => {
    Fs.mkdirSync(dirname(at(name)), { recursive: true })
    Fs.writeFileSync(at(name), text)
  }
  write("src/main.ts", "")
  const runtime = ManagedRuntime.make(
    layerWatching({ makeWatcher: () => watcher }).pipe(
      Layer.provide(Symlinks.layerWaiting),
      Layer.provide(NodeFileSystem.layer)
    )
  )
  onTestFinished(() => runtime.dispose())
  const places = {
    projects: [project],
    repositories: [],
    temporary: [],
    others: [],
    guarded: [],
    userHome: `${root}/u`
  }
  const machine = { platform: "linux", userHome: places.userHome, cwd: project, environment: {} }
  const look = (named = []) =>
    Effect.gen(function* () {
      const sources = { fs: yield* FileSystem.FileSystem, symlinks: yield* Symlinks.Symlinks, labels, machine }
      const found = yield* survey(sources, policy, places, { named, own: [] })
      return { found, covers: yield* currentCovers(policy, found.secrets) }
    })
  const run = (effect) => runtime.runPromise(effect)
  const names = (paths) => paths.map((path) => path.slice(project.length + 1))
  return {
    root,
    at,
    write,
    watcher,
    run,
    look,
    close: () => runtime.dispose(),
    covered: async () => names((await run(look())).covers.map(({ path }) => path)),
    guarded: async () => names((await run(look())).found.guarded.map(({ path }) => path)),
    closed: async () => names((await run(look())).found.closed)
  }
}

/** As if each folder had last changed long ago, so that its time is trusted. The disk's own clock must move on too. */
const trustTimes = () => {
  const now = Date.now
  const spy = vi.spyOn(Date, "now").mockImplementation(() => now() + 60_000)
  onTestFinished(() => spy.mockRestore())
  return () => new Promise((resolve) => setTimeout(resolve, 15))
}

const WATCHERS = {
  "with events": () => new Watcher(machineLimits()),
  "past the limit of watches": () => new Watcher({ ...machineLimits(), watches: 12 }),
  "on a file system that gives no events": () => new Watcher(machineLimits(), () => "server:/ / nfs4 rw 0 0\n")
}

describe.each(Object.entries(WATCHERS))("between two commands, %s", (_, makeWatcher) => {
  it("a secret that appears in new folders is covered, and no longer once it has gone", async () => {
    const { covered, write, at } = open(makeWatcher())
    expect(await covered()).toEqual([])
    write("a/b/c/.env")
    expect(await covered()).toEqual(["a/b/c/.env"])
    Fs.rmSync(at("a"), { recursive: true })
    expect(await covered()).toEqual([])
  })

  it("a folder that moves takes its secret along, and is followed there", async () => {
    const { covered, write, at } = open(makeWatcher())
    write("a/b/.env")
    await covered()
    Fs.renameSync(at("a"), at("src/z"))
    expect(await covered()).toEqual(["src/z/b/.env"])
    write("src/z/b/id_rsa")
    expect(await covered()).toEqual(["src/z/b/.env", "src/z/b/id_rsa"])
  })

  it("a protected file that appears or goes is seen", async () => {
    const { guarded, write, at } = open(makeWatcher())
    await guarded()
    write("src/.claude/settings.json", "{}")
    expect(await guarded()).toEqual(["src/.claude"])
    Fs.renameSync(at("src/.claude"), at("src/notes"))
    expect(await guarded()).toEqual([])
  })

  it("a file that gains a secret under another of its names is covered", async () => {
    const { covered, write, at, root } = open(makeWatcher())
    write(".env", "PORT=1\n")
    Fs.linkSync(at(".env"), join(root, "other"))
    expect(await covered()).toEqual([])
    Fs.appendFileSync(join(root, "other"), SECRET)
    expect(await covered()).toEqual([".env"])
  })

  it("a project is scanned anew once a folder above it has been replaced", async () => {
    const { covered, write, root } = open(makeWatcher())
    await covered()
    Fs.renameSync(join(root, "code"), join(root, "old"))
    write("src/.env")
    expect(await covered()).toEqual(["src/.env"])
  })

  it("a folder that is shut is reported, and looked through once it is open again", async () => {
    const { covered, closed, write, at } = open(makeWatcher())
    write("a/.env")
    await covered()
    Fs.chmodSync(at("a"), 0o300)
    expect(await closed()).toEqual(["a"])
    write("a/b/.env")
    Fs.chmodSync(at("a"), 0o700)
    expect(await covered()).toEqual(["a/.env", "a/b/.env"])
  })

  it("the answers are a fresh scan's, whatever changes", async () => {
    const { run, look, at, write } = open(makeWatcher())
    const [below, tick] = [seeded("workspace"), trustTimes()]
    const pick = (items) => items[below(items.length)]
    const folder = () =>
      Array.from({ length: 1 + below(3) }, () => pick(["a", "a", "b", ".ssh", "node_modules"])).join("/")
    const file = () => join(pick([".", folder(), folder()]), pick([".env", ".npmrc", ".mcp.json", "x.txt", "b"]))
    const changes = [
      () => write(file()),
      () => write(file()),
      () => write(file(), "PORT=1\n"),
      () => Fs.rmSync(at(pick([file(), folder()])), { recursive: true }),
      () => Fs.renameSync(at(folder()), at(folder())),
      () => Fs.renameSync(at(file()), at(file())),
      () => Fs.symlinkSync(at(file()), at(file())),
      () => Fs.linkSync(at(file()), at(file()))
    ]
    let withCovers = 0
    for (let round = 0; round < scaled(80, 3000); round++) {
      for (let count = 1 + below(6); count > 0; count--) Effect.runSync(Effect.ignore(Effect.try(pick(changes))))
      await tick()
      const kept = await run(look())
      expect(kept, `round ${round}`).toEqual(await run(afresh(look())))
      withCovers += Math.sign(kept.covers.length)
    }
    expect(withCovers).toBeGreaterThan(40)
  })
})

describe.runIf(process.platform === "linux")("the resident's workspace", () => {
  it("gives the same objects while nothing of note changes, whatever a command names", async () => {
    const { run, look, write, at } = open()
    write(".env")
    const before = await run(look())
    write("src/new/file.ts", "")
    const after = await run(look([at("src"), at(".env")]))
    expect(after.found).toBe(before.found)
    expect(after.covers).toBe(before.covers)
  })

  it("makes an answer again only when a file that it read has changed, also through a link", async () => {
    const { run, write, at } = open()
    write("one/file", "1")
    write("two/file", "2")
    Fs.symlinkSync("one", at("link"))
    let runs = 0
    const read = Effect.flatMap(FileSystem.FileSystem, (fs) => (runs++, fs.readFileString(at("link/file"))))
    const ask = () => run(remember(["outer"], remember(["inner"], read)))
    await ask()
    write("one/other", "")
    await ask()
    expect(runs).toBe(1)
    Fs.rmSync(at("link"))
    Fs.symlinkSync("two", at("link"))
    expect(await ask()).toBe("2")
  })

  it("covers a tool's login in the home, also behind a link, and reads no other checkout there", async () => {
    const { run, look, write, root, watcher } = open()
    write("../../dotfiles/maven/settings.xml", "<password>Zq8Lm2Xv9Rt4Kw7Np3Yd6Hs1</password>")
    for (let index = 0; index < 100; index++) write(`../../u/other${index}/.env`)
    Fs.symlinkSync(join(root, "dotfiles/maven"), join(root, "u/.m2"))
    const { covers } = await run(look())
    expect(covers.map(({ real }) => real)).toEqual([join(root, "dotfiles/maven/settings.xml")])
    expect(watcher.count).toBeLessThan(100)
  })

  it("finds a repository that is made, and its changed config", async () => {
    const { run, write, at } = open()
    const ask = () => run(Effect.flatMap(FileSystem.FileSystem, (fs) => checkoutAt(fs, at("src"))))
    await ask()
    write(".git/HEAD", "ref: refs/heads/main\n")
    expect(await ask()).toMatchObject({ own: at(".git"), settings: [] })
    write(".git/config", "[core]\npager = cat\n")
    expect((await ask()).settings).toEqual([["core.pager", "cat"]])
  })

  it("sees the changes whose events the kernel's full queue has dropped", async () => {
    const { covered, write, at, watcher } = open()
    write("a/.env", "PORT=1\n")
    write("b/x", "")
    await covered()
    // The kernel joins equal events that follow each other, so two files take turns.
    const files = ["one", "two"].map((name) => Fs.openSync(at(`src/${name}`), "w"))
    for (let count = 0; count <= watcher.limits.queue; count++) Fs.writeSync(files[count % 2], "x", 0)
    for (const file of files) Fs.closeSync(file)
    write("a/.env")
    write("b/.env")
    expect(await covered()).toEqual(["a/.env", "b/.env"])
  })

  it("takes no more watches than its limit, and gives all of them back", async () => {
    const { covered, write, watcher, close } = open(new Watcher({ ...machineLimits(), watches: 20 }))
    for (let index = 0; index < 50; index++) write(`p${index}/.env`)
    expect(await covered()).toHaveLength(50)
    expect(watcher.count).toBe(20)
    await close()
    expect(watcher.count).toBe(0)
  })
})

it("the memory Layer scans its own entries, and leaves dependencies out", async () => {
  const disk = layerMemory({ "/app/a/.env": "file", "/app/node_modules/.env": "file", "/other/.env": "file" })
  const noteIn = (folder) => (entry) => (entry.name === ".env" ? folder : undefined)
  const scanning = Effect.flatMap(Workspace, ({ scan }) => scan("/app", [], { depth: 9, noteIn, skips: () => false }))
  expect((await Effect.runPromise(Effect.provide(scanning, disk))).notes).toEqual(["/app/a"])
})
