#!/usr/bin/env node
// Runs the bundle with V8's code cache, which takes a third off a wrapper's start.
const { existsSync, readFileSync, statSync } = require("node:fs")
const { Script } = require("node:vm")

// V8 accepts a cache from another build of the same version, and then crashes. So a cache is named for one binary.
const binary = [process.version, process.platform, process.arch, statSync(process.execPath).size].join("-")
const [filename, cache] = [`${__dirname}/bundle.js`, `${__dirname}/${binary}.cache`]

const script = new Script(readFileSync(filename, "utf8"), {
  filename,
  cachedData: existsSync(cache) ? readFileSync(cache) : undefined
})
module.exports = { script, cache }
script.runInThisContext()(require, filename)
