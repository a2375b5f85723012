/** A payload as a person reads it: texts as text, under the names of their fields. */

import { lossyNumbers, parseJson } from "../model/json.js"

const DEEPEST = 12

const linesOf = (name: string, value: unknown, depth: number): Array<string> => {
  if (typeof value === "string") return [`${name}:${value.includes("\n") ? "\n" : " "}${value}`]
  const entries = typeof value === "object" && value !== null && depth < DEEPEST ? Object.entries(value) : []
  if (entries.length === 0)
    return [`${name}: ${depth < DEEPEST ? JSON.stringify(value) : "(nested too deeply to show)"}`]
  return entries.flatMap(([key, inner]) => linesOf(`${name}.${key}`, inner, depth + 1))
}

/** `shownElsewhere` names the fields to leave out. */
export const readable = (payload: string, shownElsewhere: ReadonlyArray<string>): string => {
  const json = parseJson(payload)
  if (typeof json === "string") return json
  if (typeof json !== "object" || json === null || Object.keys(json).length === 0 || lossyNumbers(payload).length > 0)
    return payload
  return Object.entries(json)
    .flatMap(([key, value]) => (shownElsewhere.includes(key) ? [] : linesOf(key, value, 0)))
    .join("\n")
}
