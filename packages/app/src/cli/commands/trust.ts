import * as Effect from "effect/Effect"
import { readHost } from "../../classify/host.js"
import { readRepository } from "../../classify/repository.js"
import { policyPath } from "../../gate/layers.js"
import { type Task, command, type Register, YES_FLAG } from "../Cli.js"
import { applyChange, openDraft } from "../editFile.js"
import { CannotDo, WrongCall } from "../Error.js"
import { Locations } from "../Locations.js"
import * as Terminal from "../Terminal.js"
import { loadPolicy } from "./policy/load.js"

/** A web address with a path names a repository only on a site that holds them. */
const destinationIn = (text: string): readonly ["hosts" | "repositories", string] | undefined => {
  const repository = readRepository(/^[\w-]+\/[\w.-]+$/.test(text) ? `github.com/${text}` : text.replace(/\/\*$/, "/x"))
  if (repository !== undefined && (!/^https?:/.test(text) || /git|bitbucket|codeberg/.test(text)))
    return repository.split("/").length < 3
      ? undefined
      : ["repositories", text.endsWith("/*") ? repository.replace(/x$/, "*") : repository]
  const [, wild = "", name = "", port = ""] = /^(?:https?:\/\/)?(\*\.)?([^/:]+|\[.*\])(:\d+)?\/?$/.exec(text) ?? []
  const host = name.includes("*") ? undefined : readHost(name)
  return host === undefined || (wild !== "" && !host.includes(".")) ? undefined : ["hosts", `${wild}${host}${port}`]
}

const add = (text: string, { policy, yes }: { policy?: string; yes?: boolean }): Task =>
  Effect.gen(function* () {
    const [key, value] = destinationIn(text) ?? []
    if (key === undefined || value === undefined)
      return yield* new WrongCall({
        message: "give a host, such as docs.example.com, or a repository, such as github.com/my-org/app"
      })
    const file = policyPath({ home: (yield* Locations).home, policyFile: policy })
    const { draft, change } = yield* openDraft(file)
    if (!draft.trust(key, value)) return yield* Terminal.print(`${value} is trusted already.`)
    const { base } = yield* loadPolicy({ policy: [file] }, true)
    if (base?.locked.has("trust"))
      return yield* new CannotDo({ message: `${base.source} locks trust, so only its owner can add ${value}` })
    yield* Terminal.print(
      `${value} will be added to trust.${key} in ${file}.`,
      "An agent that has read a stranger's text may then send it private data, unasked. Trust only what no stranger can read."
    )
    yield* Terminal.confirm("Trust it?", yes)
    yield* applyChange(change())
    yield* Terminal.print("Trusted, from the next call on.")
  })

export const trust: Register = ({ program, act, parsePath }) =>
  command(program, "trust", "let a host or a repository see private data", "trust github.com/my-org/app")
    .argument("<destination>", "a host or a repository")
    .option("--policy <file>", "the policy to change (default: policy.yaml in the home)", parsePath)
    .option(...YES_FLAG)
    .action((destination, flags) => act(add(destination, flags)))
