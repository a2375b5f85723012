/** Edits of a JSON settings file, in the layout that it has. */

import * as Either from "effect/Either"
import type { JSONPath } from "jsonc-parser"
import { editJson } from "../model/editJson.js"
import { field } from "../model/json.js"
import { type ConfigError, type ConfigText, errorAt, parseConfig } from "./ConfigText.js"

export const edited = (config: ConfigText, path: JSONPath, value: unknown): Either.Either<ConfigText, ConfigError> => {
  const [, mark = "", text = ""] = /^(\uFEFF?)(.*)$/s.exec(config.text) ?? []
  const indent = /^[ \t]+(?=")/m.exec(text)?.[0] ?? "  "
  const formattingOptions = {
    insertSpaces: !indent.includes("\t"),
    tabSize: indent.includes("\t") ? 1 : indent.length,
    eol: text.includes("\r\n") ? "\r\n" : "\n"
  }
  return Either.try({
    try: () => mark + editJson(text, path, value, formattingOptions) + (text === "" ? "\n" : ""),
    catch: () =>
      errorAt(
        config,
        path.slice(0, 2).map(String),
        `${path.slice(0, 2).join(".")} is not in the form that the client documents`
      )
  }).pipe(Either.flatMap((after) => parseConfig(config.file, after, config.syntax)))
}

/** Takes a value out, or the highest container that would be left empty. */
export const without = (config: ConfigText, path: JSONPath): Either.Either<ConfigText, ConfigError> => {
  const parent = path
    .slice(0, -1)
    .reduce<unknown>(
      (value, key) => (Array.isArray(value) ? value[Number(key)] : field(value, String(key))),
      config.data
    )
  return path.length > 1 && Object.keys(Object(parent)).length === 1
    ? without(config, path.slice(0, -1))
    : edited(config, path, undefined)
}
