/** What a repository's config says about where it sends and what it runs. */

import * as Path from "node:path"
import { readRepository } from "./repository.js"

/** Such as `["remote.origin.url", "git@github.com:my-org/app"]`. A line that cannot be read has the key "?". */
export type Setting = readonly [key: string, value: string]

export const readGitConfig = (text: string): Array<Setting> => {
  let section = ""
  return text.split(/\r?\n/).flatMap((written): Array<Setting> => {
    const [header = "", name, sub] = /^\s*\[([\w.-]+)(?:\s+"([^"\\]*)")?\]/.exec(written) ?? []
    if (name !== undefined) section = sub === undefined ? name.toLowerCase() : `${name.toLowerCase()}.${sub}`
    const line = written.slice(header.length).trim()
    if (/^([#;]|$)/.test(line)) return []
    const [, key, value = "true"] = /^([\w-]+)\s*(?:=\s*(.*))?$/.exec(line) ?? []
    return [
      key === undefined || line.endsWith("\\")
        ? ["?", line]
        : [`${section}.${key.toLowerCase()}`, value.replace(/^"([^"]*)"$/, "$1")]
    ]
  })
}

const anyOf = (...patterns: ReadonlyArray<string>): RegExp => new RegExp(`^(${patterns.join("|")})$`, "i")

/** Keys that name no program, no file and no destination. A whole section is listed only if it just shapes output. */
export const HARMLESS_KEY: RegExp = anyOf(
  String.raw`user\.(name|email)|init\.defaultbranch|(color|advice|status)\.[\w-]+|log\.(date|decorate|follow|abbrevcommit)`,
  String.raw`pull\.(rebase|ff|autostash)|push\.(default|autosetupremote|followtags)|fetch\.prune(tags)?|merge\.(ff|conflictstyle)`,
  String.raw`rebase\.(autostash|autosquash|updaterefs)|rerere\.(enabled|autoupdate)|(gc|maintenance)\.auto(detach)?`,
  String.raw`index\.version|feature\.manyfiles|lfs\..*\.(access|locksverify)|(commit|tag)\.gpgsign`,
  String.raw`branch\..*\.(merge|rebase|description|[\w-]*merge-base)`,
  String.raw`core\.(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks|autocrlf|eol)`,
  String.raw`core\.(sparsecheckout(cone)?|quotepath|untrackedcache|longpaths)`
)

/** Further keys that are usual in a repository. Remotes and hooks are judged by themselves, and git reads none of the last sections. */
const USUAL_KEY = anyOf(
  String.raw`remote\.(pushdefault|.*\.((push)?url|fetch|push|tagopt|prune|promisor|partialclonefilter|gh-resolved))|submodule\.(.*\.)?(url|active|branch)`,
  String.raw`branch\..*\.((push)?remote|github-[\w-]+|gk-[\w-]+)|core\.hookspath|user\.signingkey|gpg\.format|commit\.(template|verbose|cleanup)`,
  String.raw`diff\.(algorithm|renames|renamelimit|colormoved|mnemonicprefix|(gui)?tool)|merge\.(renames|renamelimit|(gui)?tool)`,
  String.raw`maintenance\.(strategy|.*\.(enabled|schedule))|index\.sparse|core\.(commitgraph|preloadindex|whitespace|safecrlf)`,
  String.raw`filter\..*\.required|lfs\.repositoryformatversion|blame\.ignorerevsfile`,
  String.raw`extensions\.(objectformat|refstorage|partialclone)|(gui|gitflow|github)\..*`
)

/** git's own program for large files, or a switch. To git, "true" is as good a name for a file or an address as any. */
const runsNothing = ([key, value]: Setting): boolean =>
  /^(git-lfs [\w -]+( %f)?|true|false)$/.test(value) && !/^(include|includeif|url)\.|\.worktree$/.test(key)

const RUNNING_KEY =
  /^\?$|^(include|includeif|url|alias|pager|credential|http|protocol|hook|trailer|uploadpack)\.|\.(fsmonitor|pager|editor|askpass|\w*command|gitproxy|proxy|vcs|external|textconv|driver|clean|smudge|process|program|cmd|uploadpack|receivepack|worktree|update|worktreeconfig|\w*hook|instructionformat|path)$/

/** The person's own programs for signing, logging in and editing. The other keys mostly name a script of the project's. */
const PERSONAL_KEY = /^(alias|pager|credential|http|gpg|(diff|merge)tool)\.|^core\.(pager|editor|sshcommand|askpass)$/

/** Whether a git command there may run code that is not the person's, or go elsewhere than its remotes say. */
export const runsPrograms = (settings: ReadonlyArray<Setting>, isPersons = false): boolean =>
  settings.some(
    ([key, value]) =>
      RUNNING_KEY.test(key) &&
      !runsNothing([key, value]) &&
      !(isPersons && PERSONAL_KEY.test(key) && (key.startsWith("alias.") || !/(^|[\s!"'])(\.\.?|\w+)\//.test(value)))
  )

const STARTS_CODE =
  /^(hook\..*\.command|filter\..*\.(clean|smudge|process)|diff\.(external|.*\.(textconv|command))|merge\..*\.driver|trailer\..*\.(cmd|command))$/

/** The person's settings that make git start a program in the work tree, where that may run the project's code. */
export const startingCode = (settings: ReadonlyArray<Setting>): Array<Setting> =>
  [...new Map(settings)].filter((setting) => STARTS_CODE.test(setting[0]) && setting[1] !== "" && !runsNothing(setting))

const STORE = /^store(\s|$)/

/** git's own store writes its file again after each use, and would print an error where that is read-only. */
export const withReadOnlyStore = (settings: ReadonlyArray<Setting>): Array<Setting> => {
  const helpers = settings.filter(([key]) => /^credential\.(.*\.)?helper$/.test(key))
  const readOnly = ([key, line]: Setting): Setting => [
    key,
    STORE.test(line) ? `!f() { test "$1" != get || git credential-${line} get; }; f` : line
  ]
  return helpers.some(([, line]) => STORE.test(line)) ? [["credential.helper", ""], ...helpers.map(readOnly)] : []
}

/** Whether a config that a command may have made runs programs. There a setting that is not known counts too. */
export const maySteer = (settings: ReadonlyArray<Setting>): boolean =>
  runsPrograms(settings) ||
  settings.some(([key]) => ![HARMLESS_KEY, USUAL_KEY, RUNNING_KEY].some((known) => known.test(key)))

/** A submodule's config always says where its work tree is. */
export const apartFromWorkTree = (settings: ReadonlyArray<Setting>): Array<Setting> =>
  settings.filter(([key]) => key !== "core.worktree")

export const lastValue = (settings: ReadonlyArray<Setting>, key: string): string | undefined =>
  settings.findLast(([each]) => each === key)?.[1]

/** The name that stands for whichever remote a bare `git push` or `git pull` picks. No real remote can have it. */
export const DEFAULT_REMOTE = "by default"

/** The name that stands for the repositories of all the submodules. */
export const SUBMODULES = "its submodules"

/** A command that names no remote means each real one. */
export const isMeant = (remote: string | undefined, name: string): boolean =>
  remote === undefined ? name !== SUBMODULES : remote === name

/** Each remote's repositories. One that cannot be read is "?", which nothing trusts. */
export const remotesIn = (settings: ReadonlyArray<Setting>, root: string): Map<string, Array<string>> => {
  const remotes = new Map<string, Array<string>>()
  const redirected = settings.some(([key]) => /^(\?$|include|url\.)/.test(key))
  const repositoryAt = (url: string): string => {
    const isLocal = /^(\.{0,2}\/|file:\/\/\/)/.test(url)
    return (!redirected && (isLocal ? Path.resolve(root, url.replace(/^file:\/\//, "")) : readRepository(url))) || "?"
  }
  for (const [key, url] of settings) {
    const name = /^remote\.(.*)\.(push)?url$/.exec(key)?.[1]
    if (name !== undefined) remotes.set(name, [...(remotes.get(name) ?? []), repositoryAt(url)])
  }
  const picked = settings.flatMap(([key, name]) =>
    /^(branch\..*\.(push)?remote|remote\.pushdefault)$/.test(key) && name !== "." ? [name] : []
  )
  const usual = [...new Set([...picked, ...(remotes.has("origin") ? ["origin"] : remotes.keys())])]
  const byDefault = usual.flatMap((name) => remotes.get(name) ?? ["?"])
  const ofSubmodules = settings
    .filter(([key]) => /^submodule\..*\.url$/.test(key))
    .flatMap(([, url]) =>
      /^\.\.?\//.test(url) && byDefault.length > 0
        ? byDefault.map((base) =>
            base.startsWith("/")
              ? Path.resolve(base, url)
              : (readRepository(`https://${Path.posix.join(base, url)}`) ?? "?")
          )
        : repositoryAt(url)
    )
  if (ofSubmodules.length > 0) remotes.set(SUBMODULES, [...new Set(ofSubmodules)])
  return remotes.set(DEFAULT_REMOTE, byDefault)
}
