#!/usr/bin/env node
// Picks the smallest bundle that serves the command, and runs it with V8's code cache.
const fs = require("node:fs")
const { Script } = require("node:vm")

const [command, ...args] = process.argv.slice(2)
const isPlainHook =
  /^(claude-code|codex|gemini)$/.test(args[0]) &&
  args.length % 2 === 1 &&
  args.every((word, index) => (index % 2 === 0 ? !word.startsWith("s3:") : /^--(home|blobs|policy)$/.test(word)))
const name = { hook: isPlainHook && "hook", confine: "foreground", "confine-supervisor": "supervisor" }[command]
const bundle = typeof name === "string" ? name : "bundle"
const filename = `${__dirname}/${bundle}.js`

// V8 accepts a cache from another build of the same version, and then crashes. So a cache is named for one binary.
const cacheName = `${bundle}-BUILD-${process.version}-${process.platform}-${process.arch}-${fs.statSync(process.execPath).size}.cache`
// The package's folder may be read-only. The home serves then, since no agent may write code there either.
const home = args.includes("--home")
  ? args[args.indexOf("--home") + 1]
  : process.env.HIGHWATER_HOME || `${process.env.HOME ?? process.env.USERPROFILE}/.highwater`
const caches = [`${__dirname}/${cacheName}`, `${home}/cache/${cacheName}`]
const found = caches.findLast((path) => fs.existsSync(path))
const kept = found === undefined ? undefined : fs.readFileSync(found)

const script = new Script(fs.readFileSync(filename, "latin1"), { filename, cachedData: kept?.subarray(8) })

/** A cache holds what has run so far. Its first byte has a bit for each path through the bundle that it has seen. */
const keepCache = () => {
  const seen = kept === undefined || script.cachedDataRejected ? 0 : kept[0]
  const paths = seen | (1 << (process[Symbol.for("highwater/path")] ?? 0))
  if (paths === seen) return
  const bytes = Buffer.concat([Buffer.alloc(8, paths), script.createCachedData()])
  for (const path of found === caches[1] ? [found] : caches) {
    try {
      if (path === caches[1] && !fs.existsSync(`${home}/cache`)) fs.mkdirSync(`${home}/cache`, 0o700)
      fs.writeFileSync(`${path}.${process.pid}`, bytes, { flush: true, mode: path === caches[1] ? 0o600 : 0o644 })
      return fs.renameSync(`${path}.${process.pid}`, path)
    } catch {
      fs.rmSync(`${path}.${process.pid}`, { force: true })
    }
  }
}
if (bundle !== "bundle" || command === "run") {
  process.on("exit", () => {
    try {
      keepCache()
    } catch {
      // Without a cache, the next start is only slower.
    }
  })
}
// No stack is ever shown, and taking one makes V8 parse the bundle that the cache stood in for.
Error.stackTraceLimit = 0
script.runInThisContext()(require, filename)
