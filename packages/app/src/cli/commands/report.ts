import * as Path from "node:path"
import { pathToFileURL } from "node:url"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Stream from "effect/Stream"
import { SessionId } from "highwater/state"
import { CurrentMachine } from "../../host/CurrentMachine.js"
import { homePublicKey } from "../../journal/signingKey.js"
import { inPackage } from "../../model/Machine.js"
import type { Verification } from "../../report/page/data.js"
import { pageData } from "../../report/pageData.js"
import { renderPage } from "../../report/renderPage.js"
import { CLIENT_FLAG, command, JSON_FLAG, type Register, SESSION_ARGUMENT } from "../Cli.js"
import { WrongCall } from "../Error.js"
import { knownNames } from "../knownNames.js"
import { Locations } from "../Locations.js"
import { openInBrowser } from "../openInBrowser.js"
import { withLedger } from "../stores.js"
import * as Terminal from "../Terminal.js"
import { mustExist, whichSession } from "../whichSession.js"
import { writeOut } from "../writeOut.js"

const STANDINGS: Record<Verification["standing"], string> = {
  sound: "verifies",
  incomplete: "may lack records, though those that it has verify; the page says why",
  removed: "has had its records removed",
  failed: "does NOT verify; the page says why"
}

const write = (
  given: SessionId | undefined,
  flags: { out?: string; open?: boolean; client?: SessionId; includeSecrets?: boolean; json?: boolean }
) =>
  Effect.gen(function* () {
    const [fs, machine] = [yield* FileSystem.FileSystem, yield* CurrentMachine]
    const session = yield* mustExist(yield* whichSession(given, flags.client))
    const trust = { required: [], local: yield* homePublicKey((yield* Locations).home) }
    const data = yield* pageData(session, trust, flags.includeSecrets ? undefined : { isKnownName: yield* knownNames })
    const page = renderPage(
      data,
      yield* fs.readFileString(inPackage(machine, "dist/page/page.js")),
      yield* fs.readFileString(inPackage(machine, "dist/page/page.css"))
    )
    const out = flags.out ?? Path.join(yield* fs.makeTempDirectory({ prefix: "highwater-report-" }), `${session}.html`)
    yield* writeOut(out, Stream.make(Buffer.from(page)))
    const { standing } = data.verification
    const ok = standing !== "failed"
    yield* Terminal.show(flags.json, { session, out, ok, standing }, [
      `Wrote ${out}. Session ${session} ${STANDINGS[standing]}.`,
      ...(data.withSecrets ? ["The page includes secrets, so do not pass it on."] : [])
    ])
    if (flags.open) yield* openInBrowser(pathToFileURL(out))
    return ok ? 0 : 1
  })

export const report: Register = ({ program, act, parsePath }) =>
  command(program, "report", "write a session as one self-contained web page", "report --out session.html")
    .argument(...SESSION_ARGUMENT)
    .option("--out <file>", "the page to write", parsePath)
    .option("--open", "open the page in a browser; without --out, it goes to a temporary folder")
    .option("--include-secrets", "include secret payloads, what a secret session chose, and credentials")
    .option(...CLIENT_FLAG)
    .option(...JSON_FLAG)
    .action((id, flags) =>
      act(
        (flags.out ?? flags.open) === undefined
          ? new WrongCall({ message: "give --out <file>, or --open" })
          : withLedger(write(id, flags))
      )
    )
