/** What a host is. Whatever two parsers might read differently is not read at all. */

import { domainToASCII } from "node:url"
import ipaddr from "ipaddr.js"
import { hostsOf, knownHost } from "./knownHosts.js"

const LONGEST_NAME = 253

/** Only these schemes connect to the host that they name: `javascript://docs.example/` runs a script. */
export const readUrl = (text: string): URL | undefined => {
  // WHATWG takes a backslash for a slash and drops tabs and newlines. Most other parsers do neither.
  const authority = /^(?:http|ws)s?:\/*([^/?#]*)/i.exec(text.trim())?.[1]
  if (authority === undefined || /[\\\s]/.test(authority) || !URL.canParse(text)) return undefined
  const url = new URL(text)
  return url.hostname === "" || url.hostname.length > LONGEST_NAME ? undefined : url
}

export const hostOf = (url: URL): string => url.hostname.toLowerCase().replace(/\.$/, "")

/** A name or an address alone, in the form that `hostOf` gives. */
export const readHost = (text: string): string | undefined => {
  const bare = text.includes(":") && !text.startsWith("[") ? `[${text}]` : text
  const url = /[/@?#]/.test(text) ? undefined : readUrl(`http://${bare}/`)
  return url && hostOf(url)
}

/** A person's glob for hosts, in that form too. */
export const hostPattern = (pattern: string): string =>
  pattern
    .toLowerCase()
    .replace(/\.$/, "")
    .replace(/[^.!*]*\P{ASCII}[^.*]*/gu, (label) => domainToASCII(label))
    .replace(/^(!?)\[(.*:.*)\](:\d+)?$/, "$1\\[$2\\]$3")

const rangeOf = (host: string): string | undefined => {
  const address = host.replace(/^\[|\]$/g, "")
  return /^[\d.]+$|:/.test(address) && ipaddr.isValid(address) ? ipaddr.process(address).range() : undefined
}

/** Not `*.localhost`, which some programs ask the network to resolve. */
export const isLoopback = (host: string): boolean =>
  host === "localhost" || ["loopback", "unspecified"].includes(rangeOf(host) ?? "")

const LOCAL_NAME = /^[^.]*$|\.(localhost|local|localdomain|internal|intranet|lan|home|corp|home\.arpa)$/

/** On this machine or its network, as far as the name shows. Names are not resolved. */
export const isLocal = (host: string): boolean => {
  const range = rangeOf(host)
  return range === undefined ? LOCAL_NAME.test(host) : range !== "unicast"
}

/** A read from these is seen by GitHub, and not by the author of what is read. Pages sites are their authors'. */
export const isGitHub = (host: string): boolean => knownHost(host)?.of === "github"

export const REGISTRY = "a package registry"

export const isRegistry = (host: string): boolean => knownHost(host)?.of === "registry"

export const REGISTRY_HOSTS: ReadonlyArray<string> = hostsOf("registry")

/** With the others that git and gh use. */
export const GITHUB_HOSTS: ReadonlyArray<string> = [
  ...hostsOf("github"),
  ..."ssh.github.com uploads.github.com results-receiver.actions.githubusercontent.com".split(" ")
]

/** A host with its port, unless that is the web's own. Every name of this machine is `localhost`, and always has its port. */
export const endpointOf = (host: string, port = ""): string => {
  if (isLoopback(host)) return `localhost:${port || "80"}`
  return /^(|80|443)$/.test(port) ? host : `${host}:${port}`
}

export const readEndpoint = (endpoint: string): { readonly host: string; readonly port: string | undefined } => {
  const [, host = endpoint, port] = /^(.*):(\d+)$/.exec(endpoint) ?? []
  return { host, port }
}
