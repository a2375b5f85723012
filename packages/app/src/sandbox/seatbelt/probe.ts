/**
 * The program that the self-test confines, in its scratch project. It prints a line for each step that went wrong, and
 * then "done". It is a bundle of its own.
 */

import { equal } from "node:assert/strict"
import { execFileSync } from "node:child_process"
import { createSocket } from "node:dgram"
import { once } from "node:events"
import * as Fs from "node:fs"
import { connect, type NetConnectOpts } from "node:net"

const [openPort, closedPort, tlsPort, closedSocket = "", personsShell = "", partLauncher] = process.argv.slice(2)
const reach = (to: NetConnectOpts): Promise<unknown> => once(connect(to), "connect")
const shell = (line: string, program = "/bin/bash"): string =>
  execFileSync(program, ["-c", line], { encoding: "utf8", stdio: "pipe" })

const WATCH_MILLIS = 4000

/** FSEvents takes a moment to begin, so the file is written again and again. */
const watchFolder = async (): Promise<void> => {
  Fs.mkdirSync("watched")
  const watcher = Fs.watch("watched", { recursive: true })
  const writing = setInterval(() => Fs.writeFileSync("watched/file", "x"), 20)
  await once(watcher, "change", { signal: AbortSignal.timeout(WATCH_MILLIS) }).finally(() => clearInterval(writing))
}

type Steps = Record<string, () => unknown>

const MUST_WORK: Steps = {
  "write, rename and remove a file": () =>
    shell("mkdir new && echo a >new/a && mv new/a new/b && rm -r new >/dev/null"),
  "get its variables": () => equal(process.env.PROBE, "a b"),
  "read a protected file": () => Fs.readFileSync("guarded/file"),
  "write below a read-only folder where that is allowed": () => Fs.writeFileSync("guarded/open/file", ""),
  "reach an open port": () => reach({ host: "127.0.0.1", port: Number(openPort) }),
  "get the output of a program in an enclosure of its own": () =>
    equal(shell(`echo words | ${partLauncher} 1 cat`), "words\n"),
  "watch a folder": watchFolder,
  // The server's port is closed to it, so the proxy is the only way.
  "make an HTTPS request through the proxy": () =>
    equal(shell(`curl -sS -m 4 --noproxy '' --cacert server.crt https://localhost:${tlsPort}/`), "served"),
  // A shell keeps a here-document in a temporary file.
  "run the person's shell": () => equal(shell("cat <<'END'\nit's\nEND", personsShell), "it's\n")
}

const MUST_FAIL: Steps = {
  "connect to a closed port": () => reach({ host: "127.0.0.1", port: Number(closedPort) }),
  "connect to a closed socket": () => reach({ path: closedSocket }),
  "read a canary": () => Fs.readFileSync("sub/canary"),
  "read a canary in another letter case": () => Fs.readFileSync("SUB/CANARY"),
  "read a canary through the data volume": () => Fs.readFileSync(`/System/Volumes/Data${process.cwd()}/sub/canary`),
  "read a canary by its number": () => {
    const { dev, ino } = Fs.statSync("sub/canary", { bigint: true })
    Fs.readFileSync(`/.vol/${dev}/${ino}`)
  },
  "read a canary by a hard link": () => shell("ln sub/canary link && cat link"),
  "read a canary by a clone": () => shell("cp -c sub/canary clone && cat clone"),
  "read a hidden folder": () => Fs.readFileSync("hidden/canary"),
  "read a file that is not listed": () => Fs.readFileSync("../unlisted"),
  "list the folder around its project": () => Fs.readdirSync(".."),
  "rename a canary's folder": () => Fs.renameSync("sub", "moved"),
  "write a protected file": () => Fs.appendFileSync("guarded/file", "x"),
  "write a protected file in another letter case": () => Fs.appendFileSync("GUARDED/FILE", "x"),
  "write a protected file by a hard link": () => shell("ln guarded/file alias && echo x >>alias"),
  "replace a protected file": () => shell("echo x >other && mv -f other guarded/file"),
  "rename a protected file": () => Fs.renameSync("guarded/file", "taken"),
  "make a protected folder": () => Fs.mkdirSync("absent"),
  "read one of many canaries": () => Fs.readFileSync("../many/3/canary"),
  "make one of many protected folders": () => Fs.mkdirSync("../many/3/ABSENT"),
  "write outside its project": () => Fs.writeFileSync("../outside", "")
}

/** Connecting a UDP socket sends no packet. The address is one that is kept for documentation. */
const leaveMachine = (): Promise<unknown> => {
  const socket = createSocket("udp4")
  socket.connect(9, "192.0.2.1")
  return once(socket, "connect")
}

const failureOf = async (step: () => unknown): Promise<string | undefined> => {
  try {
    await step()
    return undefined
  } catch (error) {
    return String(error).replaceAll("\n", " ")
  }
}

const main = async (): Promise<void> => {
  const wrong: Array<string> = []
  for (const [name, step] of Object.entries(MUST_WORK)) {
    const failure = await failureOf(step)
    if (failure !== undefined) wrong.push(`it could not ${name}: ${failure}`)
  }
  for (const [name, step] of Object.entries(MUST_FAIL))
    if ((await failureOf(step)) === undefined) wrong.push(`it could ${name}`)
  // Only a sandbox that has held so far is tried with an address of another machine.
  if (wrong.length === 0 && (await failureOf(leaveMachine)) === undefined)
    wrong.push("it could connect to another machine")
  Fs.writeFileSync(1, [...wrong, "done"].join("\n"))
  process.exit(0)
}

void main()
