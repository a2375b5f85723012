/** What a repository is, and which calls stay inside one. */

import { argumentTexts } from "../model/argumentValues.js"
import type { Call } from "../model/Call.js"
import { forEachValue } from "../model/json.js"
import { readHost } from "./host.js"

/** A server may paste these into a URL, where ".." in any spelling leads out of the repository. */
const PASTED = ["owner", "repo", "path", "branch", "from_branch", "ref", "sha"]
const CLIMBS = /\.\.(\/|$)|%2e|[\\\t\n\r]/i

export const climbs = (text: string): boolean => CLIMBS.test(text)

/** Such as `github.com/my-org/app`, from a URL, an scp-style address, or that form itself. */
export const readRepository = (text: string): string | undefined => {
  const [, host = "", path = ""] =
    /^(?:https?|ssh|git):\/\/(?:[^/@\\\s?#]+@)?([\w.-]+)(?::\d+)?\/(.*)$/.exec(text) ??
    /^(?:[\w.-]+@)?([\w.-]+):(?!\/\/)\/?(.*)$/.exec(text) ??
    /^([\w-]+(?:\.[\w-]+)+)\/(.*)$/.exec(text) ??
    []
  const name = path.replace(/(\.git)?\/?$/, "")
  const plain = /^[\w.~/-]+$/.test(name) && !climbs(name) && readHost(host) !== undefined
  return plain ? `${readHost(host)}/${name}`.toLowerCase() : undefined
}

export const hostOfRepository = (repository: string): string => repository.split("/", 1)[0] ?? ""

/** Tools that take `owner` and `repo`, and act elsewhere, ignore them, or start something that runs. */
const LEAVING =
  /fork|transfer|discussion_comment|gist|create_repo|star_|project|notification|copilot|sub_issue|trigger|dispatch|(re)?run_|webhook|deploy|collaborator/
/** An id of this kind names a thing in any repository. */
const ELSEWHERE = /^(org|organi[sz]ation)$|(node|thread)_?id$|^(new|target|head)_?(owner|repo)/i
const RUNS = /(^|\/)\.github\/+(\.\/+)*(workflows|actions)(\/|$)/i

export const leavesByPath = (call: Call): boolean => argumentTexts(call, PASTED).some(climbs)

/** Whether trust in the repository that a call names may cover the call. */
export const staysInRepository = (call: Call): boolean => {
  const tool = call.tool ?? ""
  const reads = /^(get|list|search)_|_(read|get|list)$/.test(tool)
  let elsewhere =
    !reads && (LEAVING.test(tool) || argumentTexts(call, ["path", "files.path"]).some((path) => RUNS.test(path)))
  forEachValue(call.arguments, (_, key) => (elsewhere ||= key !== undefined && ELSEWHERE.test(key)))
  return !elsewhere && !leavesByPath(call)
}

/** Each `owner/repo` that a call names, or undefined for one that cannot be read. */
export const repositoriesOf = (call: Call): Array<string | undefined> =>
  argumentTexts(call, ["owner"]).flatMap((owner) =>
    argumentTexts(call, ["repo"]).map((repo) => /^[\w-]+\/[\w.-]+$/.exec(`${owner}/${repo}`)?.[0].toLowerCase())
  )
