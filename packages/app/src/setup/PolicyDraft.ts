/** The policy file as init extends it. What a person wrote there is never changed. */

import { pathToFileURL } from "node:url"
import * as Arr from "effect/Array"
import * as Either from "effect/Either"
import * as Yaml from "yaml"
import type { Mode } from "../model/Record.js"
import type { Problem } from "../policy/Error.js"
import type { Ready } from "../policy/ready.js"
import { decodePolicy } from "../policy/readYaml.js"

export type TrustKey = "hosts" | "sockets" | "programs" | "repositories"

export interface PolicyDraft {
  /** Gives a server a name whose rules fit its package: its own, unless another package has that. */
  readonly claim: (wanted: string, ready: Ready | undefined) => string
  /** Notes a name that a wrapper has already. */
  readonly keep: (name: string, ready: Ready | undefined) => void
  readonly added: ReadonlyMap<string, Ready | undefined>
  /** False if it is in the list already. */
  readonly trust: (key: TrustKey, value: string) => boolean
  /** False if it is not in the list. */
  readonly distrust: (key: TrustKey, value: string) => boolean
  readonly setMode: (mode: Mode) => void
  readonly text: () => string
}

const opening = (schemaPath: string): string => `# yaml-language-server: $schema=${pathToFileURL(schemaPath).href}
#
# highwater's policy. An edit takes effect at the next call; \`highwater policy check\` looks it over.
# \`highwater trust HOST_OR_REPOSITORY\` lets one of your own see private data. To keep more files secret:
#
#   paths:
#     secret: ["**/payroll/**"]
#
# Under "servers", each server's own rules come before those of the ready policy that it uses:
#
#   rules:
#     - { all: { args: [to, cc, bcc], email: "*@example.com" }, sends: trusted }
version: 1
trust:
  # This lets installs from npm, PyPI, crates.io and the like run unasked. It is for reading, so publishing still asks.
  registries: true
keep:
  # A session's records are removed this long after its last one, and are then no longer evidence. Take the line out to
  # keep them for good.
  days: 30
`

const UNDESCRIBED = ` Not described: its results count as private and untrusted, and its calls as sending to anyone.
 "highwater policy draft NAME" writes a start on its rules.`

export const draftPolicy = (existing: string | undefined, schemaPath: string): Either.Either<PolicyDraft, Problem> => {
  const original = existing ?? opening(schemaPath)
  return Either.map(decodePolicy(original), ({ file }) => {
    const added = new Map<string, Ready | undefined>()
    const written = new Map(Object.entries(file.servers ?? {}))
    const document: Yaml.Document = Yaml.parseDocument(original)
    let isEdited = false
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
      trust: (key, value) => {
        const listed = Arr.ensure(file.trust?.[key] ?? [])
        if (listed.includes(value)) return false
        if (!Yaml.isMap(document.get("trust"))) document.set("trust", new Yaml.YAMLMap())
        if (!Yaml.isSeq(document.getIn(["trust", key]))) document.setIn(["trust", key], document.createNode(listed))
        document.addIn(["trust", key], value)
        return (isEdited = true)
      },
      distrust: (key, value) => {
        const at = Arr.ensure(file.trust?.[key] ?? []).indexOf(value)
        if (at < 0) return false
        document.deleteIn(Yaml.isSeq(document.getIn(["trust", key])) ? ["trust", key, at] : ["trust", key])
        return (isEdited = true)
      },
      setMode: (mode) => {
        if (mode === (file.mode ?? "enforce")) return
        document.set("mode", mode)
        isEdited = true
      },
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
        if (!isEdited && added.size === 0) return original
        const edited = document.clone()
        if (added.size > 0 && !Yaml.isMap(edited.get("servers"))) edited.set("servers", new Yaml.YAMLMap())
        for (const [name, use] of added) {
          const key = Object.assign(document.createNode(name), use === undefined ? { commentBefore: UNDESCRIBED } : {})
          edited.addIn(
            ["servers"],
            new Yaml.Pair(key, document.createNode(use === undefined ? { rules: null } : { use }))
          )
        }
        const text = edited.toString({ lineWidth: 0, nullStr: "" })
        return original.includes("\r\n") ? text.replace(/\r?\n/g, "\r\n") : text
      }
    }
  })
}
