import * as Either from "effect/Either"
import { type AST, getStaticTOMLValue, ParseError, parseTOML } from "toml-eslint-parser"
import { asError } from "../model/causes.js"
import type { KeyPath, Property, Syntax } from "./Syntax.js"

const propertiesOf = (node: AST.TOMLKeyValue | AST.TOMLTable, parent: KeyPath, inBraces: boolean): Array<Property> => {
  const path = [...parent, ...getStaticTOMLValue(node.key)]
  const value = node.type === "TOMLTable" ? node : node.value
  const inner = value.type === "TOMLTable" || value.type === "TOMLInlineTable" ? value.body : []
  const items = value.type === "TOMLArray" ? value.elements.map(({ range }) => range) : []
  return [
    { path, whole: node.range, key: (node.key.keys.at(-1) ?? node.key).range, value: value.range, items, inBraces },
    ...inner.flatMap((pair) => propertiesOf(pair, path, value.type === "TOMLInlineTable"))
  ]
}

export const tomlSyntax: Syntax = {
  key: (name) => (/^[\w-]+$/.test(name) ? name : JSON.stringify(name)),
  assign: " = ",
  parse: (text) =>
    Either.try({
      try: () => {
        const program = parseTOML(text, { tomlVersion: "latest" })
        return {
          data: getStaticTOMLValue(program),
          properties: program.body[0].body.flatMap((node) => propertiesOf(node, [], false)),
          commas: program.tokens
            .filter(({ type, value }) => type === "Punctuator" && value === ",")
            .map(({ range }) => range[0])
        }
      },
      catch: (error) => ({ offset: error instanceof ParseError ? error.index : 0, detail: asError(error).message })
    })
}
