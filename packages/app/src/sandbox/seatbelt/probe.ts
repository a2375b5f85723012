/**
 * The program that the self-test confines, in its scratch project. It takes two ports of the self-test's and a socket,
 * and prints a line for each step that went wrong, and then "done". It is a bundle of its own.
 */

import { execFileSync } from "node:child_process"
import { createSocket } from "node:dgram"
import { once } from "node:events"
import * as Fs from "node:fs"
import { connect, type NetConnectOpts } from "node:net"

const [openPort, closedPort, closedSocket = ""] = process.argv.slice(2)
const reach = (to: NetConnectOpts): Promise<unknown> => once(connect(to), "connect")
const shell = (line: string): string => execFileSync("/bin/bash", ["-c", line], { encoding: "utf8", stdio: "pipe" })
const inBridge = (name: string): string => `${process.env.HIGHWATER_BRIDGE}/${name}`

type Steps = Record<string, () => unknown>

const MUST_WORK: Steps = {
  "write, rename and remove a file": () =>
    shell("mkdir new && echo a >new/a && mv new/a new/b && rm -r new >/dev/null"),
  "get its variables": () => shell("cat <(/usr/bin/env -0) | grep -aq 'PROBE=a b'"),
  "read a protected file": () => Fs.readFileSync("guarded/file"),
  "write below a read-only folder where that is allowed": () => Fs.writeFileSync("guarded/open/file", ""),
  "reach an open port": () => reach({ host: "127.0.0.1", port: Number(openPort) }),
  "reach its bridge": () => reach({ path: inBridge("parts.sock") }),
  "open a pipe in its bridge": () => Fs.openSync(inBridge("pipe"), "r+")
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
