import type { Register } from "../Cli.js"
import { approve } from "./approve/index.js"
import { blob } from "./blob.js"
import { completion } from "./completion.js"
import { doctor } from "./doctor.js"
import { erase } from "./erase.js"
import { exec } from "./exec/index.js"
import { exportSession } from "./export.js"
import { gc } from "./gc.js"
import { hook, statusLine } from "./hook.js"
import { init } from "./init.js"
import { log } from "./log.js"
import { login } from "./login.js"
import { peek } from "./peek.js"
import { pins } from "./pins.js"
import { policy } from "./policy/index.js"
import { report } from "./report.js"
import { run } from "./run.js"
import { seal } from "./seal.js"
import { serve } from "./serve.js"
import { session } from "./session/index.js"
import { status } from "./status.js"
import { summary } from "./summary.js"
import { trust } from "./trust.js"
import { verify } from "./verify.js"

/** The heading in the help of the commands that follow. */
const under =
  (heading: string): Register =>
  ({ program }) =>
    void program.commandsGroup(heading)

/** In the order of the help. */
export const commands: ReadonlyArray<Register> = [
  under("Commands:"),
  init,
  doctor,
  status,
  approve,
  trust,
  exec,
  summary,
  log,
  report,
  peek,
  policy,
  session,
  under("For MCP servers:"),
  run,
  login,
  pins,
  under("For evidence:"),
  verify,
  seal,
  exportSession,
  erase,
  gc,
  blob,
  under("For other programs:"),
  serve,
  hook,
  statusLine,
  completion
]
