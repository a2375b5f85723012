/** The proxies that the person's tools are told of in their own settings. A program that connects to one means a proxy. */

import type * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { lookAround } from "../host/consult.js"
import { CurrentMachine, machineKey } from "../host/CurrentMachine.js"
import { remember } from "../host/watch/Workspace.js"
import { settingsFiles } from "../workspace/toolchains.js"
import { JVM_VARIABLES } from "./roots.js"

/** As npm, Yarn, pip, Cargo and git write it. */
const SETTING = /^[ \t]*(?:https?[-_]?)?proxy[ \t]*[=: ][ \t]*["']?(?:http:\/\/)?(?!\w+:\/\/)([^\s"']+:\d+)/gim

const addressOf = (field: (name: string) => string | undefined): Array<string> => {
  const [host, port = "80", user, password = ""] = ["host", "port", "user(?:name)?", "password"].map(field)
  const login = user === undefined ? "" : `${encodeURIComponent(user)}:${encodeURIComponent(password)}@`
  return host === undefined ? [] : [`${login}${host}:${port}`]
}

/** Maven has an element for each, and the JVM's properties are in Gradle's file or among its options. */
export const proxiesIn = (text: string): Array<string> =>
  [
    ...Array.from(text.matchAll(SETTING), ([, address = ""]) => address),
    ...(text.replace(/<!--[^]*?-->/g, "").match(/<proxy>[^]*?<\/proxy>/g) ?? []).flatMap((element) =>
      addressOf((name) => new RegExp(`<${name}>\\s*([^<\\s]+)`).exec(element)?.[1])
    ),
    ...["http", "https"].flatMap((scheme) =>
      addressOf((name) => new RegExp(`(?:^systemProp\\.|-D)${scheme}\\.proxy${name} *= *(\\S+)`, "im").exec(text)?.[1])
    )
  ].map((address) => `http://${address}`)

export const proxiesOfTools: Effect.Effect<ReadonlyArray<string>, never, FileSystem.FileSystem> = Effect.flatMap(
  CurrentMachine,
  (machine) =>
    remember(
      ["proxies", machineKey(machine)],
      lookAround((around) =>
        [
          ...settingsFiles(around).map(around.disk.text),
          ...JVM_VARIABLES.map((name) => machine.environment[name] ?? "")
        ].flatMap(proxiesIn)
      )
    )
)
