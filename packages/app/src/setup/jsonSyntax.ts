import * as Either from "effect/Either"
import * as Jsonc from "jsonc-parser"
import type { KeyPath, Property, Range, Syntax } from "./Syntax.js"

const rangeOf = ({ offset, length }: Jsonc.Node): Range => [offset, offset + length]

const propertiesOf = (node: Jsonc.Node | undefined, parent: KeyPath): Array<Property> =>
  (node?.type === "object" ? (node.children ?? []) : []).flatMap((property) => {
    const [key, value] = property.children ?? []
    if (key === undefined || value === undefined) return []
    const path = [...parent, String(key.value)]
    const items = value.type === "array" ? (value.children ?? []).map(rangeOf) : []
    return [
      { path, whole: rangeOf(property), key: rangeOf(key), value: rangeOf(value), items, inBraces: true },
      ...propertiesOf(value, path)
    ]
  })

const LENIENT = { allowTrailingComma: true, allowEmptyContent: true }

/** JSON, with comments and trailing commas. */
export const jsonSyntax: Syntax = {
  key: (name) => JSON.stringify(name),
  assign: ": ",
  parse: (text) => {
    const errors: Array<Jsonc.ParseError> = []
    const root = Jsonc.parseTree(text, errors, LENIENT)
    const [error] = errors
    if (error !== undefined) {
      return Either.left({
        offset: error.offset,
        detail: Jsonc.printParseErrorCode(error.error)
          .replace(/\B[A-Z]/g, " $&")
          .toLowerCase()
      })
    }
    const commas: Array<number> = []
    Jsonc.visit(
      text,
      {
        onSeparator: (character, offset) => {
          if (character === ",") commas.push(offset)
        }
      },
      LENIENT
    )
    return Either.right({ data: root && Jsonc.getNodeValue(root), properties: propertiesOf(root, []), commas })
  }
}
