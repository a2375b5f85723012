// The least of each vendor's streaming API that its client accepts. A turn is one tool call, or else the word "done".
const KEY = "dummy"
const USAGE = { input_tokens: 1, output_tokens: 1, total_tokens: 2 }

const textOf = (value) => (typeof value === "string" ? value : JSON.stringify(value))

const anthropic = {
  env: (url) => ({ ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: KEY, CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1" }),
  args: (_, resume) => ["-p", "go", "--dangerously-skip-permissions", ...(resume ? ["--continue"] : [])],
  isTurn: (body) => body.tools?.some((tool) => tool.input_schema),
  results: (body) =>
    body.messages
      .flatMap(({ content }) => content)
      .flatMap((part) => (part.type === "tool_result" ? [[part.tool_use_id, textOf(part.content)]] : [])),
  events: (call) => {
    const [block, delta] = call
      ? [
          { type: "tool_use", id: call.id, name: call.name, input: {} },
          { type: "input_json_delta", partial_json: JSON.stringify(call.input) }
        ]
      : [
          { type: "text", text: "" },
          { type: "text_delta", text: "done" }
        ]
    return [
      {
        type: "message_start",
        message: {
          id: `m${performance.now()}`,
          type: "message",
          role: "assistant",
          model: "mock",
          content: [],
          usage: USAGE
        }
      },
      { type: "content_block_start", index: 0, content_block: block },
      { type: "content_block_delta", index: 0, delta },
      { type: "content_block_stop", index: 0 },
      { type: "message_delta", delta: { stop_reason: call ? "tool_use" : "end_turn" }, usage: USAGE },
      { type: "message_stop" }
    ]
  }
}

const openai = {
  env: () => ({ MOCK_KEY: KEY }),
  args: (url, resume, sandboxed) => [
    "exec",
    ...(sandboxed ? ["--sandbox", "workspace-write"] : ["--dangerously-bypass-approvals-and-sandbox"]),
    "--dangerously-bypass-hook-trust",
    ...[
      "model_provider=mock",
      "model=gpt-5",
      `model_providers.mock={name="mock",base_url="${url}",env_key="MOCK_KEY",wire_api="responses"}`
    ].flatMap((setting) => ["-c", setting]),
    ...(resume ? ["resume", "--last"] : []),
    "go"
  ],
  isTurn: (body) => body.tools?.length > 0 || body.input?.some((item) => item.tools),
  results: (body) =>
    body.input.flatMap((item) => (item.type?.endsWith("_output") ? [[item.call_id, textOf(item.output)]] : [])),
  events: (call) => {
    const item = call
      ? {
          type: "function_call",
          call_id: call.id,
          name: call.name,
          namespace: call.namespace,
          arguments: JSON.stringify(call.input)
        }
      : { type: "message", role: "assistant", content: [{ type: "output_text", text: "done" }] }
    return [
      { type: "response.output_item.done", item },
      { type: "response.completed", response: { id: `r${performance.now()}`, usage: USAGE } }
    ]
  }
}

const google = {
  env: (url) => ({ GOOGLE_GEMINI_BASE_URL: url, GEMINI_API_KEY: KEY, GEMINI_CLI_NO_RELAUNCH: "true" }),
  args: (_, resume) => ["-m", "gemini-2.5-pro", "--yolo", "-p", "go", ...(resume ? ["--resume", "latest"] : [])],
  isTurn: (body) => body.tools?.some((tool) => tool.functionDeclarations),
  results: (body) =>
    body.contents
      .flatMap(({ parts }) => parts)
      .flatMap(({ functionResponse: answer }) => (answer ? [[answer.id, textOf(answer.response)]] : [])),
  events: (call) => {
    const part = call ? { functionCall: { id: call.id, name: call.name, args: call.input } } : { text: "done" }
    return [{ candidates: [{ content: { role: "model", parts: [part] }, finishReason: "STOP" }] }]
  }
}

export const VENDORS = { claude: anthropic, codex: openai, gemini: google }
