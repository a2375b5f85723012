/** What a built-in tool does, in the few terms that every client and every shell program share. Paths are absolute. */

export type Destination =
  | { readonly host: string; readonly port?: string | undefined; readonly url?: string | undefined }
  /** Such as `github.com/my-org/app`. */
  | { readonly repository: string }
  /** A remote of the repository at `directory`. With no name, any of its remotes. */
  | { readonly directory: string; readonly remote?: string | undefined }
  | { readonly service: "a web search" | "GitHub" | "a package registry" | "anyone" }

export type Action =
  /** With `below`, the files in that folder too. `hidden` says whether those whose names start with a dot count. */
  | {
      readonly kind: "read"
      readonly path: string
      readonly below?: { readonly hidden: boolean; readonly names?: ReadonlyArray<string> | undefined } | undefined
    }
  /** Shows lines of the files below `path`, each under its file's name, so the result tells which were read. */
  | { readonly kind: "search"; readonly path: string }
  /** Uses a name and no content, as a listing does. */
  | { readonly kind: "list"; readonly path: string }
  | { readonly kind: "write" | "remove"; readonly path: string }
  /** With `isFiltered`, the file gets what a pipeline made of `from`, which was read on the way. */
  | { readonly kind: "copy"; readonly from: string; readonly path: string; readonly isFiltered?: boolean | undefined }
  /** Puts a stranger's bytes there, unless they are a clone of a trusted repository. */
  | { readonly kind: "download"; readonly path: string; readonly repository?: string | undefined }
  /** Shows a credential that is in no file, as `env` does. */
  | { readonly kind: "credential"; readonly what: string }
  /** A fetch reads from a destination, a send gives it something to keep, and a connection may do either. */
  | { readonly kind: "fetch" | "send" | "connect"; readonly to: Destination }
  | { readonly kind: "opaque"; readonly why: string }
  /** Denied in every state. */
  | { readonly kind: "forbidden"; readonly why: string }

/** One program of a shell command that can be confined alone, while the rest runs as it is. */
export interface Part {
  /** Where it starts in the command's text. */
  readonly at: number
  /** The hosts that it was read to use. */
  readonly hosts: ReadonlyArray<string>
}

/** How an opaque command can be kept from sending. */
export type Sandbox =
  | { readonly by: "highwater"; readonly parts?: ReadonlyArray<Part> | undefined }
  /** The client's own sandbox, which has no network. */
  | { readonly by: "client" }
  | { readonly by: "nobody"; readonly why: string }

export const describeDestination = (to: Destination): string => {
  if ("host" in to) return to.host
  if ("repository" in to) return to.repository
  return "service" in to
    ? to.service
    : to.remote === "by default"
      ? "the default remote"
      : `the remote ${to.remote ?? "of this repository"}`
}

export const describeAction = (action: Action): string => {
  switch (action.kind) {
    case "read":
      return `reads ${action.below === undefined ? "" : "what is in "}${action.path}`
    case "search":
      return `searches ${action.path}`
    case "copy":
      return `copies ${action.from} to ${action.path}`
    case "download":
      return `downloads to ${action.path}`
    case "credential":
      return `shows ${action.what}`
    case "fetch":
      return `fetches from ${describeDestination(action.to)}`
    case "send":
    case "connect":
      return `${action.kind}s to ${describeDestination(action.to)}`
    case "opaque":
      return `is opaque: ${action.why}`
    case "forbidden":
      return `is forbidden: ${action.why}`
    default:
      return `${action.kind}s ${action.path}`
  }
}
