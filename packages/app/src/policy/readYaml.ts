/** From a policy's text to its decoded shape, with errors that name the line. */

import * as ArrayFormatter from "@effect/schema/ArrayFormatter"
import * as Schema from "@effect/schema/Schema"
import * as Either from "effect/Either"
import * as Predicate from "effect/Predicate"
import { closest } from "fastest-levenshtein"
import * as Yaml from "yaml"
import { clipped } from "../model/printable.js"
import { PolicyFile } from "./codec.js"
import type { Decoded } from "./compile.js"
import type { Problem } from "./Error.js"

type KeyPath = ReadonlyArray<PropertyKey>

const MAX_CHARACTERS = 256 * 1024
/** Any text of more bytes has too many characters. */
export const MAX_YAML_BYTES = 4 * MAX_CHARACTERS
const MAX_ALIASES = 200
const MAX_DEPTH = 64

const offsetOf = (node: unknown, [step, ...rest]: KeyPath): number | undefined => {
  if (Yaml.isSeq(node) && typeof step === "number") return offsetOf(node.items[step], rest)
  const pair = Yaml.isMap(node) ? node.items.find(({ key }) => String(key) === step) : undefined
  if (pair === undefined) return Yaml.isNode(node) ? node.range?.[0] : undefined
  return (rest.length > 0 ? offsetOf(pair.value, rest) : undefined) ?? offsetOf(pair.key, [])
}

const valueAt = (value: unknown, place: KeyPath): unknown =>
  place.reduce((parent, key) => (Predicate.hasProperty(parent, key) ? parent[key] : undefined), value)

const quotedIn = (text: string): Array<string> => [...text.matchAll(/"([\w-]+)"/g)].map(([, name]) => name ?? "")

const suggest = (kind: string, given: string, valid: ReadonlyArray<string>): string =>
  `unknown ${kind} "${clipped(given)}"; did you mean "${closest(given.slice(0, 64).toLowerCase(), valid)}"? (one of: ${valid.join(", ")})`

/** A union reports a failure for each of its members. The deepest is the one that the author meant. */
const explain = (issues: ReadonlyArray<ArrayFormatter.Issue>, data: unknown): { place: KeyPath; detail: string } => {
  const weight = ({ _tag, path }: ArrayFormatter.Issue): number =>
    _tag === "Unexpected" ? Infinity : valueAt(data, path) === undefined && _tag !== "Missing" ? -1 : path.length
  const issue = issues.reduce((best, next) => (weight(next) > weight(best) ? next : best))
  const place = issue.path
  const key = String(place.findLast((step) => typeof step === "string") ?? "the file")
  if (issue._tag === "Unexpected") return { place, detail: suggest("key", key, quotedIn(issue.message)) }
  if (issue._tag === "Missing") {
    return { place, detail: typeof place.at(-1) === "number" ? `"${key}" is an empty list` : `"${key}" is missing` }
  }
  const expected = issues
    .filter(({ path }) => path.join() === place.join())
    .map(({ message }) => /^Expected (.*?), actual/s.exec(message)?.[1] ?? "")
    .filter((text) => !/^(undefined|null|)$/.test(text))
  const names = expected.filter((text) => /^"[\w-]+"$/.test(text)).flatMap(quotedIn)
  const actual = valueAt(data, place)
  if (names.length > 0 && typeof actual === "string")
    return { place, detail: `${key}: ${suggest("value", actual, names)}` }
  const kinds = expected.map((text) =>
    /^readonly|^ReadonlyArray/.test(text) ? "a list" : text.startsWith("{") ? "a mapping" : text
  )
  const found = Array.isArray(actual) ? "a list" : Predicate.isRecord(actual) ? "a mapping" : JSON.stringify(actual)
  return { place, detail: `${key}: expected ${[...new Set(kinds)].join(" or ")}, found ${clipped(found ?? "nothing")}` }
}

const nestsTooDeep = (text: string): boolean => {
  const parser = new Yaml.Parser()
  for (const token of new Yaml.Lexer().lex(text)) {
    Array.from(parser.next(token))
    if (parser.stack.length > MAX_DEPTH) return true
  }
  return false
}

/** Decodes YAML strictly, and gives the line of any place in it. */
export const readYaml = <A, I>(
  schema: Schema.Schema<A, I>,
  text: string
): Either.Either<{ readonly value: A; readonly lineOf: (place: KeyPath) => number }, Problem> =>
  Either.gen(function* () {
    const refuse = (detail: string, line?: number): Either.Either<never, Problem> => Either.left({ line, detail })
    if (text.length > MAX_CHARACTERS) return yield* refuse("it is longer than the limit of 256 KiB")
    // A name that was decoded wrongly would match nothing, and its rule would be lost without a word.
    const garbled = text.split("\n").findIndex((line) => line.includes("\0") || line.includes("\uFFFD"))
    if (garbled >= 0) return yield* refuse("it is not UTF-8 text; save it as UTF-8", garbled + 1)
    if (nestsTooDeep(text)) return yield* refuse(`it nests deeper than the limit of ${MAX_DEPTH} levels`)
    const lineCounter = new Yaml.LineCounter()
    const document = Yaml.parseDocument(text, { lineCounter, prettyErrors: false, merge: true, logLevel: "error" })
    const lineAt = (offset = 0): number => lineCounter.linePos(offset).line || 1
    const [flaw] = [...document.errors, ...document.warnings]
    if (flaw !== undefined) return yield* refuse(clipped(flaw.message, 200), lineAt(flaw.pos[0]))

    let problem: Problem | undefined
    Yaml.visit(document, {
      Alias: (_, alias, parents) => {
        const target = alias.resolve(document)
        if (target !== undefined && !parents.includes(target)) return
        problem ??= {
          line: lineAt(alias.range?.[0]),
          detail: `*${clipped(alias.source)} names no earlier value; put a glob in quotes`
        }
      },
      // Decoding would make it the prototype, and its rules would be lost without a word.
      Pair: (_, { key }) => {
        if (String(key) === "__proto__")
          problem ??= { line: lineAt(offsetOf(key, [])), detail: "no key may be __proto__" }
      }
    })
    if (problem !== undefined) return yield* Either.left(problem)

    const data = yield* Either.try({
      try: (): unknown => document.toJS({ maxAliasCount: MAX_ALIASES }),
      catch: (error): Problem => ({ line: undefined, detail: error instanceof Error ? error.message : String(error) })
    })
    if (data === null)
      return yield* refuse('it is empty; a policy needs at least "version: 1", and a test file its "tests"', 1)
    const lineOf = (place: KeyPath): number => lineAt(offsetOf(document.contents, place))
    const decoded = Schema.decodeUnknownEither(schema, { onExcessProperty: "error", errors: "all" })(data)
    if (Either.isRight(decoded)) return { value: decoded.right, lineOf }
    const { place, detail } = explain(ArrayFormatter.formatErrorSync(decoded.left), data)
    return yield* refuse(detail, lineOf(place))
  })

export const decodePolicy = (text: string): Either.Either<Decoded, Problem> =>
  Either.map(readYaml(PolicyFile, text), ({ value: file, lineOf }) => {
    const places: Array<KeyPath> = [
      ["base"],
      ["secrets", "lend"],
      ...["secret", "untrusted", "readable", "writable"].map((key) => ["paths", key]),
      ...["hosts", "sockets", "programs", "repositories"].map((key) => ["trust", key]),
      ...Object.entries(file.servers ?? {}).flatMap(([name, server]) => [
        ["servers", name],
        ...(server?.rules ?? []).flatMap((_, index) =>
          [[], ["any"], ["all"]].map((key) => ["servers", name, "rules", index, ...key])
        )
      ])
    ]
    return { file, lines: Object.fromEntries(places.map((place) => [place.join("/"), lineOf(place)])) }
  })
