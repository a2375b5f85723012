import { spawn } from "node:child_process"
import { once } from "node:events"
import { setTimeout as sleep } from "node:timers/promises"
import { newHome, runArguments, throughHighwater } from "./Caller.js"
import { interleaved, reportRatio, reportValue, residentMiB, timed } from "./measure.js"

/** Until the server has its first byte. The server is `head`, which starts in no time and hands the line back. */
const untilForwarded = async (args: ReadonlyArray<string>): Promise<number> => {
  const start = performance.now()
  const child = spawn(process.execPath, args, { stdio: ["pipe", "pipe", "inherit"] })
  child.stdin.on("error", () => {}).write('{"jsonrpc":"2.0","id":1,"method":"ping"}\n')
  await once(child.stdout, "data")
  const elapsed = performance.now() - start
  await once(child.stdin.end() && child, "close")
  return elapsed
}

export const start = async (): Promise<void> => {
  const home = newHome()
  const bare = () => timed(1, () => once(spawn(process.execPath, ["-e", "0"]), "close"))
  reportRatio(
    "Start to the first forwarded byte",
    "ms",
    await interleaved(21, () => untilForwarded(runArguments(home, ["head", "-n1"])), bare),
    ["≤", 3]
  )

  const idle = throughHighwater(home)
  await idle.call(100)
  await sleep(1000)
  reportValue("A wrapper, idle", "MiB", residentMiB(idle.pid), ["≤", 90])
  await idle.end()
}
