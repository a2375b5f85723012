// The least that a durable proxy can do: write and sync the same bytes, then pass them on. Lines that arrive together
// share the sync.
import { spawn } from "node:child_process"
import { fdatasyncSync, openSync, writeSync } from "node:fs"
import { onWholeLines } from "./lines.mjs"

const [journal, command, ...args] = process.argv.slice(2)
const file = openSync(journal, "a")
const child = spawn(command, args, { stdio: ["pipe", "pipe", "inherit"] })

const relay = (from, to) =>
  onWholeLines(from, (lines) => {
    writeSync(file, lines)
    fdatasyncSync(file)
    to.write(lines)
  })
relay(process.stdin, child.stdin)
relay(child.stdout, process.stdout)
process.stdin.on("end", () => child.stdin.end())
