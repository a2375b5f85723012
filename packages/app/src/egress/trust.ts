/** The files and the variables by which a sandbox's programs trust our authority, beside all that they trust outside. */

import * as Path from "node:path"
import type * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { lookAround } from "../host/consult.js"
import { remember } from "../host/watch/Workspace.js"
import type { Failure } from "../model/causes.js"
import { authorityOf } from "./authority.js"
import { javaStore, STORE_PASSWORD } from "./javaStore.js"
import {
  asPem,
  BUNDLE_VARIABLES,
  certificatesIn,
  certificatesOfSettings,
  EXTRA_VARIABLES,
  JVM_VARIABLES,
  personsRoots
} from "./roots.js"

const [BUNDLE, EXTRA, OF_NPM, STORE] = ["bundle.pem", "extra.pem", "npm.pem", "cacerts"] as const

export interface Trust {
  /** By their names in a folder that the sandbox can read. */
  readonly files: ReadonlyArray<readonly [name: string, content: Uint8Array]>
  /** For programs that heed no variable: this machine's files, each with the name of the one that should take its place. */
  readonly replaced: ReadonlyArray<{ readonly path: string; readonly name: string }>
}

/** `folders` may hold an `.npmrc`, with which npm would trust no authority but the one that it names. */
export const trustFor = (
  home: string,
  folders: ReadonlyArray<string>
): Effect.Effect<Trust, Failure, FileSystem.FileSystem> =>
  Effect.gen(function* () {
    const [roots, { cert }] = [yield* personsRoots, yield* authorityOf(home)]
    const ofNpm = yield* lookAround((around) => {
      const { userHome, environment } = around.machine
      const { npm_config_cafile, NPM_CONFIG_CAFILE, npm_config_userconfig, NPM_CONFIG_USERCONFIG } = environment
      return [
        ...certificatesIn(around.disk.text(npm_config_cafile ?? NPM_CONFIG_CAFILE ?? "")),
        ...[
          ...[userHome, ...folders].map((folder) => Path.join(folder, ".npmrc")),
          npm_config_userconfig ?? NPM_CONFIG_USERCONFIG ?? []
        ]
          .flat()
          .flatMap((path) => certificatesOfSettings(path, around))
      ]
    })
    const make = (): Trust => {
      const withOurs = (certificates: ReadonlyArray<string>) => [...certificates, ...certificatesIn(cert)]
      const pem = (certificates: ReadonlyArray<string>) => Buffer.from(withOurs(certificates).map(asPem).join(""))
      const ofJava = withOurs(roots.ofJava.length > 0 ? roots.ofJava : roots.all)
      return {
        files: [
          [BUNDLE, pem(roots.all)],
          [EXTRA, pem(roots.extra)],
          [STORE, javaStore(ofJava.map((each) => Buffer.from(each, "base64")))],
          ...(ofNpm.length === 0 ? [] : [[OF_NPM, pem(ofNpm)] as const])
        ],
        replaced: [
          ...roots.bundles.map((path) => ({ path, name: BUNDLE })),
          ...roots.stores.map((path) => ({ path, name: STORE }))
        ]
      }
    }
    return yield* remember(["trust", roots, cert, ofNpm.join()], Effect.sync(make))
  })

const NPM_VARIABLES = ["npm_config_cafile", "NPM_CONFIG_CAFILE"]

/** A program that runs outside the sandbox must not get these from a confined shell. */
export const isTrustVariable = (name: string): boolean =>
  [BUNDLE_VARIABLES, EXTRA_VARIABLES, JVM_VARIABLES, NPM_VARIABLES].some((names) => names.includes(name))

/** `folder` is where the sandbox finds the files. */
export const trustVariables = (
  { files }: Trust,
  folder: string,
  variables: Readonly<Record<string, string>>
): Record<string, string> => {
  const naming = (names: ReadonlyArray<string>, file: string) => names.map((name) => [name, `${folder}/${file}`])
  const store = [`=${folder}/${STORE}`, `Password=${STORE_PASSWORD}`, "Type=JKS"].map(
    (end) => `-Djavax.net.ssl.trustStore${end}`
  )
  // Every JVM prints the last two, so those are changed only where they name a store of the person's.
  const ofJvm = JVM_VARIABLES.filter((name) => name.endsWith("_OPTS") || variables[name]?.includes("trustStore="))
  return Object.fromEntries([
    ...naming(BUNDLE_VARIABLES, BUNDLE),
    ...naming(EXTRA_VARIABLES, EXTRA),
    ...naming(files.some(([name]) => name === OF_NPM) ? NPM_VARIABLES : [], OF_NPM),
    ...ofJvm.map((name) => [name, [variables[name] ?? [], store].flat().join(" ")])
  ])
}
