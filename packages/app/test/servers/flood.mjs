// Writes as fast as it is read, up to 1 GiB, and notes how much it got rid of. "endless" never ends its line.
import { once } from "node:events"
import { writeFileSync } from "node:fs"

const line = `${JSON.stringify({ jsonrpc: "2.0", method: "notifications/message", params: { data: "x".repeat(1000) } })}\n`
const chunk = process.argv[2] === "endless" ? "x".repeat(1 << 16) : line.repeat(64)
for (let written = 0; written < 1 << 30; written += chunk.length) {
  if (process.argv[2] !== "endless") writeFileSync("flooded", String(written))
  if (!process.stdout.write(chunk)) await once(process.stdout, "drain")
}
