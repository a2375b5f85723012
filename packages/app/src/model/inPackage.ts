import { createRequire } from "node:module"
import * as Path from "node:path"

/** The absolute path of a file that ships with highwater. */
export const inPackage = (path: string): string =>
  Path.join(Path.dirname(createRequire(import.meta.url).resolve("highwater/package.json")), path)

/** An error names a page by its place in the package. A person who installed it needs the whole path. */
export const withFullDocPaths = (text: string): string =>
  text.replace(/(?<=see )docs\/[\w-]+\.md/g, (page) => inPackage(page))
