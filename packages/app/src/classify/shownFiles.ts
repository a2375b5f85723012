/** The files whose lines a search or a diff shows, as its own output names them. */

/** git writes an unusual name in quotes, with C's escapes. */
const unquoted = (name: string): string => name.replace(/^"|"$/g, "").replace(/\\(\d{3}|.)/g, "_")

const namesIn = (line: string): Array<string> => {
  const header = /^(?:\+\+\+|---|\*\*\*|File:|==>) (.+?)(?:\t.*| <==)?$/.exec(line)?.[1]
  if (header !== undefined)
    return [unquoted(header), unquoted(header).replace(/^[a-z]\//, "")].map((name) => name.replace(/^(?!\/)/, "./"))
  // A match is `name:text` or `name:12:text`, context is `name-12-text` or `name-text`, and git puts `HEAD:` first.
  const head = line.slice(0, 512)
  const [first = "", second, third] = head.split(":", 3)
  const spaceless = /^\S*/.exec(first)?.[0] ?? ""
  return [
    ...(second === undefined ? [] : [first, third === undefined ? "" : second]),
    ...(/^(.+?)-\d+-/.exec(head)?.slice(1) ?? []),
    ...[...spaceless.matchAll(/-(?=[A-Z#"]|$)/g)].map(({ index }) => spaceless.slice(0, index))
  ]
}

/** Prose and code, such as `see a.pem:` or `f(process.env):`, may end as a credential's name does. */
const isName = (name: string): boolean =>
  name !== "" && !/^[\s+-]|^[^/]* .*\/|[(){}=;,'"`][^/]*$|\b(process|meta)\.env$/.test(name)

export const shownFiles = (output: string): Set<string> => {
  // oxlint-disable-next-line no-control-regex
  const lines = output.replace(/\x1b\[[\d;]*[mK]/g, "").split(/\r?\n/)
  const names = new Set<string>()
  lines.forEach((written, index) => {
    // A client may put a word before the first line, and `git log --graph` draws before each.
    const line = written.replace(/^(Output: |[|\\/ ]*\| )/, "")
    for (const name of namesIn(line)) names.add(name)
    // Under a heading, the name has a line of its own.
    if (/^\d+[:-]/.test(lines[index + 1] ?? "") && !/^\d+[:-]/.test(line)) names.add(line)
  })
  return new Set([...names].filter(isName))
}
