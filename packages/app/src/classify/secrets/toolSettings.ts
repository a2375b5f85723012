/** The settings of npm, Gradle, Maven and `.netrc`, whose tools need the rest of the file to find their servers. */

import { type Dialect, quoteOf, type Setting } from "./Dialect.js"
import { enclosing, spanOf } from "./spans.js"

/** The setting whose value, with its quotes if the dialect has any, is the end of a match. */
const endingWith = (found: RegExpExecArray, name: string, written: string, hasQuotes: boolean): Setting => {
  const quote = hasQuotes && /^(["']).*\1$/s.test(written) ? quoteOf(written[0]) : ""
  const { end } = spanOf(found)
  return { name, quote, start: end - written.length + quote.length, end: end - quote.length }
}

const unescaped = (written: string): string => written.replace(/\\(?:\r?\n[ \t]*|(.))/g, "$1")
const quotedIfNeeded: Dialect["encode"] = (value) =>
  /[\s"'#;\\]/.test(value) ? { written: JSON.stringify(value).slice(1, -1), quote: '"' } : { written: value, quote: "" }

const NPMRC = /^(?:\xEF\xBB\xBF)?[ \t]*(?:[#;][#; \t]*)?"?([^ \t\r\n="#;]+)"?[ \t]*=[ \t]*((?:[^\r\n]*[^ \t\r\n])?)/gm

export const npmrc: Dialect = {
  settings: (text) =>
    Array.from(text.matchAll(NPMRC), (found) => endingWith(found, found[1] ?? "", found[2] ?? "", true)),
  decode: (written, quote) => (quote === '"' ? unescaped(written) : written),
  encode: quotedIfNeeded,
  reference: /\$\{[A-Za-z_][^{}$]*\}/g
}

/** A space may stand for the "=", though not in a comment. A backslash carries a value over to the next line. */
const PROPERTY =
  /^(?:\xEF\xBB\xBF)?[ \t]*(?:[#!][#! \t]*([\w.-]+)[ \t]*=[ \t]*([^\r\n]*)|((?:[^ \t\r\n=:#!\\]|\\.)+)(?:[ \t]*[=:]|[ \t])[ \t]*((?:\\\r\n|\\[^]|[^\r\n])*))/gm

export const properties: Dialect = {
  settings: (text) =>
    Array.from(text.matchAll(PROPERTY), (found) =>
      endingWith(found, found[1] ?? found[3] ?? "", found[2] ?? found[4] ?? "", false)
    ),
  decode: unescaped,
  encode: (value) => ({ written: value.replaceAll("\\", "\\\\").replaceAll("\n", "\\n"), quote: "" }),
  reference: /\$\{[A-Za-z_][^{}$]*\}/g
}

const ELEMENT =
  /<([\w.:-]{1,200})(?:[ \t\r\n][^<>]*)?>((?:[^<]|<!\[CDATA\[(?:(?!<!\[CDATA\[)[^])*?\]\]>|<!--[^<>]*-->)*)(?=<\/\1[ \t\r\n]*>)/g
const SERVER = /<(server|proxy)>(?:(?!<\/?\1>)[^])*/g
const ENTITIES: Readonly<Record<string, string>> = { amp: "&", lt: "<", gt: ">", quot: '"', apos: "'" }

export const mavenSettings: Dialect = {
  settings: (text) => {
    const servers = Array.from(text.matchAll(SERVER), (found) => ({
      ...spanOf(found),
      host: (/<host>([^<]*)/.exec(found[0]) ?? /<id>([^<]*)/.exec(found[0]))?.[1]?.trim()
    }))
    let header = ""
    return Array.from(text.matchAll(ELEMENT), (found) => {
      const { 1: tag = "", 2: content = "" } = found
      const start = spanOf(found).end - content.replace(/^[ \t\r\n]+/, "").length
      const span = { start, end: start + text.slice(start, spanOf(found).end).search(/(?<![ \t\r\n])[ \t\r\n]*$/) }
      // A header of HTTP is a <name> and then a <value>.
      const name = tag === "value" && header !== "" ? header : tag
      header = tag === "name" ? content.trim() : ""
      return { ...span, name, quote: "", host: enclosing(servers, span)?.host }
    })
  },
  decode: (written) =>
    /^<!\[CDATA\[(.*)\]\]>$/s.exec(written)?.[1] ??
    written.replace(/&(\w+);/g, (entity, name: string) => ENTITIES[name] ?? entity),
  encode: (value) => ({ written: value.replaceAll("&", "&amp;").replaceAll("<", "&lt;"), quote: "" }),
  reference: /\$\{[A-Za-z_][^{}$]*\}/g
}

const NETRC =
  /(?<![^ \t\r\n#\xBF])(?:default(?![^ \t\r\n])|(machine|login|password|passwd|account)(?:[ \t]+|[ \t]*\r?\n[ \t\r\n]*(?!(?:machine|login|password)[ \t]))("(?:[^"\\\n]|\\.)*"(?![^ \t\r\n])|(?:\\.|[^ \t\r\n])+))/gi

export const netrc: Dialect = {
  settings: (text) => {
    let host = ""
    return Array.from(text.matchAll(NETRC)).flatMap((found) => {
      const { 1: keyword, 2: value = "" } = found
      const name = keyword?.toLowerCase()
      if (name === undefined || name === "machine") host = value.toLowerCase()
      // An account is a second password.
      return name === undefined
        ? []
        : { ...endingWith(found, name === "account" ? "account password" : name, value, true), host }
    })
  },
  decode: (written, quote) => (quote === '"' ? unescaped(written) : written),
  encode: quotedIfNeeded,
  reference: /(?!)/g
}
