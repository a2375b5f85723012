#!/usr/bin/env node
/** The bin. A hook runs for every call, so it gets here without loading the command line. */

import * as Module from "node:module"
import { runLauncher } from "../../adapters/hooks/thin/foreground.js"
import { passEventOn } from "../../adapters/hooks/thin/hook.js"

const argv = process.argv.slice(2)
/** Only the flags that every command takes can stand before its name, and each has a value. */
const name = argv.find((word, index) => !word.startsWith("-") && !/^--(home|store|blobs)$/.test(argv[index - 1] ?? ""))

if (name === "hook" && !argv.some((word) => word === "-h" || word === "--help")) passEventOn(argv)
else if (name === "confine") runLauncher(argv)
else Module.createRequire(import.meta.url)("./main.cjs")
