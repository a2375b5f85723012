/** Finds the credentials among a request's headers, and puts the real value in the place of each stand-in that is lent. */

import type { LentFor } from "../classify/lentKeys.js"
import { unsealValue } from "../classify/secrets/sealedValue.js"
import type { Secret } from "../classify/secrets/Secret.js"
import { utf8 } from "../classify/secrets/settingsFile.js"
import { textOf } from "../classify/secrets/spans.js"
import { STAND_IN, standInSpans } from "../classify/secrets/standIn.js"
import type { Header, Request } from "./Egress.js"

/** A secret of the person's, and one host that may get it. */
export interface Loan {
  readonly secret: Secret & { readonly mark?: string | undefined }
  /** With its port, unless that is 443. */
  readonly host: string
  readonly use: LentFor
  /** The headers in which the host takes it. Without them, any that names a credential does. */
  readonly headers?: ReadonlyArray<string> | undefined
  /** The file that holds it, unless a variable does. */
  readonly source?: string | undefined
  /** Set if the person's own settings say that the host gets this value. */
  readonly isListed: boolean
}

const CREDENTIAL = /auth|token|key|secret|passw|session|signature/i
const HARMLESS =
  /^(sec-websocket-key|(x-)?idempotency-key|npm-(auth-type|session)|x-stainless-.*|.*[-_]session[-_]id)$/i
const IN_QUERY = /[?&;]((access|private|job|auth)_token|api_?key|key|client_secret)=(?!highwater-stand-in)[^&]/i

const isCredential = ([name, value]: Header): boolean => {
  if (/^authorization$/i.test(name)) return !/^((bearer|token|basic)\s*(undefined|null)?)?$/i.test(value)
  if (/^sec-websocket-protocol$/i.test(name)) return /key|token/i.test(value)
  return CREDENTIAL.test(name) && !HARMLESS.test(name) && value.length >= 12
}

/** In a URL a password may be escaped, and a tool sends it plain. */
const valueOf = ({ secret: { value, host } }: Loan): string =>
  host?.includes("://")
    ? (new URLSearchParams(`=${value.replace(/[+&]/g, encodeURIComponent)}`).get("") ?? value)
    : value

const standsFor = (key: Uint8Array, word: string, { secret }: Loan): boolean => {
  const opened = word === secret.mark || unsealValue(key, word, { name: secret.name, host: secret.host ?? "" })
  return typeof opened === "object"
    ? utf8(opened.dialect.decode(opened.written, opened.quote)) === secret.value
    : opened === true
}

/** npm takes `_password` for base 64, so it sends what that makes of a stand-in. */
const AS_NPM_DECODES = Buffer.from(STAND_IN.slice(0, 8), "base64").toString()

/** "own" is a real value of the person's, which a secret session's commands have. */
type Credential = "foreign" | "unlent" | "own" | { readonly loan: Loan; readonly text: string }

const readCredential = (text: string, path: string, loans: ReadonlyArray<Loan>, key: Uint8Array): Credential => {
  const [span, ...others] = standInSpans(text)
  const ofNpm = loans
    .filter(({ secret }) => secret.name.endsWith(":_password"))
    .map((loan) => ({ loan, prefix: loan.secret.name.replace(/^.*?\/\/[^/]*|:_password$/g, "") }))
    .sort(
      (a, b) =>
        Number(path.startsWith(b.prefix)) - Number(path.startsWith(a.prefix)) || b.prefix.length - a.prefix.length
    )
    .map(({ loan }) => ({ loan, password: Buffer.from(loan.secret.value, "base64").toString() }))
  const [, user = text, password] = /^([^:]*):(.*)$/s.exec(text) ?? []
  if (password?.startsWith(AS_NPM_DECODES))
    return ofNpm[0] === undefined ? "unlent" : { loan: ofNpm[0].loan, text: `${user}:${ofNpm[0].password}` }
  if (span === undefined) {
    const given = [text, text.replace(/^\w+ +/, ""), password || user]
    return [...loans.map(valueOf), ...ofNpm.map((each) => each.password)].some((value) => given.includes(value))
      ? "own"
      : "foreign"
  }
  const [before, after] = [text.slice(0, span.start), text.slice(span.end)]
  // A user's name may be long, but a second token beside ours may be the one that the server takes.
  if (others.length > 0 || /(?=[\w-]*\d)[\w-]{20,}/.test(before.endsWith(":") ? after : `${before} ${after}`))
    return "foreign"
  const loan = loans.find((each) => standsFor(key, textOf(text, span), each))
  if (loan === undefined) return "unlent"
  // Bundler's one value holds both the user and the password.
  return { loan, text: before + valueOf(loan) + (after === ":" && valueOf(loan).includes(":") ? "" : after) }
}

export interface Lending {
  /** With the real values. */
  readonly headers: ReadonlyArray<Header>
  /** The same without the headers that hold a stand-in. */
  readonly anonymous: ReadonlyArray<Header>
  readonly lent: ReadonlyArray<Loan>
  /** Every form in which a lent value goes out. */
  readonly values: ReadonlyArray<string>
  readonly hasForeign: boolean
  /** Set if it has a stand-in that this host does not get, or not in that place. */
  readonly hasUnlent: boolean
}

/** `loans` are those for the request's host. A cookie could be a stranger's login, and no such host needs one. */
export const lend = ({ headers, path, isSecure }: Request, loans: ReadonlyArray<Loan>, key: Uint8Array): Lending => {
  const read = headers
    .filter(([name]) => !/^cookie$/i.test(name))
    .map((header) => {
      const [name, value] = header
      if (!isCredential(header)) return { header }
      const isBasic =
        /^basic /i.test(value) &&
        !loans.some(({ secret }) => value.endsWith(` ${secret.value}`)) &&
        !value.includes(STAND_IN)
      const text = isBasic ? Buffer.from(value.slice("basic ".length), "base64").toString() : value
      const taken = loans.filter((loan) => loan.headers?.includes(name.toLowerCase()) ?? true)
      const found = readCredential(text, path, taken, key)
      if (typeof found === "string") return { header, found }
      const real = isBasic ? `Basic ${Buffer.from(found.text).toString("base64")}` : found.text
      return isSecure && /^[\t -~]*$/.test(real) ? { header, found, real } : { header, found: "unlent" as const }
    })
  const lent = read.flatMap(({ found }) => (typeof found === "object" ? found.loan : []))
  return {
    headers: read.map(({ header: [name, value], real = value }) => [name, real]),
    anonymous: read.flatMap(({ header, found }) => (found === "unlent" || typeof found === "object" ? [] : [header])),
    lent: [...new Set(lent)],
    values: [...lent.map(valueOf), ...read.flatMap(({ real }) => real?.match(/(?<=^Basic ).*/) ?? [])].filter(
      ({ length }) => length >= 8
    ),
    hasForeign:
      read.some(({ found }) => found === "foreign") ||
      [...new URLSearchParams(path.split("?")[1]).entries()].some(([name, value]) =>
        IN_QUERY.test(`?${name}=${value}`)
      ),
    hasUnlent: read.some(({ found }) => found === "unlent") || path.includes(STAND_IN)
  }
}
