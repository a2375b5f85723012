import { readdirSync, readFileSync } from "node:fs"
import { join } from "node:path"

/** The licences of the packages that these bundled files come from. */
export const notices = (files: ReadonlyArray<string>): string => {
  const folders = new Set(files.flatMap((file) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? []))
  const sections = [...folders].sort().map((folder) => {
    const texts = readdirSync(folder)
      .filter((name) => /^(licen[cs]e|notice)/i.test(name))
      .map((name) => readFileSync(join(folder, name), "utf8"))
    const declared = /"license":\s*"(.*?)"/.exec(readFileSync(join(folder, "package.json"), "utf8"))?.[1]
    return `== ${folder.replace(/^.*node_modules\//, "")} (${declared}) ==\n\n${texts.join("\n")}`
  })
  return sections.join("\n")
}
