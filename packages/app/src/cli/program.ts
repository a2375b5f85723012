import { Command } from "@commander-js/extra-typings"
import manifest from "../../../../package.json" with { type: "json" }
import type { PlaceFlags } from "./Locations.js"
import type { PathReaders } from "./values.js"

/** The program with the flags that every command takes. It throws where it would exit. */
export const makeProgram = ({ parsePath }: PathReaders): Command<[], PlaceFlags> =>
  new Command("highwater")
    .description("Stops an AI agent from leaking what it has read, and keeps the evidence.")
    .version(manifest.version)
    .option("--home <dir>", "where sessions and the policy are kept (HIGHWATER_HOME, or ~/.highwater)", parsePath)
    .option("--store <url>", "keep sessions in PostgreSQL: postgres://… (HIGHWATER_STORE)")
    .option("--blobs <place>", "keep payloads in s3://bucket/prefix, or in a directory (HIGHWATER_BLOBS)")
    .addHelpText("after", "\nExample:\n  highwater init")
    .configureHelp({ showGlobalOptions: true })
    .exitOverride()
