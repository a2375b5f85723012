import { createRequire } from "node:module"
import * as Path from "node:path"

/** The absolute path of a file that ships with highwater. */
export const inPackage = (path: string): string =>
  Path.join(Path.dirname(createRequire(import.meta.url).resolve("highwater/package.json")), path)
