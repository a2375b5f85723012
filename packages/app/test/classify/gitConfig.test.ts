import { expect, it } from "@effect/vitest"
import { HARMLESS_KEY, maySteer, readGitConfig } from "../../src/classify/gitConfig.js"

const USUAL = `[core]
repositoryformatversion = 0
fsmonitor = true
hooksPath = .husky/_
[remote "origin"]
url = git@github.com:me/app.git
fetch = +refs/heads/*:refs/remotes/origin/*
gh-resolved = base
[branch "main"]
remote = origin
merge = refs/heads/main
vscode-merge-base = origin/main
[commit]
template = .gitmessage
[submodule "lib"]
active = true
[lfs]
repositoryformatversion = 0
[filter "lfs"]
process = git-lfs filter-process
required = true
`

it("a config as tools write it steers git nowhere", () => {
  expect(maySteer(readGitConfig(USUAL))).toBe(false)
})

it.each([
  ["include.path", "true"],
  ["include.path", "git-lfs x"],
  ["fetch.fsck.skipList", "list"],
  ["fetch.bundleURI", "list"],
  ["gc.recentObjectsHook", "./run"],
  ["rebase.instructionFormat", "%s%nexec ./run"],
  ["lfs.customtransfer.a.path", "./run"],
  ["push.ofALaterGit", "./run"]
])("%s = %s may steer git, and setting it is a write to its config", (key, value) => {
  const [section, ...rest] = key.split(".")
  const header = rest.length === 1 ? section : `${section} "${rest.slice(0, -1).join(".")}"`
  const settings = readGitConfig(`${USUAL}[${header}]\n${rest.at(-1)} = ${value}\n`)
  expect([settings.at(-1)[0], maySteer(settings), HARMLESS_KEY.test(key)]).toEqual([key.toLowerCase(), true, false])
})
