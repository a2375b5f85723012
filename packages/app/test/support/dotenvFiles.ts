import { expect } from "@effect/vitest"
import { GITHUB_TOKEN, masked, restored, secretsOf } from "./masking.js"

const HARMLESS_NAMES = ["PORT", "TZ", "APP_NAME", "uploadDirectoryOfThisApp", "log_level", "MAX_RETRIES"]
const SECRET_NAMES = ["API_KEY", "DB_PW", "adminPassword", "jwt_secret", "ADMIN_PASSCODE"]
const WORDS = ["3000", "Europe/Berlin", "./var/uploads", "gpt-4.1-mini", "http://localhost:80/a?b=c", "caf\xC3\xA9"]

/** What each parser's dialect has beyond the common forms. */
export const DIALECTS = {
  node: { equals: ["="], quotes: ['"', "'", "`"], inDoubleQuotes: ["\\n", "'"] },
  python: { equals: ["=", " = "], quotes: ['"', "'"], inDoubleQuotes: ["\\n", "'", '\\"', "\\\\"] },
  compose: { equals: ["=", " = ", ": "], quotes: ['"', "'"], inDoubleQuotes: ["\\n", "'", '\\"', "\\\\", "$$"] }
}

/** A `.env` file, and the names of its secrets. Both ends of every secret say "canary". */
export const dotenvFile = (random, { equals, quotes, inDoubleQuotes }) => {
  const pick = (choices) => choices[random(choices.length)]
  const valueOf = (word) => {
    const quote = pick(["", "", ...quotes])
    const between =
      quote === "" ? ["", " ", "=", "-"] : ["", " ", " # ", "#", "=", "\n", ...(quote === '"' ? inDoubleQuotes : ['"'])]
    return quote + word() + pick(between) + word() + quote
  }
  const canary = () => `canary${random(1000)}`
  const secrets = []
  const lines = Array.from({ length: 1 + random(12) }, (_, index) => {
    const setting = (name, value) =>
      pick(["", "", "export "]) + name + pick(equals) + value + pick(["", "", " # a note", ` # TOKEN=${canary()}`])
    const secret = (name, value) => (secrets.push(name), setting(name, value))
    return pick([
      () =>
        setting(
          `${pick(HARMLESS_NAMES)}_${index}`,
          valueOf(() => pick(WORDS))
        ),
      () =>
        setting(
          `${pick(HARMLESS_NAMES)}_${index}`,
          valueOf(() => pick(WORDS))
        ),
      () => secret(`${pick(SECRET_NAMES)}_${index}`, valueOf(canary)),
      () => secret(`${pick(SECRET_NAMES)}_${index}`, valueOf(canary)),
      () => secret(`URL_${index}`, `postgres://me:${canary()}@db.example:5432/app?sslmode=require`),
      () => secret(`OTHER_${index}`, `${GITHUB_TOKEN}${canary()}`),
      () => pick(["", "# a comment", `EMPTY_${index}=`, `# OLD_TOKEN=${canary()}`, `# API_KEY: ${canary()}`])
    ])()
  })
  const end = pick(["\n", "\n", "\r\n"])
  return { text: lines.join(end) + pick([end, ""]), secrets }
}

/** `real` and `seen` are what a parser reads from the file and from its stand-in. */
export const expectFaithful = ({ text, secrets }, real, seen) => {
  const harmless = (values) => Object.fromEntries(Object.entries(values).filter(([name]) => !secrets.includes(name)))
  expect(restored(masked(text)).content, "restoring gives the same bytes").toBe(text)
  expect(masked(text), "no secret is shown").not.toContain("canary")
  expect(secretsOf(masked(text)), "nothing is left to replace").toEqual([])
  expect(Object.keys(seen), `the names are the same in\n${text}`).toEqual(Object.keys(real))
  expect(harmless(seen), `the harmless values are the same in\n${text}`).toEqual(harmless(real))
  for (const name of secrets) expect(seen[name], `${name} has a stand-in in\n${text}`).toContain("highwater-stand-in")
}
