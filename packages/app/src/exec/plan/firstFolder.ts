/** A shell's mounts are fixed before it starts. So a new place of work that its line begins by making is made beforehand. */

import * as Path from "node:path"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import type { Order } from "../../gate/confinement.js"
import { lookAround } from "../../host/consult.js"
import { CurrentMachine } from "../../host/CurrentMachine.js"
import { isPlain } from "../../sandbox/grants.js"
import { newInHome, noteNewFolders } from "../../workspace/newFolders.js"
import { type Context, deskOf, type Staging } from "../Context.js"

/** It gives the line to run, whose mkdir then accepts the folder. One that would have failed is left to do so. */
export const withFirstFolder = (context: Context, { command, call }: Order): Staging<string> =>
  Effect.gen(function* () {
    const [{ confinement }, { session }, { cwd }] = [context.gate, context, yield* CurrentMachine]
    if (!command.startsWith("mkdir ")) return command
    const [first] = (yield* confinement.read(command, { cwd: call.cwd, session })).parts
    const args = first?.at === 0 && isPlain(first) ? (first.calls[0]?.words.slice(1) ?? []) : []
    const [name, other] = args.filter((word) => word !== "-p")
    if (name === undefined || other !== undefined) return command
    const [path = ""] = yield* confinement.resolve([Path.resolve(cwd, name)])
    const canMake = args.includes("-p") || (yield* lookAround(({ disk }) => disk.isDirectory(Path.dirname(path))))
    const places = yield* confinement.placesFor(session, cwd, [])
    if (!canMake) return command
    const mounts = [...(yield* noteNewFolders(deskOf(context), [path], places)), ...(yield* newInHome([path], places))]
    if (mounts.length === 0) return command
    const isMade = yield* Effect.isSuccess((yield* FileSystem.FileSystem).makeDirectory(path, { recursive: true }))
    return isMade ? command.replace("mkdir", "mkdir -p") : command
  })
