/** The person's own command, in the sandbox and under the decisions that an agent's would get. */

import { randomBytes } from "node:crypto"
import * as Path from "node:path"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import type { SessionId } from "highwater/state"
import { EXEC_TOOL, Reply } from "../../../clients/terminal.js"
import { latestConfiner } from "../../../evidence/conversation.js"
import { blockedBefore } from "../../../exec/explain/violations.js"
import { ENVIRONMENT_FLAG, launcherWords, NOT_RUN } from "../../../exec/terms.js"
import { decline, waitingIn } from "../../../gate/approvals.js"
import { lookAround } from "../../../host/consult.js"
import { CurrentMachine } from "../../../host/CurrentMachine.js"
import { Ledger } from "../../../ledger/Ledger.js"
import { BUILTIN } from "../../../model/Call.js"
import { EXEC_CLIENT, sessionOfConversation } from "../../../model/conversation.js"
import { jsonReaderOf } from "../../../model/json.js"
import { binOf } from "../../../model/Machine.js"
import { printableLines, shellLine } from "../../../model/printable.js"
import { Programs } from "../../../setup/Programs.js"
import { command, POLICY_FLAG, type Register, type Task } from "../../Cli.js"
import { CannotDo, WrongCall } from "../../Error.js"
import { readKey } from "../../keys.js"
import { Locations } from "../../Locations.js"
import { withLedger } from "../../stores.js"
import * as Terminal from "../../Terminal.js"
import { runInForeground } from "./foreground.js"

interface Run {
  readonly conversation: string
  readonly session: SessionId
  readonly line: string
  readonly policies: ReadonlyArray<string>
}

const readReply = jsonReaderOf(Reply)

/** Through the same hook as any client's event, so that the resident alone decides. */
const send = ({ conversation, line, policies }: Run, name: string, more?: object) =>
  Effect.gen(function* () {
    const [machine, { home, blobs }] = [yield* CurrentMachine, yield* Locations]
    const [bin, { cwd, node }] = [binOf(machine), machine]
    const flags = ["--home", home, "--blobs", blobs, ...policies.flatMap((file) => ["--policy", file])]
    const tool = name === "end" ? {} : { tool_name: EXEC_TOOL, tool_input: { command: line }, ...more }
    const { stdout, stderr } = yield* (yield* Programs).run(
      ["/bin/sh", Path.join(bin, "../hook.sh"), node, bin, "hook", EXEC_CLIENT, ...flags, `--${ENVIRONMENT_FLAG}`, "3"],
      cwd,
      JSON.stringify({ hook_event_name: name, session_id: conversation, cwd, ...tool })
    )
    return readReply(stdout) ?? (yield* new CannotDo({ message: stderr.trim() || "its hook gave no answer" }))
  })

/** stdout is the command's alone. */
const say = (text: string | undefined): Effect.Effect<void> =>
  text ? Effect.map(Terminal.Terminal, ({ stderr }) => void stderr.write(`${printableLines(text)}\n`)) : Effect.void

/** Ends a control string and any hidden text that a command has left the terminal in, where they would hide the question. */
const PLAIN_TEXT = "\x18\x1b(B\x0f\x1b[0m"

const waitingNow = ({ session }: Run) =>
  Effect.gen(function* () {
    return yield* waitingIn(yield* (yield* Ledger).view(session), yield* Clock.currentTimeMillis)
  })

const mayAsk = Effect.map(Terminal.Terminal, ({ stdin, stderr }) => stdin.isTTY === true && stderr.isTTY === true)

const NO_TERMINAL = "there is no terminal to ask on. `highwater trust --help` shows how to allow that beforehand."

/** A slow line, or a program that types, delivers the key and Enter together. */
const ANSWERS = ["y", "n"].flatMap((key) => ["", "\r", "\n", "\r\n"].map((enter) => key + enter))

const agrees = (run: Run, question: string, prompt: string) =>
  Effect.gen(function* () {
    if (!(yield* mayAsk)) return yield* Effect.as(Effect.zipRight(say(question), Terminal.note(NO_TERMINAL)), false)
    const { stderr } = yield* Terminal.Terminal
    stderr.write(PLAIN_TEXT)
    yield* say(question)
    stderr.write(`${prompt} [y/n] `)
    const isYes = (yield* readKey(ANSWERS))?.startsWith("y") === true
    stderr.write(isYes ? "yes\n" : "no\n")
    for (const { approval = "" } of isYes ? [] : yield* waitingNow(run))
      yield* Effect.ignore(decline(yield* Ledger, run.session, approval, (yield* CurrentMachine).user))
    return isYes
  })

/** The line of shell to run, if it may. Nothing that needs a sandbox runs outside one unasked, whatever the policy says. */
const admit = (run: Run, id: string, isAgain: boolean) =>
  Effect.gen(function* () {
    const { verdict, text = "", launcher } = yield* send(run, "before", { tool_use_id: id })
    if (verdict !== "allow" && verdict !== "ask") return yield* Effect.as(say(text), undefined)
    const ledger = yield* Ledger
    const confiner = launcher === undefined ? yield* latestConfiner(ledger, yield* ledger.view(run.session)) : undefined
    const outside = confiner?.by === "nobody" ? `highwater: this would run OUTSIDE the sandbox: ${confiner.why}.` : ""
    const question = [verdict === "ask" ? text : "", outside].filter(Boolean).join("\n")
    const prompt = isAgain ? "Allow that, and run the command again?" : "Run it?"
    return (question === "" && !isAgain) || (yield* agrees(run, question, prompt)) ? (launcher ?? run.line) : undefined
  })

/** The connections that were cut and the files that were read-only, which the next run would ask about. */
const needsOf = (run: Run) =>
  Effect.gen(function* () {
    const [{ home }, { cwd }] = [yield* Locations, yield* CurrentMachine]
    const call = { server: BUILTIN, tool: EXEC_TOOL, arguments: { command: run.line }, cwd, actions: [] }
    const cut = (yield* waitingNow(run)).flatMap(({ dialog, approval = "" }) => (dialog ? [] : approval))
    return [...cut, ...(yield* blockedBefore({ home, session: run.session }, call))]
  })

/** A question comes only while no process of the command lives, since that shares the terminal and could fake an answer. */
const runAndAsk = (run: Run) =>
  Effect.gen(function* () {
    const [bash = ""] = yield* lookAround(({ disk }) => launcherWords("", "", disk.exists))
    const asked = new Set<string>()
    for (let [round, status] = [0, NOT_RUN]; ; round++) {
      const id = `run-${round}`
      const line = yield* admit(run, id, round > 0)
      if (line === undefined) return status
      const { complaints, isStopped, ...ended } = yield* runInForeground(bash, line)
      status = ended.status
      yield* say((yield* send(run, "after", { tool_use_id: id, tool_response: { status, stderr: complaints } })).text)
      const news = (yield* needsOf(run)).filter((need) => !asked.has(need))
      if (news.length === 0 || isStopped) return status
      if (!(yield* mayAsk)) return yield* Effect.as(Terminal.note(NO_TERMINAL), status)
      for (const need of news) asked.add(need)
    }
  })

const runCommand = (argv: ReadonlyArray<string>, policies: ReadonlyArray<string>): Task =>
  Effect.gen(function* () {
    if ((yield* CurrentMachine).platform === "win32")
      return yield* new CannotDo({ message: "there is no sandbox on Windows; use WSL" })
    if ((yield* Locations).store !== undefined)
      return yield* new WrongCall({ message: "exec keeps its session in the home, and takes no --store" })
    const conversation = randomBytes(6).toString("hex")
    const session = yield* sessionOfConversation(EXEC_CLIENT, conversation)
    const run = { conversation, session, line: shellLine(argv), policies }
    return yield* withLedger(Effect.ensuring(runAndAsk(run), Effect.ignore(send(run, "end"))))
  })

export const exec: Register = ({ program, act, rest, parsePaths }) =>
  command(program, "exec", "run your own command in the sandbox, as an agent's would run", "exec -- npm test")
    .usage("[options] -- COMMAND…")
    .argument("[command...]", "the program and its arguments, after --")
    .option(...POLICY_FLAG, parsePaths)
    .action((early, { policy = [] }) =>
      act(
        rest.length === 0 || early.length > 0
          ? new WrongCall({ message: "put the command after --, as in: highwater exec -- npm test" })
          : runCommand(rest, policy)
      )
    )
