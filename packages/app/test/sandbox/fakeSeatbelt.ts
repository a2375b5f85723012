import { writeFileSync } from "node:fs"
import { join } from "node:path"
import { scratch } from "../../../state/test/support/scratch.js"

/** In the place of sandbox-exec. Unless it is given other lines, it drops the profile and confines nothing. */
export const fakeSeatbelt = (lines = 'shift 2; exec "$@"') => {
  const program = join(scratch(), "sandbox-exec")
  writeFileSync(program, `#!/bin/sh\n${lines}\n`, { mode: 0o755 })
  return program
}
