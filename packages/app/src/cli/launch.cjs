#!/usr/bin/env node
// Runs the bundle with V8's code cache, which takes a third off a wrapper's start. V8 ignores a cache that another
// version made, and so does this without the file.
const { existsSync, readFileSync } = require("node:fs")
const { Script } = require("node:vm")

const [filename, cache] = [`${__dirname}/bundle.js`, `${__dirname}/bundle.cache`]
const script = new Script(readFileSync(filename, "utf8"), {
  filename,
  cachedData: existsSync(cache) ? readFileSync(cache) : undefined
})
module.exports = script
script.runInThisContext()(require, filename)
