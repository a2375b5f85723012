/** What a confined command finds in the place of a credential. */

import * as Path from "node:path"
import { namesCredential } from "./shell/variables.js"

export const STAND_IN = "highwater-stand-in"

/** How the tokens of well-known services begin. */
export const TOKEN_FORM =
  /\b(gh[pousr]_\w{20}|github_pat_\w{20}|glpat-[\w-]{16}|[sr]k[-_][\w-]{16}|xox[a-z]-[\w-]{10}|A[KS]IA[A-Z\d]{16}|AIza[\w-]{30}|(npm|hf)_\w{30}|eyJ[\w-]{8,}\.eyJ)/

const CREDENTIAL_FORM = new RegExp(String.raw`${TOKEN_FORM.source}|PRIVATE KEY-----|:\/\/[^/\s@]*:[^/\s@]+@`)

const isOfLoopback = (value: string): boolean =>
  /^([\w+:]+:\/\/([^/@\s]*@)?)?(localhost|127(\.\d+){3}|0\.0\.0\.0|\[::1\])(:\d+)?(\/\S*)?$/.test(value)

/** A database on this machine that has no port: a file, or a socket. */
const isLocalStore = (name: string, value: string): boolean =>
  /^(file:|sqlite[\w+]*:)[\w./:-]+$|^[\w+]+:\/\/([^/@\s]*@)?\/\w*\?(host|socket|unix_socket)=\/[\w./-]+$/.test(value) ||
  (/(HOST|SOCK(ET)?(_PATH|_DIR)?)$/i.test(name) && /^(unix:\/{0,2})?\/[\w./-]+$/.test(value))

const marksCredential = (name: string): boolean =>
  namesCredential(name.toUpperCase().replace(/\W/g, "_")) ||
  /secret|passw|token|(^|[^a-z])(key|pin|auth|salt)$/i.test(name)

/** A URL stays a URL, so that a program which parses it still starts. */
const standInFor = (value: string): string => {
  const scheme = /^[a-z][\w+:-]{0,30}:\/\//.exec(value)?.[0]
  return scheme === undefined ? STAND_IN : `${scheme}${STAND_IN}.invalid/`
}

/** The variables that hold a credential, each with its stand-in. */
export const standInVariables = (environment: Readonly<Record<string, string | undefined>>): Record<string, string> =>
  Object.fromEntries(
    Object.entries(environment).flatMap(([name, value = ""]) =>
      value !== "" &&
      !isOfLoopback(value) &&
      (namesCredential(name.toUpperCase().replace(/\W/g, "_")) || CREDENTIAL_FORM.test(value))
        ? [[name, standInFor(value)]]
        : []
    )
  )

const SETTING =
  /^([ \t]*(?:#[ \t]*)?(?:export[ \t]+)?)([\w.@/:-]{1,120})([ \t]*=[ \t]*)("(?:\\.|[^"\\])*"|'[^']*'|`[^`]*`|[^\r\n]*?)([ \t]+#.*|[ \t]*)$|^.+$/gm

const unquoted = (value: string): string => /^(["'`])(.*)\1$/s.exec(value)?.[2] ?? value

const settingsIn = (text: string): Array<string> =>
  [...text.matchAll(SETTING)].flatMap(([, , name, , value]) =>
    value === undefined ? [] : `${name}=${unquoted(value)}`
  )

const isHarmless = (name: string, value: string): boolean =>
  value === "" ||
  value === standInFor(value) ||
  isOfLoopback(value) ||
  isLocalStore(name, value) ||
  (!marksCredential(name) &&
    /^(-?\d{1,9}(\.\d{1,4}){0,2}|[a-z]{1,12}([_-][a-z]{1,8}){0,2}(-\d)?|[A-Z][a-z]{1,11}|[A-Z]{1,8})$/.test(value) &&
    value.length <= 16)

/** A line of base64 may end in "=", and so look like a name with no value. */
const isName = (name: string): boolean => name.length <= 16 || /[_.]/.test(name) || name === name.toUpperCase()

/** `isKept` says whether a value stays. The result is undefined if there is nothing to replace. */
const withStandIns = (text: string, isKept: (name: string, value: string) => boolean): string | undefined => {
  let isChanged = false
  const replaced = text
    .replace(/^\uFEFF/, "")
    .replace(SETTING, (line, lead = "", name?: string, equals = "", value = "") => {
      const isSetting = name !== undefined && isName(name)
      if (isSetting && isKept(name, unquoted(value)) && !CREDENTIAL_FORM.test(line.replace(value, "")))
        return lead + name + equals + value
      // Words in a comment could be anything, so they go, though alone they are no reason for a stand-in.
      isChanged ||= isSetting || CREDENTIAL_FORM.test(line) || !/^\s*([#;].*)?$/.test(line)
      return isSetting ? lead + name + equals + standInFor(unquoted(value)) : ""
    })
  return isChanged ? replaced : undefined
}

const DOTENV = /^(\.env(\..*)?|.*\.env|\.envrc|\.dev\.vars)$/i

export const isDotenv = (path: string): boolean => DOTENV.test(Path.basename(path))

/** The files beside a `.env` that give its harmless values. */
export const examplesFor = (path: string): Array<string> =>
  ["example", "sample", "template", "dist"].flatMap((end) => [
    `${path}.${end}`,
    Path.join(Path.dirname(path), `.env.${end}`)
  ])

/** The text to show in the place of a credential file's, or undefined if it has nothing to hide. */
export const standInText = (path: string, text: string, examples: ReadonlyArray<string>): string | undefined => {
  if (text.trim() === "") return undefined
  if (isDotenv(path)) {
    const given = new Set(examples.flatMap(settingsIn))
    return withStandIns(text, (name, value) => isHarmless(name, value) || given.has(`${name}=${value}`))
  }
  // Its tool needs the rest of these to find its registry.
  if (/\/(\.npmrc|gradle\.properties)$/.test(path))
    return withStandIns(
      text,
      (name, value) =>
        isHarmless(name, value) || (/registry$|^org\.gradle\./.test(name) && !CREDENTIAL_FORM.test(value))
    )
  if (path.endsWith(".json")) return `{ "${STAND_IN}": true }\n`
  return path.endsWith("/settings.xml") ? `<settings><!-- ${STAND_IN} --></settings>\n` : `# ${STAND_IN}\n`
}
