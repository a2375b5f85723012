/** Which files have a faithful stand-in, and the dialect of each. */

import type { Dialect } from "./Dialect.js"
import { dotenv } from "./dotenv.js"
import { envrc } from "./envrc.js"
import { mavenSettings, netrc, npmrc, properties } from "./toolSettings.js"

/** A variable of the environment, whose value is written as it is. */
export const variable: Dialect = {
  settings: () => [],
  decode: (written) => written,
  encode: (written) => ({ written, quote: "" }),
  reference: /(?!)/g
}

/** A stand-in holds its dialect's place in this list, so add only at the end. */
export const DIALECTS: ReadonlyArray<Dialect> = [variable, dotenv, envrc, npmrc, properties, mavenSettings, netrc]

const BY_NAME: ReadonlyArray<readonly [RegExp, Dialect]> = [
  [/^\.envrc(\..*)?$/i, envrc],
  // `.env.json` and its like are not in the dialect.
  [/^(\.env(?!.*\.(json|ya?ml|toml|php|[cm]?[jt]s)$)(\..*)?|.*\.env|\.dev\.vars(\..*)?)$/i, dotenv],
  [/^\.npmrc$/i, npmrc],
  [/^gradle\.properties$/i, properties],
  [/^settings\.xml$/i, mavenSettings],
  [/^[._]netrc$/i, netrc]
]

export const fileName = (path: string): string => path.split(/[/\\]/).at(-1) ?? ""

export const dialectOf = (path: string): Dialect | undefined => BY_NAME.find(([name]) => name.test(fileName(path)))?.[1]

export const isDotenv = (path: string): boolean => dialectOf(path) === dotenv || dialectOf(path) === envrc

/** Whether the file has a faithful stand-in. */
export const hasSettings = (path: string): boolean => dialectOf(path) !== undefined
