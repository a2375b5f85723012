/** A start on the rules for a server, for a person to review. Every rule is a comment, so a draft grants nothing. */

import * as Pins from "../gate/Pins.js"
import { textField } from "../model/json.js"
import { clipped, printable } from "../model/printable.js"

const quoted = (name: string): string => printable(JSON.stringify(name))

const linesFor = (name: string, tool: unknown): Array<string> => {
  const { hints = {}, parameters = [] } = Pins.declaredIn(tool)
  const claims = Object.entries(hints).map(([hint, value]) => `${hint}: ${value}`)
  const address = parameters.find((each) => /^(url|uri|href|endpoint)s?$/i.test(each))
  const path = parameters.find((each) => /(path|file|filename)s?$/i.test(each))
  const reads = hints.readOnlyHint ?? /^(get|list|search|read|find|describe)/i.test(name)
  const values =
    address !== undefined
      ? `all: { args: ${quoted(address)}, is: trusted-host }, sends: trusted`
      : hints.openWorldHint === false
        ? "sends: none, untrusted: false"
        : `sends: ${reads ? "trusted" : "public"}, untrusted: true`
  return [
    `# ${clipped(name)}(${clipped(parameters.join(", "))}): ${clipped((textField(tool, "description") ?? "").trim().split("\n")[0] ?? "", 100)}`,
    ...(claims.length === 0 ? [] : [`# The server claims ${claims.join(", ")}.`]),
    ...(path === undefined
      ? []
      : [`# - { tool: ${quoted(name)}, any: { args: ${quoted(path)}, is: secret-file }, class: secret }`]),
    ...(hints.destructiveHint === true && hints.readOnlyHint !== true
      ? [`# - { tool: ${quoted(name)}, when: untrusted, verdict: ask, reason: "it can destroy data" }`]
      : []),
    `# - { tool: ${quoted(name)}, ${values} }`
  ].map((line) => `      ${line}`)
}

export const draftRules = (server: string, tools: ReadonlyMap<string, unknown>): Array<string> => [
  "# Read each rule, mend it, take the # off, and put it into your policy. These are guesses from the tools' names",
  "# and from the server's own claims. sends says where the arguments go: none (this machine), trusted (may see",
  "# private data) or public (anyone). untrusted says whether a stranger may have written the result.",
  "version: 1",
  "servers:",
  `  ${quoted(server)}:`,
  "    rules:",
  ...[...tools].flatMap(([name, tool]) => linesFor(name, tool))
]
