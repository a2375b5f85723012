import { expandHome } from "./path.js"

/** As npm, Yarn, Bun, pip, conda, Cargo and git write it. */
const SETTING =
  /^[ \t]*(?:cafile|cert|ssl_verify|cainfo|sslcainfo|(?:https)?cafilepath)[ \t]*[=: ][ \t]*["']?([~/][^"'\r\n]*)/gim

/** The files of certificate authorities that a tool's settings name. */
export const authoritiesNamedIn = (text: string, userHome: string): Array<string> =>
  Array.from(text.matchAll(SETTING), ([, name = ""]) => expandHome(name.trim(), userHome))
