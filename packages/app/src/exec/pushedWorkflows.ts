/** The CI workflows that a push would change. The agent edits those unasked, so git is asked at the push. */

import * as Path from "node:path"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import { findProgram } from "../classify/findProgram.js"
import { lastValue, remotesIn, type Setting } from "../classify/gitConfig.js"
import { isWithin, tidy } from "../classify/path.js"
import { readRepository } from "../classify/repository.js"
import { WORKFLOW_PLACES } from "../classify/workflows.js"
import { modeUnder } from "../gate/admit.js"
import { knownGitIn } from "../gate/readCommand.js"
import { type Checkout, checkoutAt } from "../git/checkouts.js"
import { lookAround } from "../host/consult.js"
import { type Action, isChange, isOpaque } from "../model/Action.js"
import { type Call, commandOf } from "../model/Call.js"
import { inquiryVariables, outputOf } from "../sandbox/inquiry.js"
import { Sandbox } from "../sandbox/Sandbox.js"
import type { Desk } from "../sandbox/sessionNotes.js"
import { ANY_REVISION } from "../shell/gitUse.js"
import type { ShellReading } from "../shell/readShell.js"
import type { GitUse } from "../shell/Run.js"
import { blobNames } from "../workspace/credentialFiles.js"
import { type Context, deskOf, type Staging } from "./Context.js"
import { type Asking, GIT, knownCommits } from "./gitChanges.js"

type Workflow = Extract<Action, { kind: "workflow" }>

const unknown = (why: string): Workflow => ({ kind: "workflow", name: `what may be a CI workflow (${why})` })

/** More would only make the question's record long. */
const MOST_NAMED = 100

const INERT = ["core.fsmonitor=false", "core.commitGraph=false", "protocol.allow=never", "safe.directory=*"]

/** These commands only read git's store, and start no program of the repository's. So they need no sandbox where there is none. */
const askGit = ({ root }: Checkout, words: ReadonlyArray<string>, input?: string): Asking<string> =>
  Effect.gen(function* () {
    const { confiner, inquire } = yield* Sandbox
    if ((yield* confiner).by === "highwater") return yield* inquire(`${GIT}git "$@"`, words, root, input)
    const [git, variables] = yield* lookAround(
      (around) =>
        [
          findProgram(around.machine.platform === "win32" ? "git.exe" : "git", around),
          inquiryVariables(around)
        ] as const
    )
    const env = { ...variables, GIT_NO_REPLACE_OBJECTS: "1", GIT_GRAFT_FILE: "/dev/null", GIT_NO_LAZY_FETCH: "1" }
    const argv = [git ?? "/usr/bin/git", ...INERT.flatMap((setting) => ["-c", setting]), ...words]
    // Where git finds no repository, it pushes nothing either.
    return yield* Effect.catchIf(
      outputOf(argv, { env, cwd: root, input }),
      ({ message }) => /not a git repository/i.test(message),
      () => Effect.succeed("")
    )
  })

const RAW = ["-z", "--raw", "--no-renames", "--no-abbrev"]

/** With several parents, a change has a mode and a hash for each, and then its own. */
const workflowsIn = (raw: string): Array<Workflow> =>
  [...raw.matchAll(/ ([0-9a-f]{40,}) [A-Z]+\0([^\0]*)\0/g)].map(([, version, name = ""]) => ({
    kind: "workflow",
    name,
    version
  }))

const settingsOf = (checkout: Checkout): Asking<Array<Setting>> =>
  Effect.map(askGit(checkout, ["config", "-z", "--list"]), (text) =>
    text.split("\0").map((entry): Setting => [entry.replace(/\n.*/s, ""), entry.replace(/^[^\n]*\n?/, "")])
  )

/** The name under which the repository tracks the remote that a push goes to, if it has one. */
const remoteOf = (
  checkout: Checkout,
  settings: ReadonlyArray<Setting>,
  given: string | undefined
): Asking<string | undefined> =>
  lookAround(({ disk }) => {
    const branch = /^ref: refs\/heads\/(.*)/.exec(disk.text(Path.join(checkout.own, "HEAD")))?.[1]
    const keys = [`branch.${branch}.pushremote`, "remote.pushdefault", `branch.${branch}.remote`]
    const wanted = given ?? keys.map((key) => lastValue(settings, key)).find(Boolean) ?? "origin"
    const remotes = [...remotesIn(checkout.settings, checkout.root)]
    return remotes.find(([name, found]) => name === wanted || found.includes(readRepository(wanted) ?? ""))?.[0]
  })

/** git prefers a branch or a tag for a push, where another command would prefer a file of that name in its own folder. */
const spellingsOf = (revisions: ReadonlyArray<string>): Array<string> =>
  revisions
    .filter((name) => name !== "" && !/^[-^]|\.\.|\^[!-]/.test(name))
    .flatMap((name) => [name, `refs/heads/${name}`, `refs/tags/${name}`])

/** What the commits of a push change. `more` are further revisions that the line may bring into it. */
const inCommits = (desk: Desk, checkout: Checkout, push: NonNullable<GitUse["pushes"]>, more: ReadonlyArray<string>) =>
  Effect.gen(function* () {
    const settings = yield* settingsOf(checkout)
    const isByConfig = settings.some(
      ([key, value]) => /^remote\..*\.(push|mirror)$/.test(key) || (key === "push.default" && value === "matching")
    )
    const revisions = [...(push.revisions.length > 0 ? push.revisions : [isByConfig ? ANY_REVISION : "HEAD"]), ...more]
    const sets = revisions.filter((name) => name === ANY_REVISION || name === "--tags")
    const commitsBeyond = (excluded: ReadonlyArray<string>, input?: string) =>
      askGit(
        checkout,
        ["rev-list", "--ignore-missing", ...sets, ...excluded, "--end-of-options", ...spellingsOf(revisions), "--"],
        input
      )
    const remote = yield* remoteOf(checkout, settings, push.remote)
    const unpushed = yield* commitsBeyond(remote === undefined ? [] : ["--not", `--remotes=${remote}`, "--not"])
    // Any script can move a remote-tracking branch, so a commit of this conversation's counts whatever those say.
    const known = yield* knownCommits(desk, checkout)
    const made =
      known === undefined ? "" : yield* commitsBeyond(["--stdin"], known.map((commit) => `^${commit}\n`).join(""))
    const commits = unpushed + made
    const changes = ["diff-tree", "--stdin", "--no-commit-id", "-r", "-c", "--root", ...RAW, "--", ...WORKFLOW_PLACES]
    return commits === "" ? [] : workflowsIn(yield* askGit(checkout, changes, commits))
  })

/** What a commit would take in: the staged workflows, and those that differ in the work tree if the line adds files. */
const inNextCommit = (checkout: Checkout, addsFiles: boolean): Asking<Array<Workflow>> =>
  Effect.gen(function* () {
    const entries = (text: string): Array<Workflow> =>
      [...text.matchAll(/([0-9a-f]{40,})(?: \d)?\t([^\0]*)\0/g)].map(([, version, name = ""]) => ({
        kind: "workflow",
        name,
        version
      }))
    const list = (...words: ReadonlyArray<string>) => askGit(checkout, [...words, "--", ...WORKFLOW_PLACES])
    // A repository with no commit has no HEAD to list.
    const committed = entries(yield* Effect.orElseSucceed(list("ls-tree", "-rz", "HEAD"), () => ""))
    const isCommitted = (name: string, versions: ReadonlyArray<string | undefined>): boolean =>
      committed.some((each) => each.name === name && versions.includes(each.version))
    const staged = entries(yield* list("ls-files", "-sz")).filter(({ name, version }) => !isCommitted(name, [version]))
    // The files are hashed here, since git would run the repository's filters on them.
    const names = addsFiles ? (yield* list("ls-files", "-coz")).split("\0").filter(Boolean) : []
    const edited = yield* lookAround(({ disk }) =>
      names.flatMap((name): Array<Workflow> => {
        const content = disk.part(Path.join(checkout.root, name), 1 << 22)
        const forms = [content, Buffer.from(content.toString("latin1").replaceAll("\r\n", "\n"), "latin1")]
        const versions = forms.flatMap((form) => blobNames(form).map((each) => each.toString("hex")))
        return isCommitted(name, versions) ? [] : [{ kind: "workflow", name, version: versions[0] }]
      })
    )
    return [...staged, ...edited]
  })

/** The workflows that a line's own plain programs write. A copy onto a folder above one could hold any. */
const writtenBy = (actions: ReadonlyArray<Action>, { root }: Checkout, real: ReadonlyArray<string>): Array<Workflow> =>
  actions.filter(isChange).flatMap((action, at): Array<Workflow> => {
    const path = real[at] ?? tidy(action.path)
    const isWhole = action.kind === "copy" || action.kind === "download"
    const reaches = (place: string): boolean => isWithin(path, place) || (isWhole && isWithin(place, path))
    return !("makes" in action) && WORKFLOW_PLACES.some((place) => reaches(Path.join(root, place)))
      ? [{ kind: "workflow", name: Path.relative(root, path).replaceAll(Path.sep, "/") || "." }]
      : []
  })

/** Fails closed: where git cannot answer, the push may change anything. */
const forEachPush = (
  uses: ReadonlyArray<GitUse>,
  find: (checkout: Checkout, push: NonNullable<GitUse["pushes"]>) => Staging<Array<Workflow>>
): Staging<Array<Action>> =>
  Effect.gen(function* () {
    const found: Array<Workflow> = []
    for (const { directory, pushes } of uses) {
      const checkout = pushes && (yield* checkoutAt(yield* FileSystem.FileSystem, directory))
      if (pushes && checkout)
        found.push(...(yield* Effect.orElseSucceed(find(checkout, pushes), () => [unknown("git could not be asked")])))
    }
    const each = Arr.dedupeWith(found.slice(0, MOST_NAMED * 10), (a, b) => a.name === b.name && a.version === b.version)
    return each.length > MOST_NAMED || found.length > MOST_NAMED * 10
      ? [{ kind: "workflow", name: "many CI workflows" }]
      : each
  })

/** For a confined git that is about to start. All that its line did before is done, so git's answer is exact. */
export const workflowsPushedBy = (desk: Desk, uses: ReadonlyArray<GitUse>): Staging<Array<Action>> =>
  forEachPush(uses, (checkout, push) => inCommits(desk, checkout, push, []))

/** Whether all that the line can add to a push is in the work tree, the index or a revision that it names. */
const isForeseeable = (reading: ShellReading): boolean =>
  !reading.actions.some(isOpaque) &&
  knownGitIn(reading).every(
    ({ command, onlyLooks, isBlind }) =>
      onlyLooks || (!isBlind && /^(add|commit|push|checkout|switch|gh)$/.test(command))
  )

/**
 * Adds the workflows that a command's pushes are foreseen to change, so that the person is asked before the line starts.
 * A confined push is looked at again when it starts. Any other asks unless all of its line can be foreseen.
 */
export const withPushedWorkflows = (context: Omit<Context, "order">, call: Call): Staging<Call> =>
  Effect.gen(function* () {
    const [{ gate, session }, { actions = [] }, command] = [context, call, commandOf(call)]
    if (command === undefined || !actions.some(({ kind }) => kind === "send")) return call
    const reading = yield* gate.confinement.read(command, { cwd: call.cwd, session })
    const uses = knownGitIn(reading)
    const { policy } = yield* gate.policy
    const isConfined =
      call.sandbox?.by === "highwater" &&
      policy.settings.confine !== "never" &&
      modeUnder(policy, undefined) === "enforce"
    const others = uses.filter((use) => !use.onlyLooks && use.command !== "push" && use.command !== "gh")
    const sources = others.flatMap((use) => use.sources ?? []).filter((name) => name !== ANY_REVISION)
    const real = yield* gate.confinement.resolve(actions.filter(isChange).map(({ path }) => path))
    const workflows = yield* forEachPush(uses, (checkout, push) =>
      Effect.gen(function* () {
        const pushed = yield* inCommits(
          deskOf(context),
          checkout,
          push,
          others.length === 0 ? [] : ["HEAD", ...sources]
        )
        const commits = others.some((use) => use.command === "commit")
        const addsFiles = others.some(({ stores }) => stores !== undefined)
        return [
          ...pushed,
          ...(commits ? [...(yield* inNextCommit(checkout, addsFiles)), ...writtenBy(actions, checkout, real)] : []),
          ...(isConfined || isForeseeable(reading) ? [] : [unknown("its line does more first, unconfined")])
        ]
      })
    )
    return workflows.length === 0 ? call : { ...call, actions: [...actions, ...workflows] }
  })
