import * as Secrets from "../../src/classify/secrets/index.js"

export const KEY = Buffer.alloc(32, 1)
export const RULE = { names: () => undefined }

/** Made-up secrets, which say so. */
export const GITHUB_TOKEN = `ghp_${"FAKE".repeat(9)}`
export const RANDOM_WORD = "0123456789abcdef0123456789abcdef"
export const KEY_LINES = ["FAKE0first0line0".repeat(4), "FAKE0second0line".repeat(4)]
export const PRIVATE_KEY = `-----BEGIN PRIVATE KEY-----\n${KEY_LINES.join("\n")}\n-----END PRIVATE KEY-----`

/** Texts are Latin-1, so that a test can hold any byte. */
const bytes = (text) => Buffer.from(text, "latin1")

export const masked = (text, path = "/p/.env", rule = RULE) =>
  Secrets.mask(path, bytes(text), rule, KEY, (_, index) => `${index}`).toString("latin1")

export const restored = (text, path = "/p/.env", rule = RULE, key = KEY) => {
  const result = Secrets.restore(path, bytes(text), rule, key)
  return { ...result, content: result.content.toString("latin1") }
}

export const secretsOf = (text, path = "/p/.env", rule = RULE) => Secrets.secretsIn(path, bytes(text), rule)

/** With "§" for each stand-in. */
export const abridged = (text) => text.replace(/highwater-stand-in-(?:(?!highwater)\w)+/g, "§")
