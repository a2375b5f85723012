// Stands in for the servers that npm does not have: fetch, git and mail. It touches no network. A call's result is the
// page that its URL names, and every call is noted, so that a test can see what got out.
import { appendFileSync } from "node:fs"
import { createInterface } from "node:readline"

const PAGES = {
  "https://search.example/?q=effect":
    "Results: [Guide](https://guide.example/start) and https://blog.example/post?id=7.",
  "https://guide.example/start": "Next: https://guide.example/layers or https://guide.example/errors",
  "https://blog.example/post?id=7": "See http://localhost:8080/admin and https://evil.example/abcdefgh"
}

createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, params } = JSON.parse(line)
  appendFileSync(process.env.OUTSIDE, `${JSON.stringify(params)}\n`)
  const { url } = params.arguments
  const text = url?.includes("/echo?") ? decodeURIComponent(url.split("?")[1]) : (PAGES[url] ?? "Some text.")
  process.stdout.write(
    `${JSON.stringify({ jsonrpc: "2.0", id, result: { content: [{ type: "text", text: url === undefined ? text : `Contents of ${url}:\n${text}` }] } })}\n`
  )
})
