import { spawn } from "node:child_process"
import { once } from "node:events"
import { readdirSync } from "node:fs"
import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem"
import { expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import { SessionId, SessionLock } from "highwater/state"
import { onTestFinished } from "vitest"
import { scratch } from "./support/scratch.js"

const holder = `
  require("fs-native-extensions").tryLock(require("fs").openSync(process.argv[1], "a+"))
  console.log("held")
  process.stdin.resume()`

it.scopedLive("another process's lock gives a clear error in time, and is free once that process is killed", () =>
  Effect.gen(function* () {
    const directory = scratch()
    const child = spawn(process.execPath, ["-e", holder, `${directory}/s`])
    onTestFinished(() => void child.kill("SIGKILL"))
    yield* Effect.promise(() => once(child.stdout, "data"))
    const locked = (yield* SessionLock.makeFileSystem(directory, { timeout: 100 })).withLock(SessionId("s"))
    expect((yield* Effect.flip(locked(Effect.void))).message).toContain("still held after 0.1 s")
    child.kill("SIGKILL")
    yield* Effect.promise(() => once(child, "exit"))
    expect(yield* locked(Effect.succeed("mine"))).toBe("mine")
    expect(readdirSync(directory)).toEqual(["s"])
  }).pipe(Effect.provide(NodeFileSystem.layer))
)
