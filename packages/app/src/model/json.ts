import * as Schema from "@effect/schema/Schema"
import * as Either from "effect/Either"
import * as Option from "effect/Option"
import * as Predicate from "effect/Predicate"

export type JsonObject = Readonly<Record<string, unknown>>

export const isObject = (value: unknown): value is JsonObject => Predicate.isRecord(value)

/** The value, or undefined for text that is not JSON. */
export const parseJson = (text: string): unknown => Either.getOrUndefined(Either.try((): unknown => JSON.parse(text)))

export const Texts = Schema.Array(Schema.String)

export const mapOf = <A, I>(value: Schema.Schema<A, I>): Schema.Record$<typeof Schema.String, Schema.Schema<A, I>> =>
  Schema.Record({ key: Schema.String, value })

/** Gives undefined for a value of another shape. */
export const readerOf = <A, I>(schema: Schema.Schema<A, I>): ((value: unknown) => A | undefined) => {
  const decode = Schema.decodeUnknownOption(schema)
  return (value) => Option.getOrUndefined(decode(value))
}

/** The same for a JSON text. */
export const jsonReaderOf = <A, I>(schema: Schema.Schema<A, I>): ((text: string | undefined) => A | undefined) =>
  readerOf(Schema.parseJson(schema))

export const field = (value: unknown, ...path: ReadonlyArray<string>): unknown => {
  let found = value
  for (const key of path) found = isObject(found) && Object.hasOwn(found, key) ? found[key] : undefined
  return found
}

export const textField = (value: unknown, ...path: ReadonlyArray<string>): string | undefined => {
  const found = field(value, ...path)
  return typeof found === "string" ? found : undefined
}

export const listField = (value: unknown, ...path: ReadonlyArray<string>): ReadonlyArray<unknown> => {
  const found = field(value, ...path)
  return Array.isArray(found) ? found : []
}

/** Visits a value and all that it holds, each with its key if it has one. No depth can exhaust the stack. */
export const forEachValue = (root: unknown, visit: (value: unknown, key?: string) => void): void => {
  visit(root)
  const parents = [root]
  const inner = (value: unknown, key?: string): void => {
    visit(value, key)
    if (typeof value === "object") parents.push(value)
  }
  while (parents.length > 0) {
    const parent = parents.pop()
    if (typeof parent !== "object" || parent === null) continue
    if (Array.isArray(parent)) for (const value of parent) inner(value)
    else for (const key of Object.keys(parent)) inner(Reflect.get(parent, key), key)
  }
}

/** Every text in a value, and each key that may be a path. */
export const textsIn = (value: unknown): Array<string> => {
  const texts: Array<string> = []
  forEachValue(value, (each, key) => {
    if (typeof each === "string" && each !== "") texts.push(each)
    if (key !== undefined && /[/\\]/.test(key)) texts.push(key)
  })
  return texts
}

/** JSON with its keys sorted, so that equal values give equal text. */
export const canonicalJson = (value: unknown, indent?: number): string =>
  JSON.stringify(
    value,
    (_, inner: unknown) =>
      isObject(inner) ? Object.fromEntries(Object.entries(inner).sort(([a], [b]) => (a < b ? -1 : 1))) : inner,
    indent
  )

/** The numbers in a JSON text that parsing would round, such as a 64-bit id. Digits inside a string are no number. */
export const lossyNumbers = (json: string): Array<string> => {
  if (!/[:,[]\s*-?\d[\d.]{15}/.test(json)) return []
  const outsideStrings = json.replace(/\\./g, "").replace(/"[^"]*"/g, "")
  return (outsideStrings.match(/-?\d[\d.]{15,}/g) ?? []).filter((written) => String(Number(written)) !== written)
}

/** The key as a server that ignores case reads it. Upper case first, since Go also takes "ſ" for "s". */
export const foldKey = (key: string): string => (/[^a-z0-9_.]/.test(key) ? key.toUpperCase().toLowerCase() : key)
