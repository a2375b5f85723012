/** A place as a person writes it when they trust it. */

import { readEmails } from "./email.js"
import { endpointOf, readEndpoint, readHost, REGISTRY } from "./host.js"
import { readRepository } from "./repository.js"

/** A web address with a path names a repository only on a site that holds them. */
export const listedPlace = (text: string): readonly [key: "hosts" | "repositories", value: string] | undefined => {
  const isPort = /^[^/@]+:\d+\/?$/.test(text)
  const repository = readRepository(/^[\w-]+\/[\w.-]+$/.test(text) ? `github.com/${text}` : text.replace(/\/\*$/, "/x"))
  if (repository !== undefined && !isPort && (!/^https?:/.test(text) || /git|bitbucket|codeberg/.test(text)))
    return repository.split("/").length < 3
      ? undefined
      : ["repositories", text.endsWith("/*") ? repository.replace(/x$/, "*") : repository]
  const [, wild = "", name = "", port = ""] = /^(?:https?:\/\/)?(\*\.)?([^/:]+|\[.*\])(:\d+)?\/?$/.exec(text) ?? []
  // A URL's parser would take a bare number for an address.
  const isName = !name.includes("*") && !/^\d+$/.test(name) && Number(port.slice(1)) < 65_536
  const host = isName ? readHost(name) : undefined
  return host === undefined || (wild !== "" && !host.includes(".")) ? undefined : ["hosts", `${wild}${host}${port}`]
}

/** One mail address, host or repository, under the name that a call's flow has for it. */
export const onePlace = (text: string): string | undefined => {
  if (text === "registries") return REGISTRY
  const [address, ...others] = (!text.includes(":") && readEmails(text)) || []
  if (address !== undefined) return others.length === 0 && !address.includes("*") ? address : undefined
  const [key, value = "*"] = listedPlace(text) ?? []
  const { host, port } = readEndpoint(value)
  return value.includes("*") ? undefined : key === "hosts" ? endpointOf(host, port) : value
}

/** The words of a text that look like a mail address, a host or a repository. A URL's password and the rest of its path are left out. */
export const placesNamedIn = (text: string): Array<string> => [
  ...new Set(
    text
      .split(/[\s"'`<>()[\],;]+/)
      .filter((word) => word.length <= 2048)
      .flatMap((word) => {
        const bare = word.replace(/^\w+:\/\/([^/@]*@)?/, "")
        const [, place, repository = ""] =
          /^((?:[\w.+-]+@)?(?:[\p{L}\w-]+\.)+[a-z\d-]+(?::\d+)?|localhost:\d+)((?<=git\w+\.\w+)(?:\/[\w.-]+){2})?/iu.exec(
            bare
          ) ?? []
        return place === undefined || /^\d+\.\d+(\.\d+)?$/.test(place)
          ? []
          : [place + repository.replace(/(\.git)?\.?$/, "")]
      })
  )
]
