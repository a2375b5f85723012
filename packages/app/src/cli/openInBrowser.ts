import { spawn } from "node:child_process"
import * as Effect from "effect/Effect"
import { CurrentMachine } from "../host/CurrentMachine.js"

const OPENERS: Partial<Record<NodeJS.Platform, ReadonlyArray<string>>> = {
  darwin: ["open"],
  win32: ["rundll32", "url.dll,FileProtocolHandler"]
}

/** The address is printed too, so a machine with no browser is no failure. */
export const openInBrowser = (address: URL): Effect.Effect<void> =>
  Effect.flatMap(CurrentMachine, ({ environment, platform }) =>
    Effect.async((resume) => {
      const [program = "", ...args] = environment.BROWSER ? [environment.BROWSER] : (OPENERS[platform] ?? ["xdg-open"])
      const done = (): void => resume(Effect.void)
      spawn(program, [...args, address.href], { stdio: "ignore", detached: true })
        .on("error", done)
        .on("spawn", done)
        .unref()
    })
  )
