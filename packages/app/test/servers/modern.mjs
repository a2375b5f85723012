import { serveStdio } from "@modelcontextprotocol/server/stdio"
import { makeServer } from "./modernTools.mjs"

serveStdio(makeServer)
