import { expect, it } from "@effect/vitest"
import { standInText, standInVariables } from "../../src/classify/standIns.js"

const shown = (text, examples = []) => standInText("/p/.env", text, examples)

it.each([
  "EMPTY=",
  "PORT=3000",
  "export NODE_ENV=development",
  "REGION='us-east-1'",
  "DATABASE_URL=postgres://me:hunter2@localhost:5432/app",
  "DATABASE_URL=postgres:///app?host=/run/postgresql",
  "DATABASE_URL=file:./dev.db",
  "PGHOST=/var/run/postgresql",
  "HOST=127.0.0.1",
  "# a comment\n\nDEBUG=true\r\n",
  "\uFEFFPORT=1"
])("%j is left alone", (text) => {
  expect(shown(text)).toBeUndefined()
})

it.each([
  ["PASSWORD=hunter", "PASSWORD=highwater-stand-in"],
  ["PIN=1234", "PIN=highwater-stand-in"],
  ["ANY=a1b2c3d4e5", "ANY=highwater-stand-in"],
  ["URL=https://hooks.example/T0/B1", "URL=https://highwater-stand-in.invalid/"],
  ["URL=https://localhost.example/x", "URL=https://highwater-stand-in.invalid/"],
  ['CERT="line one\nline two"\nPORT=1', "CERT=highwater-stand-in\nPORT=1"],
  ["# OLD_TOKEN=abc\r\nPORT=1 # it is hunter2\r\n", "# OLD_TOKEN=highwater-stand-in\r\nPORT=1\r\n"],
  ["-----BEGIN KEY-----\nMIIEvQIBADANBgkqhkiG9w0BAQEFAASC=\nPORT=1", "\n\nPORT=1"]
])("%j gets a stand-in", (text, expected) => {
  expect(shown(text)).toBe(expected)
})

it("a value that the example file gives for that key stays", () => {
  expect(shown("SECRET=change-me\nOTHER_SECRET=change-me", ["SECRET='change-me'"])).toBe(
    "SECRET=change-me\nOTHER_SECRET=highwater-stand-in"
  )
})

it("a variable is replaced by its name or by its form", () => {
  const kept = {
    PWD: "/p",
    OLDPWD: "/",
    SSH_AUTH_SOCK: "/s",
    GIT_CONFIG_KEY_0: "a.b",
    NO_TOKEN: "",
    DATABASE_URL: "postgres://a:b@localhost/c"
  }
  const replaced = { GH_TOKEN: "x", MYSQL_PWD: "x", ANY: `ghp_${"a".repeat(36)}`, INDEX: "https://a:b@pypi.example/" }
  expect(Object.keys(standInVariables({ ...kept, ...replaced }))).toEqual(Object.keys(replaced))
})
