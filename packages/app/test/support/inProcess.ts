/** The command line and the resident's answers, run on Layers in the test's own process. */

import { EventEmitter, once } from "node:events"
import { PassThrough } from "node:stream"
import { text } from "node:stream/consumers"
import { finished } from "node:stream/promises"
import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem"
import * as ConfigProvider from "effect/ConfigProvider"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Fiber from "effect/Fiber"
import * as Layer from "effect/Layer"
import { DirectFileSystem } from "highwater/state"
import { invocationsIn } from "../../src/cli/commands/hook.js"
import { execute } from "../../src/cli/execute.js"
import { Terminal } from "../../src/cli/Terminal.js"
import * as Gates from "../../src/gate/Gates.js"
import { CurrentMachine, thisProcess } from "../../src/host/CurrentMachine.js"
import * as Symlinks from "../../src/host/Symlinks.js"
import * as FileStore from "../../src/ledger/file/FileStore.js"
import { asCaller } from "../../src/resident/resident.js"
import { layerForPlatform } from "../../src/sandbox/forPlatform.js"

const disk = Layer.provide(DirectFileSystem.layer, NodeFileSystem.layer)

/** A command that looks like a child process. */
export const startCommand = (argv, { env, cwd }) => {
  const terminal = { stdin: new PassThrough(), stdout: new PassThrough(), stderr: new PassThrough() }
  const fiber = execute(argv).pipe(
    Effect.provideService(Terminal, terminal),
    Effect.provideService(CurrentMachine, { ...thisProcess(), userHome: env.HOME, cwd, environment: env }),
    Effect.withConfigProvider(ConfigProvider.fromMap(new Map(Object.entries(env)))),
    Effect.provide(disk),
    Effect.withTracerEnabled(false),
    Effect.runFork
  )
  const child = Object.assign(new EventEmitter(), terminal, { kill: () => Effect.runFork(Fiber.interrupt(fiber)) })
  fiber.addObserver(async (exit) => {
    await Promise.allSettled([terminal.stdout, terminal.stderr].map((stream) => finished(stream.end())))
    child.emit("close", Exit.isSuccess(exit) ? exit.value : 143)
  })
  return child
}

export const runCommand = async (argv, options) => {
  const child = startCommand(argv, options)
  child.stdin.end()
  const [[status], stdout, stderr] = await Promise.all([once(child, "close"), text(child.stdout), text(child.stderr)])
  return { status, stdout, stderr }
}

/** Each request gets new Layers, as if the resident had been killed since the last. */
export const inResident = async (home, argv, step, { env, cwd, sandbox = layerForPlatform(home) }) =>
  asCaller(invocationsIn(home), { argv, cwd, environment: env, pid: process.pid, node: process.execPath }, step).pipe(
    Effect.provide([
      Layer.provide(Gates.layer, [Layer.provide(FileStore.layer(home), DirectFileSystem.layer), Symlinks.layerWaiting]),
      sandbox
    ]),
    // As in the resident, which has to agree with this on when a file was made.
    Effect.provide(NodeFileSystem.layer),
    Effect.runPromise
  )
