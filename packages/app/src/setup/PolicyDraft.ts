/** The policy file as init extends it. What a person wrote there is never changed. */

import { pathToFileURL } from "node:url"
import * as Arr from "effect/Array"
import * as Either from "effect/Either"
import * as Yaml from "yaml"
import { type Problem, readYaml } from "../policy/readYaml.js"
import type { Ready } from "./packages.js"

export interface PolicyDraft {
  /** Gives a server a name whose rules fit its package: its own, unless another package has that. */
  readonly claim: (wanted: string, ready: Ready | undefined) => string
  /** Notes a name that a wrapper has already. */
  readonly keep: (name: string, ready: Ready | undefined) => void
  readonly added: ReadonlyMap<string, Ready | undefined>
  readonly text: () => string
}

const opening = (schemaPath: string): string => `# yaml-language-server: $schema=${pathToFileURL(schemaPath).href}
#
# highwater's policy. An edit takes effect at the next call; \`highwater policy check\` looks it over.
# Each server stands under its wrapper's --name. Its own rules come before those of the ready policy that it uses:
#
#   rules:
#     - { all: { args: url, host: docs.example.com }, sends: trusted }                 # trust a host
#     - { all: { args: owner, glob: my-org }, sends: trusted }                         # or repositories
#     - { all: { args: [to, cc, bcc], email: "*@example.com" }, sends: trusted }       # or a mail domain
#     - { any: { args: [path, paths, source], path: "**/payroll/**" }, class: secret } # keep something secret
version: 1
`

const UNDESCRIBED = ` Not described: its results count as private and untrusted, and its calls as sending to anyone.
 Give it rules, or "use: annotations" to believe its own hints.`

export const draftPolicy = (existing: string | undefined, schemaPath: string): Either.Either<PolicyDraft, Problem> => {
  const original = existing ?? opening(schemaPath)
  return Either.map(readYaml(original), ({ file }) => {
    const added = new Map<string, Ready | undefined>()
    const written = new Map(Object.entries(file.servers ?? {}))
    const kept = new Map<string, Ready | undefined>()

    const fits = (name: string, ready: Ready | undefined): boolean => {
      if (kept.has(name)) return kept.get(name) === ready
      if (!written.has(name)) return true
      const { use = [], rules } = written.get(name) ?? {}
      const bound = Arr.ensure(use).filter((each) => each !== "annotations")
      return bound.length > 0 ? bound.some((each) => each === ready) : ready === undefined || Boolean(rules?.length)
    }
    const keep: PolicyDraft["keep"] = (name, ready) => {
      // Two packages under one name: neither may get the other's ready policy.
      const shared = kept.has(name) && kept.get(name) !== ready ? undefined : ready
      kept.set(name, shared)
      if (!written.has(name)) added.set(name, shared)
    }

    return {
      added,
      keep,
      claim: (wanted, ready) => {
        const stem =
          wanted
            .replace(/[^\p{L}\p{N}._@-]+/gu, "-")
            .replace(/^[-_]+/, "")
            .slice(0, 56) || "server"
        let name = stem
        for (let count = 2; !fits(name, ready); count++) name = `${stem}-${count}`
        keep(name, ready)
        return name
      },
      text: () => {
        const document: Yaml.Document = Yaml.parseDocument(original)
        if (!Yaml.isMap(document.get("servers"))) document.set("servers", new Yaml.YAMLMap())
        for (const [name, use] of added) {
          const key = Object.assign(document.createNode(name), use === undefined ? { commentBefore: UNDESCRIBED } : {})
          document.addIn(
            ["servers"],
            new Yaml.Pair(key, document.createNode(use === undefined ? { rules: null } : { use }))
          )
        }
        const text = document.toString({ lineWidth: 0, nullStr: "" })
        return original.includes("\r\n") ? text.replace(/\r?\n/g, "\r\n") : text
      }
    }
  })
}
