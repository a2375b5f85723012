/** The desktop's notifications. Where there is no desktop, or the notifier fails, nothing happens. */

import { spawn } from "node:child_process"
import type * as FileSystem from "@effect/platform/FileSystem"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Struct from "effect/Struct"
import { findProgram } from "../classify/findProgram.js"
import type { Surroundings } from "../model/Disk.js"
import { lookAround } from "./consult.js"
import { CurrentMachine } from "./CurrentMachine.js"

export interface Notification {
  readonly title: string
  readonly body: string
}

const APPLESCRIPT = ["on run argv", "display notification (item 2 of argv) with title (item 1 of argv)", "end run"]

/** The texts are arguments, and never part of a script. Linux's notifiers read a body as markup. */
export const notifierFor = ({ title, body }: Notification, around: Surroundings): Array<string> | undefined => {
  const { platform, environment } = around.machine
  if (platform === "darwin")
    return ["/usr/bin/osascript", ...APPLESCRIPT.flatMap((line) => ["-e", line]), "--", title, body]
  const hasDesktop = platform === "linux" && (environment.DBUS_SESSION_BUS_ADDRESS || environment.XDG_RUNTIME_DIR)
  const program = hasDesktop ? findProgram("notify-send", around) : undefined
  const text = body.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll("\\", "\\\\")
  return program === undefined ? undefined : [program, "--app-name=highwater", "--", title, text]
}

const notify = (notification: Notification): Effect.Effect<void, never, FileSystem.FileSystem> =>
  Effect.gen(function* () {
    const [program, ...args] = (yield* lookAround((around) => notifierFor(notification, around))) ?? []
    const env = Struct.pick((yield* CurrentMachine).environment, "DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR")
    if (program !== undefined)
      spawn(program, args, { cwd: "/", env, stdio: "ignore", timeout: 10_000 })
        .on("error", () => {})
        .unref()
  })

/** The machine's own, unless a test gives another. */
export class Desktop extends Context.Reference<Desktop>()("highwater/Desktop", { defaultValue: () => ({ notify }) }) {}
