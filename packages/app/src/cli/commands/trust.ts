import * as Effect from "effect/Effect"
import type { SessionId } from "highwater/state"
import { isDotenv } from "../../classify/secrets/index.js"
import { listedPlace, onePlace } from "../../classify/trusted.js"
import * as Approvals from "../../gate/approvals.js"
import { policyPath } from "../../gate/layers.js"
import { setProjectTrust } from "../../gate/projectTrust.js"
import { forget } from "../../gate/remembered.js"
import { CurrentMachine } from "../../host/CurrentMachine.js"
import { Ledger } from "../../ledger/Ledger.js"
import { LedgerStore } from "../../ledger/LedgerStore.js"
import { type Cover, describeCover } from "../../model/Cover.js"
import { hasRead } from "../../model/plainState.js"
import type { TrustEntry } from "../../policy/withTrust.js"
import { command, JSON_FLAG, type Register, type Task, YES_FLAG } from "../Cli.js"
import { applyChange, openDraft } from "../editFile.js"
import { CannotDo, WrongCall } from "../Error.js"
import { Locations } from "../Locations.js"
import { withLedger } from "../stores.js"
import * as Terminal from "../Terminal.js"
import { folderOfProject, thisProject } from "../thisProject.js"
import { trialGate } from "../trialGate.js"
import { parseSessionId, pathReaders } from "../values.js"
import { mustExist } from "../whichSession.js"
import { loadPolicy, openPolicy } from "./policy/load.js"
import { listTrust } from "./trustList.js"

interface Flags {
  readonly policy?: string
  readonly yes?: boolean
  readonly program?: string
  readonly file?: string
  readonly project?: boolean
  readonly remove?: boolean
  readonly list?: boolean
  readonly json?: boolean
  readonly session?: SessionId
}

type Entry = readonly [key: TrustEntry["key"], value: string]

const entryFor = (text: string | undefined, { program }: Flags): Effect.Effect<Entry, WrongCall> =>
  Effect.flatMap(CurrentMachine, (machine) => {
    const entry: Entry | undefined =
      text === undefined
        ? /^[\w.+-]+$/.test(program ?? "")
          ? ["programs", program ?? ""]
          : undefined
        : /^(~|\.{0,2})\//.test(text)
          ? ["sockets", pathReaders(machine).parsePath(text)]
          : listedPlace(text)
    const message =
      "give a host such as docs.example.com, a port such as localhost:5432, the path of a socket, a repository such as github.com/my-org/app, or --program with a name such as docker"
    return entry === undefined ? new WrongCall({ message }) : Effect.succeed(entry)
  })

const warningFor = (key: Entry[0]): string =>
  key === "programs"
    ? "It then runs outside the sandbox, unasked, and whatever it can read or send, a misled agent can too."
    : "An agent that has read a stranger's text may then send it private data, unasked. Trust only what no stranger can read."

/** `typed` is the person's own spelling, which may be the name of a lent key. */
const takeOut = ([key, value]: Entry, typed: string | undefined, { policy, project: onlyHere }: Flags): Task =>
  Effect.gen(function* () {
    const [home, project] = [{ ledger: yield* Ledger, store: yield* LedgerStore }, yield* thisProject]
    const done: Array<string> = []
    if (project !== undefined) {
      if (yield* setProjectTrust(home.store, project, { key, value }, false))
        done.push(`${value} is no longer trusted in this project.`)
      for (const subject of new Set(typed === undefined ? [] : [value, typed]))
        if (yield* forget(home, project, subject)) done.push(`Your yes for ${subject} is forgotten in this project.`)
    }
    yield* Terminal.printAll(done)
    const file = policyPath({ home: (yield* Locations).home, policyFile: policy })
    const opened = onlyHere ? undefined : yield* openDraft(file)
    if (opened?.draft.distrust(key, value)) {
      yield* applyChange(opened.change())
      yield* Terminal.print(`${value} is taken out of trust.${key}, from the next call on.`)
    } else if (done.length === 0)
      yield* new CannotDo({
        message: `${typed ?? value} is not ${onlyHere ? "" : `under trust.${key} in ${file}, and not `}trusted in this project; \`highwater trust --list\` shows what is`
      })
  }).pipe(withLedger)

const addToPolicy = ([key, value]: Entry, { policy, yes }: Flags): Task =>
  Effect.gen(function* () {
    const file = policyPath({ home: (yield* Locations).home, policyFile: policy })
    const { draft, change: changed } = yield* openDraft(file)
    if (!draft.trust(key, value)) return yield* Terminal.print(`${value} is trusted already.`)
    const { base } = yield* loadPolicy({ policy: [file] }, true)
    if (base?.locked.has("trust"))
      return yield* new CannotDo({ message: `${base.source} locks trust, so only its owner can add ${value}` })
    yield* Terminal.print(`${value} will be added to trust.${key} in ${file}, for every project.`, warningFor(key))
    yield* Terminal.confirm("Trust it?", yes)
    yield* applyChange(changed())
    yield* Terminal.print("Trusted, from the next call on.")
  })

const addToProject = ([key, value]: Entry, { yes }: Flags): Task =>
  Effect.gen(function* () {
    const project = yield* thisProject
    if (project === undefined)
      return yield* new CannotDo({
        message: "this folder is in no project: run this inside the project's git repository"
      })
    yield* Approvals.mustAllowTrust(yield* loadPolicy({}, true))
    yield* Terminal.print(`${value} will be trusted in the project ${folderOfProject(project)}.`, warningFor(key))
    yield* Terminal.confirm("Trust it?", yes)
    yield* setProjectTrust(yield* LedgerStore, project, { key, value }, true)
    yield* Terminal.print("Trusted in this project, from the next call on.")
  }).pipe(withLedger)

const acceptFile = (path: string, { policy, yes }: Flags): Task =>
  Effect.gen(function* () {
    const { confinement } = yield* trialGate(yield* openPolicy({ policy: policy === undefined ? undefined : [policy] }))
    yield* Terminal.print(`${path} will count as your own, and no longer as a stranger's text. Read it first.`)
    if (isDotenv(path))
      yield* Terminal.print("Commands will see all of it but its secret values, whatever was copied there.")
    yield* Terminal.confirm("Trust it?", yes)
    const accepted = yield* confinement.accept(path)
    yield* Terminal.print(
      accepted.length === 0 ? `${path} was not labelled as a stranger's.` : "Trusted, from the next conversation on."
    )
  }).pipe(withLedger)

const coverFor = (destination: string | undefined, flags: Flags): Effect.Effect<Cover, WrongCall> => {
  if (flags.file !== undefined) return Effect.succeed({ kind: "writes", to: flags.file })
  const to = destination === undefined || /^(~|\.{0,2})\//.test(destination) ? undefined : onePlace(destination)
  if (to !== undefined) return Effect.succeed({ kind: "anything", to })
  return Effect.flatMap(entryFor(destination, flags), ([key, value]): Effect.Effect<Cover, WrongCall> =>
    value.includes("*")
      ? new WrongCall({ message: "--session takes one place, with no wildcard" })
      : Effect.succeed({ kind: key === "programs" ? "runs" : "anything", to: value })
  )
}

const trustForSession = (cover: Cover, session: SessionId, { policy: file, yes }: Flags): Task =>
  Effect.gen(function* () {
    const policy = yield* loadPolicy({ policy: file === undefined ? undefined : [file] })
    yield* Approvals.mustAllowTrust(policy)
    const ledger = yield* Ledger
    const { state } = yield* ledger.view(yield* mustExist(session))
    yield* Terminal.print(
      `Session ${session} has read ${hasRead(state)}. This allows ${describeCover(cover)} there, unasked, whatever it reads later.`,
      "All that it has read can go there. Do not trust a place only because the agent asks you to."
    )
    yield* Terminal.confirm("Trust it?", yes)
    yield* Approvals.trust(ledger, session, [cover], (yield* CurrentMachine).user)
    yield* Terminal.print("Trusted for that conversation. Have the agent make the call again.")
  }).pipe(withLedger)

const run = (destination: string | undefined, flags: Flags): Task => {
  const given = [destination, flags.program, flags.file].filter((each) => each !== undefined).length
  if (flags.list)
    return given > 0 || flags.remove
      ? new WrongCall({ message: "--list takes no destination, and does not go with --remove" })
      : listTrust(flags)
  if (flags.json) return new WrongCall({ message: "--json goes with --list" })
  if (given !== 1)
    return new WrongCall({
      message: "name one thing to trust, as in `highwater trust docs.example.com`, or give --program, --file or --list"
    })
  const { session } = flags
  if (flags.project && (session ?? flags.file ?? flags.policy) !== undefined)
    return new WrongCall({ message: "--project does not go with --session, --file or --policy" })
  if (session !== undefined)
    return flags.remove
      ? new WrongCall({ message: "trust for one conversation cannot be removed; it ends with the conversation" })
      : Effect.flatMap(coverFor(destination, flags), (cover) => trustForSession(cover, session, flags))
  if (flags.file === undefined)
    return Effect.flatMap(entryFor(destination, flags), (entry) =>
      flags.remove ? takeOut(entry, destination, flags) : (flags.project ? addToProject : addToPolicy)(entry, flags)
    )
  return flags.remove ? new WrongCall({ message: "--remove does not go with --file" }) : acceptFile(flags.file, flags)
}

export const trust: Register = ({ program, act, parsePath }) =>
  command(
    program,
    "trust",
    "let a place see private data, or accept a program or a file",
    "trust github.com/my-org/app"
  )
    .argument("[destination]", "a host, a host with a port, a socket or a repository")
    .option("--program <name>", "let this program run outside the sandbox")
    .option(
      "--file <path>",
      "accept a protected file that a confined command made, or a .env file that is hidden whole",
      parsePath
    )
    .option("--project", "only in this project, with its worktrees")
    .option("--session <id>", "only for this conversation, and then also with its secrets", parseSessionId)
    .option("--remove", "stop trusting it, in the policy and in this project; a lent key's name works too")
    .option("--list", "show all that is trusted or remembered here")
    .option(...JSON_FLAG)
    .option("--policy <file>", "the policy to change (default: policy.yaml in the home)", parsePath)
    .option(...YES_FLAG)
    .action((destination, flags) => act(run(destination, flags)))
