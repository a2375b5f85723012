import { spawn } from "node:child_process"
import * as Effect from "effect/Effect"

const OPENERS: Partial<Record<NodeJS.Platform, ReadonlyArray<string>>> = {
  darwin: ["open"],
  win32: ["rundll32", "url.dll,FileProtocolHandler"]
}

/** The address is printed too, so a machine with no browser is no failure. */
export const openInBrowser = (address: URL): Effect.Effect<void> =>
  Effect.async((resume) => {
    const [program = "", ...args] = process.env.BROWSER
      ? [process.env.BROWSER]
      : (OPENERS[process.platform] ?? ["xdg-open"])
    const done = (): void => resume(Effect.void)
    spawn(program, [...args, address.href], { stdio: "ignore", detached: true })
      .on("error", done)
      .on("spawn", done)
      .unref()
  })
