/** Runs the command that prints a server's headers, as Claude Code does. Nothing that it prints is ever quoted. */

import { exec, type ExecException } from "node:child_process"
import * as Schema from "@effect/schema/Schema"
import * as Either from "effect/Either"
import * as Record from "effect/Record"
import { jsonReaderOf } from "../../../model/json.js"
import type { Environment, Machine } from "../../../model/Machine.js"
import type { FreshHeaders, HeadersHelper } from "../Server.js"
import { RemoteFailure } from "./http.js"

const SECONDS = 10
const MOST_BYTES = 1024 * 1024

const readHeaders = jsonReaderOf(Schema.Record({ key: Schema.String, value: Schema.String }))

/** Claude Code's rule, and the variables in which init keeps an entry's other headers and its client's secret. */
const CREDENTIAL =
  /^(?!GIT_CONFIG_KEY_\d+$).*(TOKEN|SECRET|PASSW(OR)?D|KEY|AUTH|CREDENTIAL|_HEADERS$)|^HIGHWATER_(HEADER_|ENTRY$|STORE$)/i

const environmentFor = ({ server, withoutCredentials }: HeadersHelper, url: URL, own: Environment): Environment => {
  const [kept, withheld] = Record.partition(own, (_, name) => withoutCredentials === true && CREDENTIAL.test(name))
  const address = Object.values(withheld).reduce<string>(
    (href, value = "") => (value.length < 8 ? href : href.replaceAll(value, "REDACTED")),
    url.href
  )
  return { ...kept, CLAUDE_CODE_MCP_SERVER_NAME: server, CLAUDE_CODE_MCP_SERVER_URL: address }
}

const describe = ({ code, killed, signal }: ExecException, cwd: string): string => {
  if (String(code).includes("MAXBUFFER")) return "printed more than 1 MiB"
  if (killed) return `did not end within ${SECONDS} seconds`
  if (signal) return `was ended by ${signal}`
  return typeof code === "number" ? `exited with status ${code}` : `could not be started in ${cwd} (${String(code)})`
}

const run = (helper: HeadersHelper, url: URL, machine: Machine): Promise<Headers> =>
  new Promise((resolve, reject) => {
    const fail = (problem: string): void =>
      reject(new RemoteFailure(`was not contacted, since the command that prints its headers ${problem}`))
    const [cwd, env] = [helper.directory ?? machine.cwd, environmentFor(helper, url, machine.environment)]
    const limits = { timeout: SECONDS * 1000, maxBuffer: MOST_BYTES, killSignal: "SIGKILL" } as const
    exec(helper.command, { cwd, env, windowsHide: true, ...limits }, (error, stdout) => {
      if (error !== null) return fail(describe(error, cwd))
      const printed = readHeaders(stdout)
      if (printed === undefined) return fail("did not print a JSON object of texts")
      return Either.match(
        Either.try(() => new Headers(printed)),
        { onRight: resolve, onLeft: () => fail("printed a name or a value that no header can have") }
      )
    }).stdin?.end()
  })

/** Requests share one run. A run that fails is forgotten, so that the next request tries again. */
export const headersFrom = (helper: HeadersHelper, url: URL, machine: Machine): FreshHeaders => {
  let latest: Promise<Headers> | undefined
  let given: Headers | undefined
  const current = (): Promise<Headers> =>
    (latest ??= run(helper, url, machine).then(
      (headers) => (given = headers),
      (error: unknown) => {
        latest = undefined
        throw error
      }
    ))
  return {
    current,
    renew: (stale) => {
      if (stale === given) latest = given = undefined
      return current()
    }
  }
}
