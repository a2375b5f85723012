// The least of each vendor's streaming API that its client accepts. A turn is one tool call, or else the word "done".
const KEY = "dummy"
const USAGE = { input_tokens: 1, output_tokens: 1, total_tokens: 2 }

const textOf = (value) => (typeof value === "string" ? value : JSON.stringify(value))

const anthropic = {
  env: (url) => ({ ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: KEY, CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1" }),
  args: (_, resume) => ["-p", "go", "--dangerously-skip-permissions", ...(resume ? ["--continue"] : [])],
  isTurn: (body) => body.tools?.some((tool) => tool.input_schema),
  offered: (body) => [
    ...body.tools.map(({ name }) => name),
    ...(/before calling them:((\\n[\w-]+)+)/.exec(JSON.stringify(body))?.[1].split("\\n").slice(1) ?? [])
  ],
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
  args: (url, resume, sandboxed, hasOwnModel) => [
    "exec",
    ...(sandboxed ? ["--sandbox", "workspace-write"] : ["--dangerously-bypass-approvals-and-sandbox"]),
    "--dangerously-bypass-hook-trust",
    ...[
      "model_provider=mock",
      ...(hasOwnModel ? [] : ["model=gpt-5"]),
      `model_providers.mock={name="mock",base_url="${url}",env_key="MOCK_KEY",wire_api="responses"}`
    ].flatMap((setting) => ["-c", setting]),
    ...(resume ? ["resume", "--last"] : []),
    "go"
  ],
  isTurn: (body) => body.tools?.length > 0 || body.input?.some((item) => item.tools),
  // A hook gets a namespace and a name as one word. Some models call tools from a script, whose description lists them.
  offered: (body) => {
    const tools = [...(body.tools ?? []), ...body.input.flatMap((item) => item.tools ?? [])]
    const namesOf = ({ name, type, tools: inner }) =>
      inner?.flatMap(namesOf).map((each) => name.replace(/^functions$/, "").replace(/^mcp__.*/, "$&__") + each) ??
      name ??
      type
    return [...tools.flatMap(namesOf), ...(JSON.stringify(tools).match(/(?<=declare const tools: \{ )\w+/g) ?? [])]
  },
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
  offered: (body) => body.tools.flatMap((tool) => tool.functionDeclarations ?? []).map(({ name }) => name),
  results: (body) =>
    body.contents
      .flatMap(({ parts }) => parts)
      .flatMap(({ functionResponse: answer }) => (answer ? [[answer.id, textOf(answer.response)]] : [])),
  events: (call) => {
    const part = call ? { functionCall: { id: call.id, name: call.name, args: call.input } } : { text: "done" }
    return [{ candidates: [{ content: { role: "model", parts: [part] }, finishReason: "STOP" }] }]
  }
}

/** OpenAI's chat completions, which these two speak to a provider of the person's own. */
const chat = {
  isTurn: (body) => body.tools?.length > 0,
  offered: (body) => body.tools.map((tool) => (tool.function ?? tool.custom).name),
  results: (body) =>
    body.messages.flatMap((each) => (each.role === "tool" ? [[each.tool_call_id, textOf(each.content)]] : [])),
  events: (call) => {
    const delta = call
      ? {
          tool_calls: [
            {
              index: 0,
              id: call.id,
              type: "function",
              function: { name: call.name, arguments: JSON.stringify(call.input) }
            }
          ]
        }
      : { content: "done" }
    return [
      { delta: { role: "assistant", ...delta }, finish_reason: null },
      { delta: {}, finish_reason: call ? "tool_calls" : "stop" }
    ].map((choice) => ({
      id: "c",
      object: "chat.completion.chunk",
      created: 0,
      model: "mock",
      choices: [{ index: 0, ...choice }]
    }))
  }
}

const copilot = {
  ...chat,
  env: (url) => ({
    COPILOT_PROVIDER_BASE_URL: url,
    COPILOT_PROVIDER_API_KEY: KEY,
    COPILOT_MODEL: "mock",
    COPILOT_OFFLINE: "true",
    COPILOT_AUTO_UPDATE: "false"
  }),
  args: (_, resume) => ["-p", "go", "--yolo", ...(resume ? ["--continue"] : [])]
}

const opencode = {
  ...chat,
  env: (baseURL) => ({
    OPENCODE_CONFIG_CONTENT: JSON.stringify({
      provider: { mock: { npm: "@ai-sdk/openai-compatible", options: { baseURL, apiKey: KEY }, models: { mock: {} } } },
      model: "mock/mock",
      autoupdate: false
    }),
    OPENCODE_DISABLE_MODELS_FETCH: "true",
    OPENCODE_ENABLE_EXA: "1",
    // It tries to install a package into each folder of settings.
    npm_config_offline: "true"
  }),
  args: (_, resume) => ["run", "go", ...(resume ? ["--continue"] : []), ...(resume === "fork" ? ["--fork"] : [])]
}

export const VENDORS = { claude: anthropic, codex: openai, gemini: google, copilot, opencode }
