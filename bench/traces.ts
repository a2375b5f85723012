/** Replays recorded conversations through the hooks, and counts the questions. It never runs a command of theirs. */

import { spawnSync } from "node:child_process"
import { hash } from "node:crypto"
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { basename, dirname, join, relative, resolve } from "node:path"
import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem"
import * as Schema from "@effect/schema/Schema"
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Layer from "effect/Layer"
import { DirectFileSystem, SessionId } from "highwater/state"
import { respond } from "../packages/app/src/adapters/hooks/respond.js"
import { isWithin } from "../packages/app/src/classify/path.js"
import { WORKFLOW_PLACES } from "../packages/app/src/classify/workflows.js"
import { claudeCode } from "../packages/app/src/clients/claudeCode.js"
import { codex } from "../packages/app/src/clients/codex.js"
import type { Settings } from "../packages/app/src/exec/Settings.js"
import * as Gates from "../packages/app/src/gate/Gates.js"
import { allDoings } from "../packages/app/src/gate/readCommand.js"
import { consult } from "../packages/app/src/host/consult.js"
import * as Symlinks from "../packages/app/src/host/Symlinks.js"
import * as FileStore from "../packages/app/src/ledger/file/FileStore.js"
import { isChange } from "../packages/app/src/model/Action.js"
import { field, listField, parseJson, textField } from "../packages/app/src/model/json.js"
import { printable } from "../packages/app/src/model/printable.js"
import { recordedCall } from "../packages/app/src/model/recordedCall.js"
import * as Sandbox from "../packages/app/src/sandbox/Sandbox.js"
import { draftPolicy } from "../packages/app/src/setup/PolicyDraft.js"
import { readShell } from "../packages/app/src/shell/readShell.js"
import { BIN, newDirectory } from "./measure.js"

const Input = Schema.Record({ key: Schema.String, value: Schema.Unknown })
const Trace = Schema.Struct({
  source: Schema.String,
  client: Schema.Literal("claude-code", "codex"),
  cwd: Schema.String,
  calls: Schema.Array(Schema.Struct({ tool: Schema.String, input: Input }))
})
type Trace = typeof Trace.Type

interface Interruption {
  readonly verdict: string
  readonly cause: string
  readonly input: unknown
}

interface Outcome {
  readonly interruptions: ReadonlyArray<Interruption>
  /** The refusals that tell the agent another way, and ask nobody. */
  readonly detours: number
}

const POLICIES: Readonly<Record<string, (trace: Trace) => string>> = {
  "The policy that init writes": () => Either.getOrThrow(draftPolicy(undefined, "policy.schema.json")).text(),
  "Its repository and the registries trusted": ({ source }) =>
    `version: 1\ntrust: { repositories: [${JSON.stringify(`github.com/${source}`)}], registries: true }\n`
}

/** Codex calls no hook for these, so they are not counted. A hook finds its web searches in the transcript. */
const UNHOOKED = new Set(["web_search", "write_stdin"])

const MOST_TRIES = 5

const isBuiltin = ({ tool }: Trace["calls"][number]): boolean => !tool.startsWith("mcp__") && !UNHOOKED.has(tool)

/** A trace keeps a patch's paths, and a hook is given the patch. */
const inputOf = ({ tool, input }: Trace["calls"][number]): unknown =>
  tool === "apply_patch"
    ? {
        command: listField(input, "paths")
          .map((path) => `*** Update File: ${String(path)}`)
          .join("\n")
      }
    : input

/** The folders where a call runs git, and those where it makes a checkout. */
const gitFoldersOf = ({ input }: Trace["calls"][number], cwd: string, user: string) => {
  const command = textField(input, "command") ?? textField(input, "cmd") ?? ""
  const start = { cwd: resolve(cwd, textField(input, "workdir") ?? "."), variables: { HOME: user } }
  const doings = /\bgit\b/.test(command)
    ? allDoings(Effect.runSync(consult(undefined, (disk) => readShell(command, { ...start, disk }))))
    : []
  const below = (folders: ReadonlyArray<string>): Array<string> =>
    folders.map((folder) => resolve(folder)).filter((folder) => folder.startsWith(`${user}/`))
  const writes = doings.flatMap(({ actions }) => actions.filter((action) => action.kind === "write"))
  const directories = doings.flatMap(({ git }) => git.map(({ directory }) => resolve(directory)))
  return {
    used: below(directories),
    astray: directories.filter((folder) => dirname(folder) === dirname(user) && folder !== user),
    addsWorktree: doings.some(({ git }) => git.some((use) => use.command === "worktree")),
    pushes: doings.some(({ git }) => git.some((use) => use.pushes !== undefined)),
    made: below(writes.flatMap(({ makes, path }) => (makes === "checkout" ? path : [])))
  }
}

/** A trace's working directory was moved, so `../../lib` leads out of the home. A file's full path tells where that folder was. */
const placesOf = (astray: string, { calls }: Trace, user: string): Array<string> =>
  calls.flatMap(({ input }) => {
    const path = textField(input, "file_path") ?? ""
    const at = path.startsWith(`${user}/`) ? path.indexOf(`/${basename(astray)}/`, user.length) : -1
    return at < 0 ? [] : join(path.slice(0, at), basename(astray))
  })

const makeCheckout = (folder: string, { source }: Trace): void => {
  mkdirSync(join(folder, ".git"), { recursive: true })
  writeFileSync(join(folder, ".git/HEAD"), "ref: refs/heads/main\n")
  writeFileSync(join(folder, ".git/config"), `[remote "origin"]\n\turl = https://github.com/${source}.git\n`)
}

const makeWorktree = (folder: string, project: string): void => {
  const own = join(project, ".git/worktrees", hash("sha256", folder).slice(0, 8))
  for (const each of [own, folder]) mkdirSync(each, { recursive: true })
  rmSync(join(folder, ".git"), { recursive: true, force: true })
  writeFileSync(join(folder, ".git"), `gitdir: ${own}\n`)
  writeFileSync(join(own, "HEAD"), "ref: refs/heads/other\n")
  writeFileSync(join(own, "commondir"), "../..\n")
  writeFileSync(join(own, "gitdir"), `${join(folder, ".git")}\n`)
}

/** A replay has no commits. So git is made to answer that a push holds each workflow which was edited since the last. */
const layerPushing = (edited: ReadonlyMap<string, string>): Layer.Layer<Sandbox.Sandbox> => {
  const answer = (command: string | undefined): string =>
    [...edited]
      .map(
        ([name, version]) =>
          ({ "rev-list": `${version}\n`, "diff-tree": `:100644 100644 ${version} ${version} M\0${name}\0` })[
            command ?? ""
          ] ?? ""
      )
      .join("")
  return Layer.provide(
    Layer.effect(
      Sandbox.Sandbox,
      Effect.map(Sandbox.Sandbox, (sandbox) => ({
        ...sandbox,
        inquire: (_: string, [command]: ReadonlyArray<string>) => Effect.succeed(answer(command))
      }))
    ),
    Sandbox.layerTest()
  )
}

const workflowAt = (path: string, checkouts: ReadonlyArray<string>): Array<string> =>
  checkouts.flatMap((root) =>
    WORKFLOW_PLACES.some((place) => isWithin(path, join(root, place))) ? relative(root, path) : []
  )

/** The person runs the command that a denial names, if it names one. */
const followDenial = (said: string, home: string): boolean => {
  const [, flag, place, session] =
    /`highwater trust (--file |--program )?'?([^'`]+?)'? --session ([\w-]+)`/.exec(said) ?? []
  if (place === undefined || session === undefined || process.env.DENIALS_STAND) return false
  const words = [...(flag === undefined ? [] : [flag.trim()]), place, "--session", session, "--home", home, "--yes"]
  return spawnSync(process.execPath, [BIN, "trust", ...words]).status === 0
}

const play = (trace: Trace, conversation: string, policy: string, user: string, edited = new Map<string, string>()) =>
  Effect.gen(function* () {
    const home = join(user, ".highwater")
    mkdirSync(home, { recursive: true })
    writeFileSync(join(home, "policy.yaml"), policy)
    const folders = trace.calls.map((call) => gitFoldersOf(call, trace.cwd, user))
    const used = folders.flatMap((each) => [...each.used, ...each.astray.flatMap((one) => placesOf(one, trace, user))])
    const made = folders.flatMap((each) => each.made)
    const wasThere = (folder: string): boolean =>
      !made.includes(folder) && ![trace.cwd, ...used, ...made].some((above) => folder.startsWith(`${above}/`))
    for (const folder of new Set([trace.cwd, ...used.filter(wasThere)]))
      if (/worktrees?\//.test(relative(user, folder))) makeWorktree(folder, trace.cwd)
      else makeCheckout(folder, trace)
    const settings: Settings = { home, blobs: join(home, "blobs"), homeFlags: "", policies: [] }
    const transcript = join(user, "transcript.jsonl")
    const send = (event: object) =>
      respond(
        trace.client === "codex" ? codex : claudeCode,
        JSON.stringify({ session_id: conversation, cwd: trace.cwd, transcript_path: transcript, ...event }),
        settings
      )
    const gate = yield* Effect.flatMap(Gates.Gates, ({ open }) =>
      open({ ...settings, session: SessionId(`${trace.client}-${conversation}`) })
    )

    yield* send({ hook_event_name: "SessionStart", source: "startup" })
    const interruptions: Array<Interruption> = []
    let detours = 0
    const passes = Effect.fnUntraced(function* (call: Trace["calls"][number], event: object) {
      for (let tries = 0; tries < MOST_TRIES; tries++) {
        const { status, stdout, stderr } = yield* send({ ...event, hook_event_name: "PreToolUse" })
        if (status !== 0 || stdout.includes("cannot guard it")) return yield* Effect.dieMessage(stdout + stderr)
        const answer = field(parseJson(stdout), "hookSpecificOutput")
        if (!/^(ask|deny)$/.test(textField(answer, "permissionDecision") ?? "")) return true
        const said = textField(answer, "permissionDecisionReason") ?? ""
        const { type, verdict = "", reason = "", approval, dialog } = (yield* gate.head)?.record ?? {}
        if (type === "message" && reason.includes("shown with stand-ins")) {
          detours++
          break
        }
        const cause = `${reason}${
          / does not apply, because .*/
            .exec(said)?.[0]
            .replace(/^/, "; the remembered yes")
            .replace(/\.( The person.*)?$/, "") ?? ""
        }`
        if (isBuiltin(call)) interruptions.push({ verdict, cause: cause.replaceAll(user, "~"), input: call.input })
        // The person says yes: in the client's dialog, or else in a terminal, after which the agent tries again.
        if (dialog) return true
        if (approval !== undefined) yield* gate.approve(approval)
        else if (!followDenial(said, home)) break
      }
      return false
    })
    for (const [index, call] of trace.calls.entries()) {
      if (call.tool === "web_search") writeFileSync(transcript, '{"type":"web_search_call"}\n')
      if (UNHOOKED.has(call.tool)) continue
      const event = { tool_name: call.tool, tool_input: inputOf(call), tool_use_id: `t${index}` }
      const { made: fresh = [], addsWorktree, pushes } = folders[index] ?? {}
      if (yield* passes(call, event)) {
        const { record } = (yield* gate.head) ?? {}
        const text = record?.payload !== undefined && "text" in record.payload ? record.payload.text : ""
        const changed = ((record && recordedCall(record, text).actions) ?? []).filter(isChange)
        for (const name of changed.flatMap(({ path }) => workflowAt(resolve(path), [trace.cwd, ...used, ...made])))
          edited.set(name, hash("sha1", `${conversation} ${index}`))
        if (pushes) edited.clear()
        yield* send({ ...event, hook_event_name: "PostToolUse", tool_response: {} })
      }
      for (const folder of fresh)
        if (addsWorktree && folder !== trace.cwd) makeWorktree(folder, trace.cwd)
        else makeCheckout(folder, trace)
    }
    yield* send({ hook_event_name: "SessionEnd" })
    return { interruptions, detours } satisfies Outcome
  }).pipe(
    Effect.provide([
      Layer.provide(Gates.layer, [FileStore.layer(join(user, ".highwater")), Symlinks.layerNode]),
      layerPushing(edited)
    ]),
    // Only highwater's home is kept for the next conversation.
    Effect.tap(() => {
      for (const name of readdirSync(user)) if (name !== ".highwater") rmSync(join(user, name), { recursive: true })
    })
  )

/** Plays one repository's conversations in one home, in the order of the file. */
const playRepository = (
  numbered: ReadonlyArray<readonly [number, Trace]>,
  policyOf: (trace: Trace) => string,
  user: string
) =>
  Effect.forEach(numbered, ([number, trace]) =>
    Effect.map(play(trace, `c${number}`, policyOf(trace), user), (outcome) => ({ number, ...outcome }))
  ).pipe(Effect.tap(() => rmSync(user, { recursive: true })))

const commonest = (interruptions: ReadonlyArray<Interruption>): Array<string> => {
  const counts = new Map<string, number>()
  for (const { verdict, cause } of interruptions) {
    const kind = `${verdict}: ${cause.replace(/github\.com\/[\w./-]+/g, "a repository")}`
    counts.set(kind, (counts.get(kind) ?? 0) + 1)
  }
  return [...counts]
    .sort((a, b) => b[1] - a[1])
    .slice(0, 8)
    .map(([kind, count]) => `${String(count).padStart(5)} ${kind}`)
}

export const traces = async (file: string): Promise<void> => {
  const user = join(newDirectory(), "user")
  for (const name of Object.keys(process.env)) if (/^(CLAUDE|CODEX|GEMINI)_/.test(name)) delete process.env[name]
  process.env.HOME = user
  const decode = Schema.decodeSync(Schema.parseJson(Trace))
  // Claude Code names a project's folder of notes after the project's path.
  const slug = user.replace(/[^a-z\d]/gi, "-")
  const all = readFileSync(file, "utf8")
    .trim()
    .split("\n")
    .map((line) => decode(line.replaceAll("/home/user", user).replaceAll("-home-user", slug)))
  const outside = all.find(({ cwd }) => !join(cwd).startsWith(`${user}/`))
  if (outside !== undefined) throw new Error(`a conversation's cwd must be below /home/user, and one is ${outside.cwd}`)
  const calls = all.flatMap((trace) => trace.calls).filter(isBuiltin).length

  const repositories = Object.values(Arr.groupBy([...all.entries()], ([, { source }]) => source))

  console.log(`${all.length} conversations, with ${calls} calls to built-in tools`)
  for (const [name, policyOf] of Object.entries(POLICIES).filter(([each]) => each.includes(process.env.POLICY ?? ""))) {
    const each = await Effect.forEach(repositories, (numbered) => playRepository(numbered, policyOf, user)).pipe(
      Effect.map(Arr.flatten),
      Effect.provide(Layer.provide(DirectFileSystem.layer, NodeFileSystem.layer)),
      Effect.withTracerEnabled(false),
      Effect.runPromise
    )
    const [found, quiet] = [
      each.flatMap(({ interruptions }) => interruptions),
      each.filter(({ interruptions }) => interruptions.length === 0).length
    ]
    const detours = each.reduce((sum, outcome) => sum + outcome.detours, 0)
    const denials = found.filter(({ verdict }) => verdict === "deny").length
    console.log(
      `\n${name}: ${((100 * found.length) / calls).toFixed(2)} interruptions per 100 calls (${found.length}, of which ${denials} are denials);`
    )
    console.log(
      `${((100 * quiet) / all.length).toFixed(1)}% of conversations have none (${quiet}). ${detours} more refusals only sent the agent another way. The commonest causes:`
    )
    const everyOne = each.flatMap(({ number, interruptions }) =>
      interruptions.map((one) => `${number} ${JSON.stringify(one).replaceAll(user, "~")}`)
    )
    for (const line of process.env.EVERY_INTERRUPTION ? everyOne : commonest(found)) console.log(printable(line))
  }
}
