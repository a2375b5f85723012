import type { Caller } from "../messages.js"
import { attempt } from "./attempt.js"

/** `variables` is the output of `env -0`. Without it, the process's own are the client's. */
export const callerWith = (argv: ReadonlyArray<string>, variables: Buffer | undefined): Caller => ({
  argv,
  cwd: attempt(() => process.cwd()) ?? "/",
  environment: Object.fromEntries(
    variables === undefined
      ? Object.entries(process.env).map(([name, value = ""]) => [name, value])
      : String(variables)
          .split("\0")
          .flatMap((pair) => (pair.indexOf("=") > 0 ? [pair.split(/=(.*)/s, 2)] : []))
  ),
  pid: process.pid,
  node: process.execPath
})
