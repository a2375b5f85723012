import type { Call } from "./Call.js"
import { foldKey, isObject } from "./json.js"

/** Visits a value, or each of a list's, at any depth. Empty values are left out. */
const forEachIn = (value: unknown, visit: (each: unknown) => void): void => {
  if (Array.isArray(value)) for (const each of value) forEachIn(each, visit)
  else if (value !== null && value !== undefined && value !== "") visit(value)
}

const lookUp = (parent: unknown, name: string, found: (value: unknown) => void): void =>
  forEachIn(parent, (each) => {
    // Something that cannot be entered, such as JSON in a string, may still hold the value: it counts as unreadable.
    if (!isObject(each)) return found({})
    for (const written of Object.keys(each)) {
      const key = foldKey(written)
      if (key === name) forEachIn(each[written], found)
      else if (name[key.length] === "." && name.startsWith(key))
        lookUp(each[written], name.slice(key.length + 1), found)
    }
  })

/** The values of the named arguments, in any letter case, with lists flattened and empty values left out. */
export const argumentValues = (call: Call, names: ReadonlyArray<string>): ReadonlyArray<unknown> => {
  const values: Array<unknown> = []
  for (const name of names) lookUp(call.arguments, foldKey(name), (value) => values.push(value))
  return values
}

/** The same, with an empty text for each value that is no text. */
export const argumentTexts = (call: Call, names: ReadonlyArray<string>): Array<string> =>
  argumentValues(call, names).map((value) => (typeof value === "string" ? value : ""))

/** Those of the names that the tool reads, as far as is known. */
export const declared = ({ parameters }: Call, names: ReadonlyArray<string>): ReadonlyArray<string> =>
  names.filter(
    (name) => parameters?.some((parameter) => `${foldKey(name)}.`.startsWith(`${foldKey(parameter)}.`)) ?? true
  )
