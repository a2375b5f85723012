/** The URLs in a text, and their parts that are secrets. */

import { isRandom } from "./forms.js"
import { type Span, shifted, spanOf, spansOf, textOf } from "./spans.js"
import { isCredentialByName } from "./values.js"

export interface Url extends Span {
  /** The scheme, the host and the port. */
  readonly origin: string
  readonly isLoopback: boolean
  readonly password: Span | undefined
  /** A user's name that is a long random word. */
  readonly token: Span | undefined
  /** Parameters that name a credential, and pieces of the path that are long random words. */
  readonly keys: ReadonlyArray<Span>
}

export const isLoopback = (host: string): boolean =>
  /^(?:localhost|127(?:\.\d{1,3}){3}|0\.0\.0\.0|\[::1\]|::1)(?::(?:\d+|\$\{?\w+(?::?-\d+)?\}?))?$/i.test(host)

/** A URL runs to a space or a quote, or to the next URL of a list. Only its password may hold a quote. */
const URL_FORM =
  /(?<![a-z\d+.-])([a-z][a-z\d+.-]{0,30}):\/\/((?:[\w.%-]{0,200}:(?!\d{1,5}[\\"'`/])[^ \t\r\n@/]{1,200}@)?(?:(?![,;|][a-z][a-z\d+.:-]{0,30}:\/\/)[^ \t\r\n"'`\\])*)/gi

/** People leave "@", "/", "?" and "#" unescaped in a password. A port before a path is not taken for one. */
const loginEndingIn = (more: string): RegExp =>
  new RegExp(
    String.raw`^((?:\$\{[^{}]*\}|[^/?#:{])*):(?!(?:\d{1,5}|\$\{?\w+(?::-\d+)?\}?)[/?#])([^@]*@(?:${more}@)?)|^([^/?#]*)@`
  )
/** A web page's path often has an "@" of its own, and a database's does not. */
const [WEB_LOGIN, LOGIN] = [loginEndingIn("[^/?#]*"), loginEndingIn("[^?]*")]

const PARAMETER = /(?<=[?&;#])([\w.-]{1,80})=([^&;#]+)/g

const isKeyParameter = (name: string, value: string): boolean =>
  /^(?:sig|(?:x-\w+-)?signature)$/i.test(name) || isCredentialByName(name, value) || isRandom(value)

const keysInPath = (path: string): Array<Span> => [
  ...spansOf(path.replace(/[?#].*/s, ""), /(?<![\w-]|\/(?:commits?|blob|tree|raw|archive)\/)[\w-]{20,}/g).filter(
    (span) => isRandom(textOf(path, span))
  ),
  ...Array.from(path.matchAll(PARAMETER)).flatMap((found) => {
    const { 1: name = "", 2: value = "" } = found
    return isKeyParameter(name, value) ? [{ ...spanOf(found), start: found.index + name.length + 1 }] : []
  })
]

export const urlsIn = (text: string): Array<Url> =>
  Array.from(text.matchAll(URL_FORM), (found) => {
    const { 1: scheme = "", 2: rest = "" } = found
    const start = found.index + scheme.length + "://".length
    const [login = "", named, password = "", alone = ""] =
      (/^https?$/i.test(scheme) ? WEB_LOGIN : LOGIN).exec(rest) ?? []
    const user = named ?? alone
    const host = /^[^/?#;]*/.exec(rest.slice(login.length))?.[0] ?? ""
    const path = rest.slice(login.length + host.length)
    const socket = host === "" && /[?&](?:host|socket|unix_socket)=\//.test(path)
    return {
      ...spanOf(found),
      origin: `${scheme}://${host}`.toLowerCase(),
      isLoopback: socket || (isLoopback(host) && !/[?&]host(?:addr)?=/.test(path)),
      password: password.length > 1 ? { start: start + user.length + 1, end: start + login.length - 1 } : undefined,
      token: isRandom(user) ? { start, end: start + user.length } : undefined,
      keys: shifted(keysInPath(path), start + login.length + host.length)
    }
  })
