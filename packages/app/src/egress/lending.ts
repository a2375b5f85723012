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
const IN_QUERY = /^((access|private|job|auth)_token|api_?key|key|client_secret)$/i
/** A shorter value would turn up in answers by chance. */
const SHORTEST_HIDDEN = 8
const TOKEN_LIKE = /(?=[\w-]*\d)[\w-]{20,}/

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

interface Borrowed {
  readonly loan: Loan
  readonly value: string
  /** The credential, with that value in it. */
  readonly text: string
}

/** npm's passwords, the one for the longest start of this path first. */
const npmPasswords = (loans: ReadonlyArray<Loan>, path: string): Array<Omit<Borrowed, "text">> => {
  const fit = ({ secret }: Loan): number => {
    const prefix = secret.name.replace(/^.*?\/\/[^/]*|:_password$/g, "")
    return path.startsWith(prefix) ? prefix.length : -1
  }
  return loans
    .filter(({ secret }) => secret.name.endsWith(":_password"))
    .sort((a, b) => fit(b) - fit(a))
    .map((loan) => ({ loan, value: Buffer.from(loan.secret.value, "base64").toString() }))
}

/** "own" is a real value of the person's, which a secret session's commands have. */
type Credential = "foreign" | "unlent" | "own" | Borrowed

const readCredential = (text: string, path: string, loans: ReadonlyArray<Loan>, key: Uint8Array): Credential => {
  const [[span, ...others], ofNpm] = [standInSpans(text), npmPasswords(loans, path)]
  const [, user = text, password] = /^([^:]*):(.*)$/s.exec(text) ?? []
  if (password?.startsWith(AS_NPM_DECODES) && ofNpm[0]) return { ...ofNpm[0], text: `${user}:${ofNpm[0].value}` }
  if (span === undefined) {
    const given = [text, text.replace(/^\w+ +/, ""), password || user]
    const isOwn = [...loans.map(valueOf), ...ofNpm.map(({ value }) => value)].some((value) => given.includes(value))
    return isOwn ? "own" : "foreign"
  }
  const [before, after] = [text.slice(0, span.start), text.slice(span.end)]
  const loan = loans.find((each) => standsFor(key, textOf(text, span), each))
  // A second token beside ours may be the one that the server takes. Only a registry's users have such names.
  const rest = loan?.use === "packages" && before.endsWith(":") ? after : `${before} ${after}`
  if (others.length > 0 || TOKEN_LIKE.test(rest)) return "foreign"
  if (loan === undefined) return "unlent"
  const value = valueOf(loan)
  // Bundler's one value holds both the user and the password.
  return { loan, value, text: before + value + (after === ":" && value.includes(":") ? "" : after) }
}

interface ReadHeader {
  readonly header: Header
  readonly found?: Credential
  /** Its value with the real key. */
  readonly real?: string
}

const readHeader = (
  header: Header,
  { path, isSecure }: Request,
  loans: ReadonlyArray<Loan>,
  key: Uint8Array
): ReadHeader => {
  if (!isCredential(header)) return { header }
  const [name, value] = header
  // npm's `_auth` is in base 64 already, so its stand-in is sent as it is.
  const isEncoded =
    /^basic /i.test(value) &&
    !value.includes(STAND_IN) &&
    !loans.some(({ secret }) => value.endsWith(` ${secret.value}`))
  const text = isEncoded ? Buffer.from(value.slice("basic ".length), "base64").toString() : value
  const taken = loans.filter((loan) => loan.headers?.includes(name.toLowerCase()) ?? true)
  const found = readCredential(text, path, taken, key)
  if (typeof found === "string") return { header, found }
  const real = isEncoded ? `Basic ${Buffer.from(found.text).toString("base64")}` : found.text
  return isSecure && /^[\t -~]*$/.test(real) ? { header, found, real } : { header, found: "unlent" }
}

const hasKeyInQuery = (path: string): boolean =>
  [...new URLSearchParams(path.replace(/^[^?]*/, "").replaceAll(";", "&"))].some(
    ([name, value]) => IN_QUERY.test(name) && value !== "" && !value.startsWith(STAND_IN)
  )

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
export const lend = (request: Request, loans: ReadonlyArray<Loan>, key: Uint8Array): Lending => {
  const read = request.headers
    .filter(([name]) => !/^cookie$/i.test(name))
    .map((header) => readHeader(header, request, loans, key))
  const borrowed = read.flatMap(({ found }) => (typeof found === "object" ? found : []))
  const encoded = read.flatMap(({ real }) => real?.match(/(?<=^Basic ).*/) ?? [])
  return {
    headers: read.map(({ header: [name, value], real = value }) => [name, real]),
    anonymous: read.flatMap(({ header, found }) => (found === "unlent" || typeof found === "object" ? [] : [header])),
    lent: [...new Set(borrowed.map(({ loan }) => loan))],
    values: [...borrowed.map(({ value }) => value), ...encoded].filter(({ length }) => length >= SHORTEST_HIDDEN),
    hasForeign: read.some(({ found }) => found === "foreign") || hasKeyInQuery(request.path),
    hasUnlent: read.some(({ found }) => found === "unlent") || request.path.includes(STAND_IN)
  }
}
