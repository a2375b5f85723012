/** What init sets in Codex's config.toml, and what doctor looks for there. */

import { hash } from "node:crypto"
import * as Path from "node:path"
import * as Schema from "@effect/schema/Schema"
import { canonicalJson, field, listField, readerOf } from "../model/json.js"
import type { Machine } from "../model/Machine.js"
import type { Companion, HookSetup } from "./Client.js"
import { inProject, userFolder } from "./folders.js"

export const folder = (machine: Machine): string => userFolder(machine, ".codex", "CODEX_HOME")
const configFile = (machine: Machine): string => Path.join(folder(machine), "config.toml")
export const hooksFile = (machine: Machine): string => Path.join(folder(machine), "hooks.json")
export const configFiles = (machine: Machine): Array<string> => [
  ...inProject(machine, ".codex/config.toml"),
  configFile(machine)
]

const MARK = "# highwater: no hook sees what is typed into a running terminal"
const LINE = `unified_exec_tty = false ${MARK}`

const withLines = (text: string, ...lines: ReadonlyArray<string>): string => {
  const end = text.includes("\r\n") ? "\r\n" : "\n"
  return `${text}${text === "" || text.endsWith("\n") ? "" : end}${lines.join(end)}${end}`
}

/** With a terminal, one guarded `bash` would take any number of commands unseen. The person's own setting stays. */
const withoutTerminals = (text: string, data: unknown): string => {
  if (field(data, "features", "unified_exec_tty") !== undefined) return text
  const header = /^[ \t]*\[features\].*(\r?\n)/m
  if (header.test(text)) return text.replace(header, `$&${LINE}$1`)
  return field(data, "features") === undefined ? withLines(text, `[features] ${MARK}`, LINE) : text
}

const SEARCH_KEY = "web_search"
const SEARCH_RISK = "no hook sees what that search sends or which pages it opens"
const SEARCH_LINE = `${SEARCH_KEY} = "disabled" # highwater: ${SEARCH_RISK}`

/** A key of the top level must come before any table. The person's own setting stays. */
const withoutSearch = (text: string, data: unknown): string =>
  field(data, SEARCH_KEY) === undefined
    ? text.replace(/^\uFEFF?(#:.*\r?\n)*/, `$&${SEARCH_LINE}${text.includes("\r\n") ? "\r\n" : "\n"}`)
    : text

const readTrust = readerOf(Schema.Struct({ trusted_hash: Schema.String, enabled: Schema.optional(Schema.Boolean) }))

/**
 * Codex trusts a hook by a hash of its own making, which we cannot check. So when init changes a trusted hook, it
 * leaves a comment that ties that hash to the hook as it was.
 */
const trustIn = (config: unknown, file: string, hooks: unknown) => {
  const groups = listField(hooks, "hooks", "PreToolUse")
  const index = groups.findIndex((group) => JSON.stringify(group).includes("highwater"))
  const trust = readTrust(field(config, "hooks", "state", `${file}:pre_tool_use:${index}:0`))
  if (trust === undefined || trust.enabled === false) return undefined
  const lead = `# highwater: Codex gave ${hash("sha256", trust.trusted_hash).slice(0, 12)} to the hook `
  return { lead, comment: lead + hash("sha256", canonicalJson(groups[index])).slice(0, 12) }
}

const TRUST_AGAIN = "start `codex`, and trust highwater's hooks on its review screen (/hooks)"

export const companion: Companion = {
  file: configFile,
  install: ({ text, data }, { file, before, after }, { keepsWebSearch }) => {
    const [then, now] = [trustIn(data, file, before), trustIn(data, file, after)]
    const losesTrust = then !== undefined && then.comment !== now?.comment && !text.includes(then.lead)
    const hooked = withoutTerminals(text, data)
    const changed = keepsWebSearch ? hooked : withoutSearch(hooked, data)
    return {
      text: losesTrust ? withLines(changed, then.comment) : changed,
      notes: [
        ...(changed === hooked
          ? []
          : [`turn Codex's hosted web search off, since ${SEARCH_RISK}. To keep it, add --keep-web-search`]),
        ...(hooked === text
          ? []
          : ["set unified_exec_tty = false, since no hook sees what is typed into a running terminal"]),
        ...(losesTrust
          ? [
              `add a comment that the hooks changed. Codex loses its trust in them, and skips them in silence until you ${TRUST_AGAIN}`
            ]
          : [])
      ]
    }
  },
  // The table stays if Codex has put settings of its own into it.
  uninstall: (text) =>
    text
      .replace(new RegExp(`(?<=^\uFEFF?)${SEARCH_LINE}\\r?\\n`, "m"), "")
      .replace(/^# highwater: Codex gave .*\r?\n/gm, "")
      .replace(new RegExp(`^${LINE}\\r?\\n`, "m"), "")
      .replace(new RegExp(`^\\[features\\] ${MARK}\\r?\\n(?=\\s*(\\[|$(?![^])))`, "m"), "")
      .replace(` ${MARK}`, "")
}

export const obstacles: HookSetup["obstacles"] = (settings, { machine, disk }) => {
  const [config, hooks] = [configFile(machine), hooksFile(machine)]
  const [trust, text] = [trustIn(settings(config), hooks, settings(hooks)), disk.text(config)]
  return [
    trust === undefined && {
      problem: "Codex has not been told to trust the hooks, and skips them in silence until it is",
      mend: TRUST_AGAIN
    },
    trust !== undefined &&
      text.includes(trust.lead) &&
      !text.includes(trust.comment) && {
        problem: "the hooks have changed since Codex was told to trust them, so it skips them in silence",
        mend: TRUST_AGAIN
      },
    field(settings(config), "features", "unified_exec_tty") !== false && {
      problem: "Codex may type into a running terminal, which no hook sees",
      mend: `set unified_exec_tty = false under [features] in ${config}`
    },
    field(settings(config), SEARCH_KEY) === undefined && {
      problem: `Codex's hosted web search is on, and ${SEARCH_RISK}`,
      mend: `run \`highwater init\` to turn it off, or put ${SEARCH_KEY} = "cached" at the top of ${config} to keep it`
    },
    ...[...new Set(configFiles(machine))].map(
      (file) =>
        field(settings(file), "features", "hooks") === false && {
          problem: `features.hooks in ${file} switches the hooks off`,
          mend: `take hooks = false out of ${file}`
        }
    )
  ]
}

/** A search that the person has chosen to keep is a limit, and nothing to mend. */
export const keptSearches: NonNullable<HookSetup["limitsHere"]> = (settings, { machine }) =>
  [...new Set(configFiles(machine))].flatMap((file) => {
    const profiles = Object.values(Object(field(settings(file), "profiles")))
    const isOn = [settings(file), ...profiles].some((each) => (field(each, SEARCH_KEY) ?? "disabled") !== "disabled")
    return isOn ? `${SEARCH_KEY} in ${file} keeps its web search on, and ${SEARCH_RISK}.` : []
  })
