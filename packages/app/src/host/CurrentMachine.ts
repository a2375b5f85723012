import { createRequire } from "node:module"
import { homedir, hostname, userInfo } from "node:os"
import * as Path from "node:path"
import * as Context from "effect/Context"
import * as Either from "effect/Either"
import type { Machine } from "../model/Machine.js"
import { interned } from "./watch/Workspace.js"

/** The getters follow a program that changes its directory or its HOME as it runs. */
export const thisProcess = (): Machine => ({
  platform: process.platform,
  get userHome() {
    return homedir()
  },
  get cwd() {
    return process.cwd()
  },
  environment: process.env,
  pid: process.pid,
  // A container may run under a user id that has no name.
  user: Either.getOrElse(
    Either.try(() => userInfo().username),
    () => `uid ${process.getuid?.()}`
  ),
  host: hostname(),
  node: process.execPath,
  // A program that bundles the library has no such folder, and nothing that it runs needs one.
  get packageRoot() {
    return (packageRoot ??= Path.dirname(createRequire(import.meta.url).resolve("highwater/package.json")))
  }
})

let packageRoot: string | undefined

/** This process's own, unless the resident gives that of the hook which it answers, or a test gives another. */
export class CurrentMachine extends Context.Reference<CurrentMachine>()("highwater/CurrentMachine", {
  defaultValue: thisProcess
}) {}

const keys = new WeakMap<Machine, object>()

/** What differs between the callers of one resident, for the key of a remembered answer. */
export const machineKey = (machine: Machine): object => {
  const { userHome, cwd, environment, node } = machine
  // Only this process's own variables can change.
  const key = (environment !== process.env && keys.get(machine)) || interned([userHome, cwd, node, { ...environment }])
  return (keys.set(machine, key), key)
}
