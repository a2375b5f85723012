/** Well-known keys, each with the host that it belongs to. */

/** "packages" is reading from a registry. */
export type LentFor = "anything" | "reading" | "packages"

interface Row {
  readonly names: RegExp
  readonly hosts: string
  readonly use?: LentFor
  /** The header in which the host takes it, besides Authorization. */
  readonly header?: string
}

const TABLE: ReadonlyArray<Row> = [
  { names: /^OPENAI_API_KEY$/, hosts: "api.openai.com", header: "sec-websocket-protocol" },
  { names: /^ANTHROPIC_(API_KEY|AUTH_TOKEN)$/, hosts: "api.anthropic.com", header: "x-api-key" },
  {
    names: /^(GEMINI|GOOGLE|GOOGLE_GENERATIVE_AI)_API_KEY$/,
    hosts: "generativelanguage.googleapis.com",
    header: "x-goog-api-key"
  },
  { names: /^MISTRAL_API_KEY$/, hosts: "api.mistral.ai" },
  { names: /^GROQ_API_KEY$/, hosts: "api.groq.com" },
  { names: /^OPENROUTER_API_KEY$/, hosts: "openrouter.ai" },
  { names: /^DEEPSEEK_API_KEY$/, hosts: "api.deepseek.com" },
  { names: /^XAI_API_KEY$/, hosts: "api.x.ai" },
  { names: /^TOGETHER_API_KEY$/, hosts: "api.together.xyz api.together.ai" },
  { names: /^CO(HERE)?_API_KEY$/, hosts: "api.cohere.com api.cohere.ai" },
  { names: /^STRIPE_(SECRET|API)_KEY$/, hosts: "api.stripe.com" },
  // With these two, a script could publish for anyone to read.
  { names: /^(HF|HUGGING_FACE_HUB)_TOKEN$/, hosts: "huggingface.co", use: "reading" },
  { names: /^(GH|GITHUB)_TOKEN$/, hosts: "api.github.com github.com raw.githubusercontent.com", use: "reading" },
  { names: /^(GH|GITHUB|NODE_AUTH)_TOKEN$/, hosts: "npm.pkg.github.com maven.pkg.github.com", use: "packages" },
  {
    names: /^(NPM|NPM_CONFIG|NODE_AUTH|YARN_NPM_AUTH)_TOKEN$/,
    hosts: "registry.npmjs.org registry.yarnpkg.com",
    use: "packages"
  },
  {
    names: /^(TWINE_PASSWORD|UV_PUBLISH_TOKEN|POETRY_PYPI_TOKEN_PYPI|pypi)$/,
    hosts: "upload.pypi.org",
    use: "packages"
  },
  { names: /^testpypi$/, hosts: "test.pypi.org", use: "packages" },
  { names: /^(CARGO_REGISTRY_TOKEN|registry)$/, hosts: "crates.io", use: "packages" },
  { names: /^(GEM_HOST_API_KEY|rubygems_api_key)$/, hosts: "rubygems.org", use: "packages" }
]

export interface Home {
  readonly host: string
  readonly use: LentFor
  readonly headers: ReadonlyArray<string>
}

/** A name in small letters is that of a section in a package manager's file of logins. */
export const homesOf = (name: string): Array<Home> =>
  TABLE.filter(({ names }) => names.test(name)).flatMap(({ hosts, use = "anything", header = [] }) =>
    hosts.split(" ").map((host) => ({ host, use, headers: ["authorization", header].flat() }))
  )
