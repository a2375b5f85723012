import { foldKey, isObject } from "../text/json.js"
import type { Call } from "./Call.js"

const flatten = (value: unknown): ReadonlyArray<unknown> =>
  (Array.isArray(value) ? value.flat(Infinity) : [value]).filter(
    (each) => each !== null && each !== undefined && each !== ""
  )

const lookUp = (parent: unknown, name: string): ReadonlyArray<unknown> =>
  flatten(parent).flatMap((each) =>
    // Something that cannot be entered, such as JSON in a string, may still hold the value: it counts as unreadable.
    !isObject(each)
      ? [{}]
      : Object.entries(each).flatMap(([written, value]) => {
          const key = foldKey(written)
          if (key === name) return flatten(value)
          return name.startsWith(`${key}.`) ? lookUp(value, name.slice(key.length + 1)) : []
        })
  )

/** The values of the named arguments, in any letter case, with lists flattened and empty values left out. */
export const argumentValues = (call: Call, names: ReadonlyArray<string>): ReadonlyArray<unknown> =>
  names.flatMap((name) => lookUp(call.arguments, foldKey(name)))

/** Those of the names that the tool reads, as far as is known. */
export const declared = ({ parameters }: Call, names: ReadonlyArray<string>): ReadonlyArray<string> =>
  names.filter(
    (name) => parameters?.some((parameter) => `${foldKey(name)}.`.startsWith(`${foldKey(parameter)}.`)) ?? true
  )
