/** Whether a request to a registry or to GitHub only reads. */

import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { parse } from "graphql/language/parser.js"
import type { KnownHost } from "../classify/knownHosts.js"
import { field, parseJson } from "../model/json.js"
import type { Request } from "./Egress.js"

const MOST_TOKENS = 50_000

const OTHER_METHOD = /^x-(http-)?method(-override)?$/i
const OTHER_PLACE = /^(x-forwarded-(host|server)|forwarded|x-(original|rewrite)-url|x-host)$/i

/** A front end may go by such a header, and not by the request's own host and path. */
export const namesOtherPlace = ({ headers }: Request): boolean => headers.some(([name]) => OTHER_PLACE.test(name))

/** Two parsers may take different ones of two equal keys, so a body counts only if the key is written once, and plainly. */
const onlyField = (body: Buffer | undefined, key: string): unknown => {
  const text = body?.toString() ?? ""
  const keys = (text.match(/"(?:[^"\\]|\\.)*"\s*:?/g) ?? []).filter((each) => each.endsWith(":"))
  const depth = keys.filter((each) => String(parseJson(each.slice(0, -1))).toLowerCase() === key).length
  const value = parseJson(text)
  // A GraphQL variable may have the same name.
  return depth - Number(field(field(value, "variables"), key) !== undefined) === 1 ? field(value, key) : undefined
}

const onlyQueries = (query: unknown): boolean =>
  typeof query === "string" &&
  Either.getOrElse(
    Either.try(() =>
      parse(query, { maxTokens: MOST_TOKENS, noLocation: true }).definitions.every(
        (each) =>
          each.kind === "FragmentDefinition" || (each.kind === "OperationDefinition" && each.operation === "query")
      )
    ),
    () => false
  )

/** It gives what is sent otherwise, in words that hold nothing of the request but its method, since a record keeps them for good. */
export const whyNotReading = (
  { posts, except }: Pick<KnownHost, "posts" | "except">,
  { method, path, headers, isWebSocket, hasBody, body }: Request
): Effect.Effect<string | undefined> =>
  Effect.gen(function* () {
    const decoded = Either.getOrElse(
      Either.try(() => decodeURIComponent(path).replace(/\/(\.?\/)+/g, "/")),
      () => path
    )
    if (
      headers.some(([name]) => OTHER_METHOD.test(name)) ||
      /[?&;]_method=/i.test(decoded) ||
      /\/\.\.[/;]/.test(decoded)
    )
      return "a request that asks to be taken for another"
    if (isWebSocket) return "messages over a WebSocket"
    if (/^(GET|HEAD|OPTIONS)$/.test(method))
      return hasBody
        ? `a ${method} with a body`
        : except?.test(decoded)
          ? "a request to upload or to log in"
          : undefined
    if (method !== "POST" || /[%;?#\\]/.test(path) || !posts?.test(path)) return `a ${method}`
    if (path.endsWith("/graphql"))
      return onlyQueries(onlyField(yield* body, "query")) ? undefined : "a GraphQL request that is no query"
    if (path.endsWith("/batch")) return onlyField(yield* body, "operation") === "download" ? undefined : "files for LFS"
    return undefined
  })
