// A server on the second SDK generation, which speaks both eras.
import { acceptedContent, inputRequired, McpServer } from "@modelcontextprotocol/server"
import { z } from "zod"

const text = (text) => ({ content: [{ type: "text", text }] })
const seen = { cancelled: 0, sent: 0 }

export const makeServer = () => {
  const server = new McpServer({ name: "modern", version: "1.0.0" })
  const tool = (name, shape, run) => server.registerTool(name, { inputSchema: z.object(shape) }, run)
  const asking = (name, request, read) =>
    tool(name, {}, (_, { mcpReq }) =>
      mcpReq.inputResponses?.answer === undefined
        ? inputRequired({ inputRequests: { answer: request }, requestState: "the server's own" })
        : text(JSON.stringify([read(mcpReq.inputResponses), mcpReq.requestState()]))
    )

  tool("echo", { text: z.string() }, (args) => text(args.text))
  tool("web", {}, () => text("a stranger's page"))
  tool("send", { to: z.string() }, ({ to }) => text(`sent ${++seen.sent} to ${to}`))
  tool("big", { size: z.number() }, ({ size }) => text("é".repeat(size / 2)))
  tool("regional", { region: z.string().meta({ "x-mcp-header": "Region" }) }, ({ region }) => text(region))
  tool("seen", {}, () => text(JSON.stringify(seen)))
  tool("progress", {}, async (_, { mcpReq }) => {
    for (const progress of [1, 2]) {
      await mcpReq.notify({
        method: "notifications/progress",
        params: { progressToken: mcpReq["_meta"].progressToken, progress }
      })
    }
    await new Promise((resolve) => setTimeout(resolve, 200))
    return text("done")
  })
  tool("wait", {}, async (_, { mcpReq }) => {
    const aborted = new Promise((resolve) => mcpReq.signal.addEventListener("abort", resolve))
    await mcpReq.notify({
      method: "notifications/progress",
      params: { progressToken: mcpReq["_meta"].progressToken, progress: 0 }
    })
    await aborted
    return text(`cancelled ${++seen.cancelled}`)
  })
  const form = inputRequired.elicit({
    message: "Your name?",
    requestedSchema: { type: "object", properties: { name: { type: "string" } } }
  })
  asking("elicit", form, (responses) => acceptedContent(responses, "answer"))
  asking("sendSigned", form, (responses) => acceptedContent(responses, "answer"))
  asking("roots", inputRequired.listRoots(), ({ answer }) => answer)
  asking(
    "sample",
    inputRequired.createMessage({ messages: [{ role: "user", content: { type: "text", text: "Hi" } }], maxTokens: 9 }),
    ({ answer }) => answer
  )
  server.registerResource("note", "note://one", {}, (uri) => ({ contents: [{ uri: uri.href, text: "a note" }] }))
  server.registerPrompt("greet", {}, () => ({ messages: [{ role: "user", content: { type: "text", text: "Hello" } }] }))
  return server
}
