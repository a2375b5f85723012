import { buffer } from "node:stream/consumers"
import { Argument } from "@commander-js/extra-typings"
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import manifest from "../../../../../package.json" with { type: "json" }
import { blocking, respond } from "../../adapters/hooks/respond.js"
import { HOOK_CLIENTS, type HookClientName } from "../../classify/hookSettings.js"
import { asError, asFailed } from "../../model/causes.js"
import { decodePolicy } from "../../policy/readYaml.js"
import { type Action, command, type Register } from "../Cli.js"
import { isS3, Locations } from "../Locations.js"
import * as Terminal from "../Terminal.js"
import { POLICY_FLAG } from "./policy/load.js"

const answerEvent = (client: HookClientName, policies: ReadonlyArray<string> = []): Action =>
  Effect.gen(function* () {
    const { home, blobs, store, flags: homeFlags } = yield* Locations
    const { stdin, stderr } = yield* Terminal.Terminal
    const response =
      store !== undefined || isS3(blobs)
        ? blocking("hooks keep their sessions in the home, and take no --store and no S3")
        : yield* respond(client, yield* Effect.tryPromise({ try: () => buffer(stdin), catch: asFailed }), {
            home,
            blobs,
            homeFlags,
            policies,
            decode: decodePolicy,
            version: manifest.version
          })
    stderr.write(response.stderr)
    yield* Terminal.write(response.stdout)
    return response.status
    // Any other status would let the call run.
  }).pipe(Effect.catchAllCause((cause) => Effect.as(Terminal.note(asError(Cause.squash(cause)).message), 2)))

export const hook: Register = ({ program, act }) =>
  command(program, "hook", "answer one event of a coding agent; init sets this up", "hook claude-code < event.json")
    .addArgument(new Argument("<client>", "whose event is on stdin").choices(HOOK_CLIENTS))
    .option(...POLICY_FLAG)
    .action((client, { policy }) => act(answerEvent(client, policy)))
