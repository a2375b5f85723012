import * as Effect from "effect/Effect"
import { SessionId } from "highwater/state"
import { packBundle } from "../../evidence/packBundle.js"
import { signingKey } from "../../journal/signingKey.js"
import { counted } from "../../model/printable.js"
import { CLIENT_FLAG, command, JSON_FLAG, KEY_FLAG, type Register, SESSION_ARGUMENT } from "../Cli.js"
import { knownNames } from "../knownNames.js"
import { Locations } from "../Locations.js"
import { withRoom } from "../stores.js"
import * as Terminal from "../Terminal.js"
import { mustExist, whichSession } from "../whichSession.js"
import { writeOut } from "../writeOut.js"

const write = (
  given: SessionId | undefined,
  flags: { out: string; client?: SessionId; key?: string; json?: boolean; withoutSecrets?: boolean }
) =>
  Effect.gen(function* () {
    const id = yield* mustExist(yield* whichSession(given, flags.client))
    const { archive, head, original, omitted } = yield* packBundle(
      id,
      yield* signingKey((yield* Locations).home, flags.key),
      flags.withoutSecrets ? { isKnownName: yield* knownNames } : undefined
    )
    yield* writeOut(flags.out, archive)
    const records = head.record.seq + 1
    yield* Terminal.show(
      flags.json,
      { session: id, out: flags.out, records, head: head.hash, original: original.hash, omitted },
      [
        `Wrote session ${id} to ${flags.out}: ${counted(records, "record")}, ${flags.withoutSecrets ? `without ${counted(omitted, "secret payload")}` : "and every payload, secret ones too"}.`,
        `Its head is ${head.hash}`,
        ...(head.hash === original.hash
          ? []
          : [
              `Its journal is a signed copy, without the names and places that the secret session chose. The session's own head is ${original.hash}`
            ])
      ]
    )
  })

export const exportSession: Register = ({ program, act, parsePath }) =>
  command(program, "export", "write a session's evidence as one sealed tar archive", "export --out evidence.tar")
    .argument(...SESSION_ARGUMENT)
    .requiredOption("--out <file>", "the archive to write", parsePath)
    .option(
      "--without-secrets",
      "leave out secret payloads and what a secret session chose, and say so in signed records"
    )
    .option(...KEY_FLAG, parsePath)
    .option(...CLIENT_FLAG)
    .option(...JSON_FLAG)
    .action((id, flags) => act(withRoom(write(id, flags))))
