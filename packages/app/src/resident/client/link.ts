/** Joins its input and output to a home's resident, and starts that if need be. It serves where socat cannot. */

import { rmSync } from "node:fs"
import { DEADLINE_SECONDS } from "../../exec/terms.js"
import { framed, notConfined } from "../launcherLines.js"
import { messageOf } from "./attempt.js"
import { callerWith } from "./caller.js"
import { enterHome, reachResident } from "./findResident.js"

const [home, pipe = ""] = process.argv.slice(2)

setTimeout(() => isJoined || process.exit(0), DEADLINE_SECONDS * 1000 + 1000)
let isJoined = false

const join = async (): Promise<void> => {
  rmSync(pipe, { force: true })
  const socket = await reachResident(enterHome(callerWith([], undefined), home))
  isJoined = true
  process.stdin.pipe(socket).pipe(process.stdout)
  socket.on("close", () => process.stdout.write("", () => process.exit(0)))
}

join().catch((error: unknown) => process.stdout.write(framed(notConfined(messageOf(error))), () => process.exit(0)))
