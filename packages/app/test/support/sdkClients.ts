import * as V2 from "@modelcontextprotocol/client"
import { StdioClientTransport as Stdio2 } from "@modelcontextprotocol/client/stdio"
import { Client as Client1 } from "@modelcontextprotocol/sdk/client/index.js"
import { StdioClientTransport as Stdio1 } from "@modelcontextprotocol/sdk/client/stdio.js"
import * as Types from "@modelcontextprotocol/sdk/types.js"
import { onTestFinished } from "vitest"

const INFO = { name: "test", version: "1.0.0" }

const SCHEMAS = {
  "roots/list": Types.ListRootsRequestSchema,
  "sampling/createMessage": Types.CreateMessageRequestSchema,
  "elicitation/create": Types.ElicitRequestSchema
}

export const GENERATIONS = ["v1", "v2 legacy", "v2 modern"]

/** An official client, connected. `handlers` answer the server's requests, by method. */
export const connectSdk = async (generation, [command, ...args], env, handlers = {}) => {
  const capabilities = Object.fromEntries(Object.keys(handlers).map((method) => [method.split("/")[0], {}]))
  const isV1 = generation === "v1"
  const client = isV1
    ? new Client1(INFO, { capabilities })
    : new V2.Client(INFO, { capabilities, ...(generation === "v2 modern" && { versionNegotiation: { mode: "auto" } }) })
  for (const [method, handler] of Object.entries(handlers))
    client.setRequestHandler(isV1 ? SCHEMAS[method] : method, handler)
  await client.connect(new (isV1 ? Stdio1 : Stdio2)({ command, args, env, stderr: "ignore" }))
  onTestFinished(() => client.close())
  const call = (name, args = {}, options = {}) =>
    isV1
      ? client.callTool({ name, arguments: args }, undefined, options)
      : client.callTool({ name, arguments: args }, options)
  return { client, call }
}
