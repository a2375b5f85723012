import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Stream from "effect/Stream"
import { SessionId } from "highwater/state"
import { homePublicKey } from "../../journal/signingKey.js"
import { inPackage } from "../../model/inPackage.js"
import { pageData } from "../../report/pageData.js"
import { renderPage } from "../../report/renderPage.js"
import { CLIENT_FLAG, command, JSON_FLAG, type Register, SESSION_ARGUMENT } from "../Cli.js"
import { Locations } from "../Locations.js"
import { withLedger } from "../stores.js"
import * as Terminal from "../Terminal.js"
import { parsePath } from "../values.js"
import { mustExist, whichSession } from "../whichSession.js"
import { writeOut } from "../writeOut.js"

const write = (
  given: SessionId | undefined,
  flags: { out: string; client?: SessionId; includeSecrets?: boolean; json?: boolean }
) =>
  Effect.gen(function* () {
    const fs = yield* FileSystem.FileSystem
    const session = yield* mustExist(yield* whichSession(given, flags.client))
    const trust = { required: [], local: yield* homePublicKey((yield* Locations).home) }
    const data = yield* pageData(session, trust, flags.includeSecrets ?? false)
    const page = renderPage(
      data,
      yield* fs.readFileString(inPackage("dist/page/page.js")),
      yield* fs.readFileString(inPackage("dist/page/page.css"))
    )
    yield* writeOut(flags.out, Stream.make(Buffer.from(page)))
    yield* Terminal.show(flags.json, { session, out: flags.out, ok: data.ok }, [
      `Wrote ${flags.out}. Session ${session} ${data.ok ? "verifies" : "does NOT verify; the page says why"}.`
    ])
    return data.ok ? 0 : 1
  })

export const report: Register = ({ program, act }) =>
  command(program, "report", "write a session as one self-contained web page", "report --out session.html")
    .argument(...SESSION_ARGUMENT)
    .requiredOption("--out <file>", "the page to write", parsePath)
    .option("--include-secrets", "include secret payloads")
    .option(...CLIENT_FLAG)
    .option(...JSON_FLAG)
    .action((id, flags) => act(withLedger(write(id, flags))))
