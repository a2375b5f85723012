// Answers each call with a text of the size that it asks for. No two are alike, so that no store can skip one.
import { onJsonLines } from "./lines.mjs"

onJsonLines(process.stdin, ({ id, params }) => {
  const text = String(id).padEnd(params.arguments.size, "some words of a result, ")
  process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", id, result: { content: [{ type: "text", text }] } })}\n`)
})
