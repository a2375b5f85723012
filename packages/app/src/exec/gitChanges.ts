/** What a git command would do to protected files and to secrets. git itself is asked, where it can do no harm. */

import { hash } from "node:crypto"
import * as Path from "node:path"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Schema from "@effect/schema/Schema"
import * as Effect from "effect/Effect"
import { isGuardedLink, isGuardedName } from "../classify/guarded.js"
import type { Gate } from "../gate/Gate.js"
import { type Checkout, checkoutAt, indexOf } from "../git/checkouts.js"
import { consult, lookAround } from "../host/consult.js"
import { CurrentMachine } from "../host/CurrentMachine.js"
import { namesIn } from "../host/notes.js"
import type { Failure } from "../model/causes.js"
import { Texts } from "../model/json.js"
import { Sandbox } from "../sandbox/Sandbox.js"
import { type Desk, notesOf } from "../sandbox/sessionNotes.js"
import { ANY_REVISION, GITLINKS, SUBMODULE_TIPS } from "../shell/gitUse.js"
import type { GitUse } from "../shell/Run.js"
import { blobNames } from "../workspace/credentialFiles.js"

export type Asking<A> = Effect.Effect<A, Failure, Sandbox | FileSystem.FileSystem>

/** The commits of a repository that are the person's, and the contents of protected files that they have had. */
const Known = Schema.Struct({ commits: Texts, blobs: Texts })
const known = notesOf("commits", Known)

const MOST_CLONES = 64

const nameOf = (common: string): string => hash("sha256", common).slice(0, 32)

export const GIT = `export GIT_NO_REPLACE_OBJECTS=1 GIT_GRAFT_FILE=/dev/null GIT_OPTIONAL_LOCKS=0
git() { command git -c core.fsmonitor=false -c core.commitGraph=false -c 'safe.directory=*' "$@"; }
git rev-parse --git-dir >/dev/null 2>&1 || exit 0
`

const TIPS = `${GIT}git rev-parse --all; git rev-parse -q --verify HEAD; git rev-list -g stash -- 2>/dev/null; :`

/** Each change that a commit which is not known brings, that a bare tree holds, or that is staged. The known come on stdin. */
const CHANGES = `${GIT}set -o pipefail
raw='-r -z --raw --no-renames --no-abbrev'
head=$(git rev-parse -q --verify 'HEAD^{tree}') || head=$(git hash-object -t tree /dev/null) || exit
tips=
for name in HEAD "$@"; do
  if [ "$name" = ${ANY_REVISION} ]; then tips+=" $(git rev-list --no-walk --all --reflog)"; continue; fi
  for object in $(git rev-parse -q --verify --end-of-options "$name" 2>/dev/null) $(git for-each-ref --format='%(objectname)' "refs/remotes/*/$name"); do
    if commit=$(git rev-parse -q --verify "$object^{commit}" 2>/dev/null); then tips+=" $commit"
    elif tree=$(git rev-parse -q --verify "$object^{tree}" 2>/dev/null); then git diff-tree $raw $head $tree || exit; fi
  done
done
{ [ -z "$tips" ] || printf '%s\\n' $tips; cat; } | git rev-list --ignore-missing --stdin | git diff-tree --stdin --no-commit-id -c --root $raw &&
git diff-index --cached \${raw#-r} $head`

const FILES = `${GIT}git ls-files -z "$@" 2>/dev/null; :`

const hashesIn = (text: string): Array<string> => text.match(/\b[0-9a-f]{40,64}\b/g) ?? []

/** Until a repository's commits are noted, no sandbox has written there, and all that it holds is the person's. */
export const isNoted = (desk: Desk, { common }: Checkout): Asking<boolean> =>
  Effect.map(known.read(desk, nameOf(common)), (note) => note !== undefined)

/** The commits that the person had, or that were fetched from the project's own remote. Undefined until they are noted. */
export const knownCommits = (desk: Desk, { common }: Checkout): Asking<ReadonlyArray<string> | undefined> =>
  Effect.map(known.read(desk, nameOf(common)), (note) => note?.commits)

/** Takes what a repository has now for the person's, unless that was done before. Call it before any sandbox can write there. */
export const noteCommits = (desk: Desk, folder: string): Asking<void> =>
  Effect.gen(function* () {
    const checkout = yield* checkoutAt(yield* FileSystem.FileSystem, folder)
    const name = nameOf(checkout?.common ?? Path.join(folder, ".git"))
    if ((yield* known.read(desk, name)) !== undefined) return
    // Work may begin in a folder of clones. Past the limit, a clone's protected files are asked about.
    const clones = yield* lookAround(({ disk }) =>
      (checkout === undefined ? disk.names(folder) : [])
        .map((each) => Path.join(folder, each))
        .filter((each) => disk.exists(Path.join(each, ".git/HEAD")) && disk.link(each) === undefined)
    )
    yield* Effect.forEach(clones.slice(0, MOST_CLONES), (clone) => noteCommits(desk, clone), { concurrency: 4 })
    const tips = checkout === undefined ? "" : yield* (yield* Sandbox).inquire(TIPS, [], checkout.root)
    // A command beside this one may have noted them meanwhile, and its sandbox may have added commits since.
    yield* known.update(desk, name, (before) => (before ? undefined : { commits: hashesIn(tips), blobs: [] }))
  })

const extend = (desk: Desk, { common }: Checkout, more: Partial<typeof Known.Type>) =>
  known.update(desk, nameOf(common), (before) => ({
    commits: [...new Set([...(before?.commits ?? []), ...(more.commits ?? [])])],
    blobs: [...new Set([...(before?.blobs ?? []), ...(more.blobs ?? [])])]
  }))

/** The branches and tags that git has just fetched from the project's own remote are the person's too. */
export const noteFetched = (desk: Desk, directory: string): Asking<void> =>
  Effect.gen(function* () {
    const fs = yield* FileSystem.FileSystem
    const checkout = yield* checkoutAt(fs, directory)
    if (checkout === undefined) return
    const fetched = yield* consult(fs, (disk) => disk.text(Path.join(checkout.own, "FETCH_HEAD")))
    yield* extend(desk, checkout, { commits: fetched.match(/^[0-9a-f]+(?=\t[\w-]*\t(branch|tag) ')/gm) ?? [] })
  })

const filesOf = (
  directory: string,
  flags: ReadonlyArray<string>,
  paths: ReadonlyArray<string> = []
): Asking<Array<string>> =>
  Effect.flatMap(Sandbox, ({ inquire }) =>
    Effect.map(inquire(FILES, [...flags, "--", ...paths], directory), (names) =>
      names
        .split("\0")
        .filter(Boolean)
        .map((name) => Path.resolve(directory, name))
    )
  )

const STORED = {
  changed: ["-m"],
  untracked: ["-m", "-o", "--exclude-standard"],
  ignored: ["-m", "-o", "-x", "node_modules"]
}

/** The files that the command may copy into git's store, where any later command could read them. */
export const storedBy = ({ directory, stores }: GitUse, root: string): Asking<Array<string>> =>
  stores === undefined
    ? Effect.succeed([])
    : filesOf(stores.paths.length === 0 ? root : directory, STORED[stores.upTo], stores.paths)

/** What the protected files hold now is the person's, unless a command put it there. */
const blobsAt = (gate: Gate, paths: ReadonlyArray<string>): Asking<Array<string>> =>
  Effect.gen(function* () {
    const own = yield* Effect.filter(paths, (path) => Effect.negate(gate.confinement.isStrangers(path)))
    return yield* consult(yield* FileSystem.FileSystem, (disk) =>
      own.flatMap((path) => {
        const link = disk.link(path)
        const content = link === undefined ? disk.part(path, 1 << 22) : Buffer.from(link)
        return disk.exists(path) ? blobNames(content).map((name) => name.toString("hex")) : []
      })
    )
  })

/** The mode of a submodule's entry, as an index holds it. */
const GITLINK = Buffer.from([0, 0, 0xe0, 0])
export const MOST_LEVELS = 5

export const submodulesOf = (checkout: Checkout): Asking<Array<string>> =>
  Effect.gen(function* () {
    const fs = yield* FileSystem.FileSystem
    const isSplit = (yield* namesIn(fs, checkout.own)).some((name) => name.startsWith("sharedindex."))
    if (!isSplit && !(yield* indexOf(fs, checkout)).includes(GITLINK)) return []
    const entries = yield* (yield* Sandbox).inquire(`${GIT}git ls-files -sz`, [], checkout.root)
    return [...entries.matchAll(/(?:^|\0)160000 [^\t]*\t([^\0]*)/g)].map(([, name = ""]) =>
      Path.join(checkout.root, name)
    )
  })

/** The same as `foreignIn` for all that the submodules hold, since a script can move their branches. */
const foreignBelow = (gate: Gate, desk: Desk, checkout: Checkout, level: number): Asking<Array<string>> =>
  Effect.gen(function* () {
    const [fs, folders] = [yield* FileSystem.FileSystem, yield* submodulesOf(checkout)]
    const inners = yield* Effect.forEach(folders, (folder) => checkoutAt(fs, folder))
    // A repository that waits for its work tree cannot be asked what it holds.
    const isWaiting = yield* lookAround(({ disk }) =>
      checkout.settings
        .flatMap(([key]) => /^submodule\.(.*)\.url$/.exec(key)?.[1] ?? [])
        .map((name) => Path.join(checkout.own, "modules", name))
        .some((own) => disk.exists(own) && !inners.some((inner) => inner?.own === own))
    )
    const paths: Array<string> = []
    for (const [at, folder] of folders.entries()) {
      const inner = inners[at]?.own === checkout.own ? undefined : inners[at]
      if (inner === undefined ? isWaiting : level >= MOST_LEVELS) paths.push(Path.join(folder, ".git"))
      else if (inner !== undefined)
        paths.push(
          ...(yield* foreignIn(gate, desk, inner, [ANY_REVISION], "asking")),
          ...(yield* foreignBelow(gate, desk, inner, level + 1))
        )
    }
    return paths
  })

const revisionsIn = (sources: ReadonlyArray<string>): Array<string> =>
  sources
    .flatMap((name) => [name, ...name.split(/\.{2,3}/)].map((each) => each.replace(/^\^|\^[!@-]\d*$/g, "")))
    .filter(Boolean)

/**
 * The protected files that could get content which is not the person's from these revisions. With `noting`, what they hold
 * now is kept as the person's, so that git may put it back later.
 */
export const foreignIn = (
  gate: Gate,
  desk: Desk,
  checkout: Checkout,
  sources: ReadonlyArray<string>,
  manner: "asking" | "noting" | "afterwards"
): Asking<Array<string>> =>
  Effect.gen(function* () {
    const [machine, { root, common }] = [yield* CurrentMachine, checkout]
    const { commits = [], blobs = [] } = (yield* known.read(desk, nameOf(common))) ?? {}
    const excluded = commits.map((commit) => `^${commit}\n`).join("")
    const raw = yield* (yield* Sandbox).inquire(CHANGES, revisionsIn(sources), root, excluded)
    // With several parents, a change has a mode and a hash for each, and then its own.
    const changes = [...raw.matchAll(/:+(?:\d{6} )*(\d{6}) (?:[0-9a-f]{40,} )*([0-9a-f]{40,}) \w+\0([^\0]*)\0/g)]
      .map(([, mode, blob = "", name = ""]) => ({
        mode,
        blob,
        path: Path.join(root, name, mode === "160000" && sources.includes(GITLINKS) ? ".git" : "")
      }))
      .filter(
        ({ mode, blob, path }) =>
          /[^0]/.test(blob) && (mode === "120000" ? isGuardedLink : isGuardedName)(path, machine)
      )
    const edited =
      manner === "noting" ? (yield* filesOf(root, STORED.untracked)).filter((path) => isGuardedName(path, machine)) : []
    const present =
      manner === "afterwards" ? [] : yield* blobsAt(gate, [...new Set([...changes.map(({ path }) => path), ...edited])])
    if (manner === "noting" && present.length > 0) yield* extend(desk, checkout, { blobs: present })
    const persons = new Set([...blobs, ...present])
    const below = sources.includes(SUBMODULE_TIPS) ? yield* foreignBelow(gate, desk, checkout, 0) : []
    return [...new Set(changes.filter(({ blob }) => !persons.has(blob)).map(({ path }) => path)), ...below]
  })

/** A pull takes from the remote, unless its branch follows another of this repository. */
export const sourcesOf = ({ command, sources }: GitUse, { settings }: Checkout): ReadonlyArray<string> | undefined =>
  command === "pull" && settings.some(([key, value]) => /^branch\..*\.remote$/.test(key) && value === ".")
    ? ["@{upstream}", ...(sources ?? [])]
    : sources
