#!/usr/bin/env node
/** The bin. A hook and a status line run all the time, so they get here without loading the command line. */

import { fstatSync, writeSync } from "node:fs"
import { join } from "node:path"
import { pathToFileURL } from "node:url"
import { HIDDEN_HOME, NOT_RUN } from "../../exec/terms.js"
import { passEventOn } from "../../resident/client/hook.js"

const argv = process.argv.slice(2)
/** Only the flags that every command takes can stand before its name, and each has a value. */
const name = argv.find((word, index) => !word.startsWith("-") && !/^--(home|store|blobs)$/.test(argv[index - 1] ?? ""))

const wantsHelp = argv.some((word) => word === "-h" || word === "--help")

if (name === "hook" && !wantsHelp) passEventOn(argv)
else if (name === "statusline" && !wantsHelp && !fstatSync(0).isCharacterDevice()) {
  // A resident that started in a sandbox would take the hidden home for a new one.
  if (process.env[HIDDEN_HOME])
    writeSync(1, "highwater: this status line runs in the sandbox, and cannot see the state\n")
  else passEventOn(argv)
} else if (name === "confine") {
  process.stderr.write(
    "highwater: this command did not run, since its shell prefix is out of date. Run: highwater init\n"
  )
  process.exitCode = NOT_RUN
} else {
  const beside = (file: string): string => join(import.meta.filename, "..", file)
  // Node has this from 22.8 on. Its usual folder is in /tmp, where a confined command could plant code.
  require("node:module").enableCompileCache?.(beside("cache"))
  void import(pathToFileURL(beside("main.js")).href)
}
