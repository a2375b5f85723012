import { describe, expect, it } from "@effect/vitest"
import { isCredential } from "../../../src/classify/files.js"
import { holdsToken, maskVariables, secretsInVariables, telltales } from "../../../src/classify/secrets/index.js"
import {
  abridged,
  GITHUB_TOKEN,
  KEY,
  KEY_LINES,
  masked,
  PRIVATE_KEY,
  RANDOM_WORD,
  restored,
  RULE,
  secretsOf
} from "../../support/masking.js"

it.each([
  "TZ=Europe/Berlin",
  "UPLOAD_DIR=./var/uploads",
  'APP_NAME="My App"',
  "MAX_TOKENS=4096",
  "MODEL=gpt-4.1-mini",
  "URL=http://localhost:${PORT}/api",
  "WEIGHTS=Qwen3-235B-A22B-Instruct-2507-Q4_K_M.gguf",
  "CIPHERS=ECDHE-ECDSA-AES128-GCM-SHA256:TLS_CHACHA20_POLY1305_SHA256",
  "STARTS=2027-01-02T03:04:05.678Z",
  "PORT: 3000",
  "maximumUploadSizeInMegabytes=20",
  "HANDLER=com.example.billing.MonthlyInvoiceReminderHandler",
  "EMPTY_TOKEN=",
  "USE_AUTH_TOKEN=true",
  "ACCESS_TOKEN_EXPIRES_IN=15m",
  "PASSWORD_MIN_LENGTH=12",
  "TOKEN_PRICE=0.002",
  "LED_PIN=13",
  "CACHE_KEY=v2",
  "TOKEN_URL=https://login.example/oauth/token",
  "GOOGLE_APPLICATION_CREDENTIALS=./account.json",
  "API_KEY=${OTHER}",
  "API_KEY=$(op read op://vault/item)",
  "URL=postgres://${DB_USER:-me}:${DB_PASSWORD}@db.example/app",
  "DATABASE_URL=postgres://me:hunter2@localhost:5432/app",
  "DATABASE_URL=postgres://me:hunter2@/app?host=/run/postgresql",
  "CONNECTION=Server=localhost;Password=hunter2",
  "DB_HOST=127.0.0.1\nDB_PASSWORD=hunter2",
  `VITE_API_KEY=${RANDOM_WORD}`,
  `STRIPE_PUBLISHABLE_KEY=pk_live_${RANDOM_WORD}`,
  `GOOGLE_CLIENT_ID=${RANDOM_WORD}`,
  `# See https://git.example/a/b/commit/${RANDOM_WORD}`,
  "# Password: ask the team for it\n\nDEBUG=true # a note\r\n",
  "\xEF\xBB\xBFPORT=1"
])("%j has nothing to replace", (text) => expect(secretsOf(text)).toEqual([]))

const expectMasked = (path, text, expected, rule = RULE) => {
  expect(abridged(masked(text, path, rule))).toBe(expected)
  expect(restored(masked(text, path, rule), path, rule).content).toBe(text)
}

it.each([
  ["DB_PW=sunshine", "DB_PW=§"],
  ["ADMIN_PASSCODE=483920", "ADMIN_PASSCODE=§"],
  ["DB_PASSWORD_2=123456", "DB_PASSWORD_2=§"],
  ["dbPassword: sunshine", "dbPassword: §"],
  ["PASSWORD=$ecret", "PASSWORD=§"],
  ["PASSWORD='$ECRET'", "PASSWORD='§'"],
  ["\xEF\xBB\xBFTOKEN=caf\xE9\r\nPORT=1", "\xEF\xBB\xBFTOKEN=§\r\nPORT=1"],
  ['export TOKEN = "a b#c" # a note', 'export TOKEN = "§" # a note'],
  ["TOKEN=a#b c # a note", "TOKEN=§ # a note"],
  ['TOKEN="a"b', "TOKEN=§"],
  ['TOKEN="a\\" b\nc"\nPORT=1', 'TOKEN="§"\nPORT=1'],
  ['TITLE="open\nDB_PW=sunshine\nNAME="x"', 'TITLE="open\nDB_PW=§\nNAME="x"'],
  [`ANY=${GITHUB_TOKEN}`, "ANY=§"],
  [`ANY=${RANDOM_WORD}`, "ANY=§"],
  ["ANY=k3$9x!Qz@7mP#2vL&8nB", "ANY=§"],
  [`VITE_ANY=${GITHUB_TOKEN}`, "VITE_ANY=§"],
  [`ANY="${PRIVATE_KEY}"\nPORT=1`, 'ANY="§"\nPORT=1'],
  [`ANY=${PRIVATE_KEY}\nPORT=1`, "ANY=§\nPORT=1"],
  [`ANY='{"user": "me", "password": "sunshine"}'`, "ANY='§'"],
  ["URL=postgres://me:p@ss/word@db.example:5432/app?ssl=1", "URL=postgres://me:§@db.example:5432/app?ssl=1"],
  ["URL=postgres://me:it's@db.example/app", "URL=§"],
  ["URL=redis://:sunshine@localhost.example", "URL=redis://:§@localhost.example"],
  ["URL=https://a.example/?q=1&api_key=sunshine&r=2", "URL=https://a.example/?q=1&api_key=§&r=2"],
  [`URL=https://hooks.example/T0/${RANDOM_WORD}`, "URL=https://hooks.example/T0/§"],
  ["DSN=me:sunshine@tcp(db.example:3306)/app", "DSN=me:§@tcp(db.example:3306)/app"],
  ["CONNECTION=Server=db.example;Pwd=sun&shine;Pooling=true", "CONNECTION=Server=db.example;Pwd=§;Pooling=true"],
  ["DB_HOST=db.example\nDB_PASSWORD=sunshine", "DB_HOST=db.example\nDB_PASSWORD=§"],
  ["DB_HOST=localhost\n# DB_PASSWORD=sunshine", "DB_HOST=localhost\n# DB_PASSWORD=§"],
  ["PASSWORD=${FROM_CI:-sunshine}", "PASSWORD=${FROM_CI:-§}"],
  ["A=sunshine\nB=${A}\nPASSWORD=${B}", "A=§\nB=${A}\nPASSWORD=${B}"],
  ["# API_KEY: sunshine", "# API_KEY: §"],
  ["# OLD_TOKEN=sunshine\r\nPORT=1 # the password is hunter2\r\n", "# OLD_TOKEN=§\r\nPORT=1 # the password is §\r\n"],
  ["TOKEN=new # was hunter2", "TOKEN=§ # was §"],
  [`PORT=1\n${GITHUB_TOKEN}\n${PRIVATE_KEY}\n`, "PORT=1\n§\n§\n"]
])("%j is masked and restored", (text, expected) => expectMasked("/p/.env", text, expected))

it.each([
  [
    ".envrc",
    'use flake\nif has op; then\n  export A=1 API_KEY=\'a b\'; export TOKEN="$(op read "a b")"\nfi\nlogin --password sunshine\n',
    'use flake\nif has op; then\n  export A=1 API_KEY=\'§\'; export TOKEN="$(op read "a b")"\nfi\nlogin --password §\n'
  ],
  [
    ".npmrc",
    "registry=https://a.example/\nalways-auth=true\n//npm.public.example/:_authToken=sunshine\n//b.example/:_authToken=${T}\n",
    "registry=https://a.example/\nalways-auth=true\n//npm.public.example/:_authToken=§\n//b.example/:_authToken=${T}\n"
  ],
  [
    "gradle.properties",
    "org.gradle.jvmargs=-Xmx2g\nsigning.password sun\\\n  shine\nrepoUser=me\n",
    "org.gradle.jvmargs=-Xmx2g\nsigning.password §\nrepoUser=me\n"
  ],
  [
    "settings.xml",
    "<server><id>a</id><password>\n sun&amp;shine\n</password><passphrase><![CDATA[a<b]]></passphrase></server>",
    "<server><id>a</id><password>\n §\n</password><passphrase>§</passphrase></server>"
  ],
  [
    ".netrc",
    'machine a.example login me password sunshine\ndefault\n  password "a b"\n',
    'machine a.example login me password §\ndefault\n  password "§"\n'
  ]
])("%s keeps all that is no secret", (name, text, expected) => expectMasked(`/p/${name}`, text, expected))

it("the policy adds names and takes them out", () => {
  const names = (name) => ({ LICENCE_CODE: true, BUILD_ID: false })[name]
  const text = `LICENCE_CODE=blue\nBUILD_ID=${RANDOM_WORD}`
  expectMasked("/p/.env", text, "LICENCE_CODE=blue\nBUILD_ID=§")
  expectMasked("/p/.env", text, `LICENCE_CODE=§\nBUILD_ID=${RANDOM_WORD}`, { names })
})

describe("the value that an example file gives", () => {
  const withExample = (example) => ({ ...RULE, examples: [example] })

  it("stays under that name alone", () =>
    expectMasked("/p/.env", "SECRET=x\nTOKEN=x", "SECRET=x\nTOKEN=§", withExample("SECRET='x'")))

  it("is replaced if it has a token's form", () =>
    expectMasked("/p/.env", `A=${GITHUB_TOKEN}`, "A=§", withExample(`A=${GITHUB_TOKEN}`)))

  it("cannot be a list of guesses", () =>
    expectMasked("/p/.env", "PIN=1235", "PIN=§", withExample("PIN=1234\nPIN=1235\nPIN=1236")))
})

describe("a variable", () => {
  it.each([
    ["PWD", "/p"],
    ["OLDPWD", "/"],
    ["SSH_AUTH_SOCK", "/s"],
    ["GIT_CONFIG_KEY_0", "a.b"],
    ["HIGHWATER_SECRETS", "1"],
    ["MAX_THINKING_TOKENS", "8000"],
    ["NO_TOKEN", ""],
    ["PATH", `/nix/store/${RANDOM_WORD}-node/bin:/bin`],
    ["TERM_SESSION_ID", RANDOM_WORD],
    ["DBUS_SESSION_BUS_ADDRESS", `unix:path=/run/bus,guid=${RANDOM_WORD}`],
    ["DATABASE_URL", "postgres://a:b@localhost/c"]
  ])("%s=%s stays", (name, value) => expect(maskVariables({ [name]: value }, RULE, KEY)).toEqual({}))

  it.each([
    ["GH_TOKEN", "x", "§"],
    ["MYSQL_PWD", "x", "§"],
    ["ANY", GITHUB_TOKEN, "§"],
    ["ANY", RANDOM_WORD, "§"],
    ["INDEX", "https://a:b@pypi.example/", "https://a:§@pypi.example/"]
  ])("%s=%s is masked, and restored in a .env file", (name, value, expected) => {
    const standIn = maskVariables({ [name]: value }, RULE, KEY)[name]
    expect(abridged(standIn)).toBe(expected)
    expect(restored(`${name}=${standIn}`).content).toBe(`${name}=${value}`)
    expect(secretsInVariables({ [name]: standIn }, RULE)).toEqual([])
  })
})

describe("a result is searched for", () => {
  it("a secret's value as a program gets it", () =>
    expect(telltales(secretsOf('A_TOKEN="blue\\"heron42"\nURL=https://me:red7-finch@a.example'))).toEqual([
      'blue"heron42',
      "red7-finch"
    ]))

  it("the credentials and a key's own lines in a whole file", () => {
    const file = JSON.stringify({
      region: "eu-west-1",
      key: "state/of-app",
      password: "red7-finch",
      private_key: PRIVATE_KEY
    })
    const texts = telltales(secretsOf(file, "credentials.json"))
    expect(texts).toEqual(expect.arrayContaining(["red7-finch", KEY_LINES[1]]))
    expect(texts).not.toContain("state/of-app")
  })

  it.each([
    "x7!",
    "483920",
    "sunshine",
    "password123",
    "change-me-please",
    "your-stripe-key",
    "<insert here>",
    "xxxxxxxxxxxx"
  ])("nothing as common as %s", (value) => expect(telltales(secretsOf(`PASSWORD=${value}`))).toEqual([]))

  it("nothing that the stand-in file shows anyway", () =>
    expect(telltales(secretsOf("DB_NAME=shop_2024x\nDB_PASSWORD=shop_2024x"))).toEqual([]))
})

it("an issuer's token makes a tracked file a secret, and a test's own key does not", () => {
  expect(holdsToken(Buffer.from(`A=${GITHUB_TOKEN}`))).toBe(true)
  expect(holdsToken(Buffer.from(`PASSWORD=${RANDOM_WORD}\n${PRIVATE_KEY}`))).toBe(false)
  expect(holdsToken(Buffer.from("A=sk-ant-your-key-goes-right-here"))).toBe(false)
})

it.each([
  "/p/terraform.tfstate.backup",
  "/p/terraform.tfstate.1700000000.backup",
  "/p/prod.auto.tfvars.json",
  "/p/kubeconfig",
  "/h/.local/share/opencode/auth.json",
  "/h/.local/share/opencode/mcp-auth.json",
  "/h/.copilot/config.json",
  "/h/.config/github-copilot/apps.json",
  "/h/.config/sops/age/keys.txt",
  "/h/Library/Application Support/sops/age/keys.txt"
])("%s is a credential file", (path) => expect(isCredential(path)).toBe(true))
