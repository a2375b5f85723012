import { applyEdits, findNodeAtLocation, type FormattingOptions, type JSONPath, modify, parseTree } from "jsonc-parser"

/** Sets a value, or with undefined removes it. The rest of the text stays as it is, so no number is rounded. */
export const editJson = (
  text: string,
  path: JSONPath,
  value: unknown,
  formattingOptions?: FormattingOptions
): string => {
  const index = path.at(-1)
  const root = value === undefined && typeof index === "number" ? parseTree(text) : undefined
  const items = (root && findNodeAtLocation(root, path.slice(0, -1))?.children) ?? []
  const [previous, last] = items.slice(-2)
  // jsonc-parser leaves the final character of a list's last item behind, unless a space follows it.
  if (previous !== undefined && last !== undefined && index === items.length - 1)
    return text.slice(0, previous.offset + previous.length) + text.slice(last.offset + last.length)
  return applyEdits(text, modify(text, path, value, { formattingOptions }))
}
