import type { Register } from "../Cli.js"
import { approve } from "./approve.js"
import { blob } from "./blob.js"
import { doctor } from "./doctor.js"
import { erase } from "./erase.js"
import { exportSession } from "./export.js"
import { gc } from "./gc.js"
import { hook } from "./hook.js"
import { init } from "./init.js"
import { log } from "./log.js"
import { login } from "./login.js"
import { peek } from "./peek.js"
import { pins } from "./pins.js"
import { policy } from "./policy/index.js"
import { report } from "./report.js"
import { seal } from "./seal.js"
import { serve } from "./serve.js"
import { session } from "./session/index.js"
import { status } from "./status.js"
import { summary } from "./summary.js"
import { trust } from "./trust.js"
import { verify } from "./verify.js"

/** Every command but run, in the order of the help. */
export const others: ReadonlyArray<Register> = [
  init,
  doctor,
  status,
  approve,
  trust,
  peek,
  login,
  session,
  log,
  summary,
  report,
  policy,
  pins,
  verify,
  seal,
  exportSession,
  erase,
  gc,
  blob,
  serve,
  hook
]
