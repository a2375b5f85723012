import { expect, it } from "@effect/vitest"
import { withoutCredentials } from "../../src/classify/withoutCredentials.js"

it.each([
  ['curl -H "Authorization: Bearer hunter2" https://a.example', 'curl -H "Authorization: Bearer …" https://a.example'],
  ["curl -H 'X-Api-Key: hunter2' a.example", "curl -H 'X-Api-Key: …' a.example"],
  ["curl -H 'Cookie: a=hunter2; b=hunter2'", "curl -H 'Cookie: …'"],
  ["curl -s -u me:hunter2 a.example", "curl -s -u me:… a.example"],
  ["git clone https://me:hunter2@a.example/r", "git clone https://me:…@a.example/r"],
  [`git clone https://${"0123456789abcdef".repeat(2)}@a.example/r`, "git clone https://…@a.example/r"],
  ["curl 'a.example/?q=1&access_token=hunter2&r=2'", "curl 'a.example/?q=1&access_token=…&r=2'"],
  ["curl a.example/?key=hunter2", "curl a.example/?key=…"],
  ["cd a\nPASSWORD=hunter2 run", "cd a\nPASSWORD=… run"],
  ['run --password "my hunter2" --api-key=hunter2 --token hunter2 a', 'run --password "…" --api-key=… --token … a'],
  ["db:\n  POSTGRES_PASSWORD: x\n  PORT: 1", "db:\n  POSTGRES_PASSWORD: …\n  PORT: 1"],
  ["[default]\naws_secret_access_key = x\nregion = a", "[default]\naws_secret_access_key = …\nregion = a"],
  ["<id>a</id><password>x</password>", "<id>a</id><password>…</password>"],
  ["DB_PW=sunshine ADMIN_PASSCODE=483920 run", "DB_PW=… ADMIN_PASSCODE=… run"],
  [`PASSWORD="it's hunter2" run`, 'PASSWORD="…" run'],
  ['grep "token="hunter2 src; echo "done"', 'grep "token="… src; echo "done"'],
  ['TOKEN="hunter2; rm -rf build', 'TOKEN="…; rm -rf build'],
  ["run --dsn me:hunter2@tcp(db.example:3306)/a", "run --dsn me:…@tcp(db.example:3306)/a"],
  ["mysql -u me -phunter2 shop", "mysql -u me -p… shop"],
  ['{"apiKey": "hunter2", "n": 1}', '{"apiKey": "…", "n": 1}'],
  ['{"Authorization":"Basic hunter2"}', '{"Authorization":"Basic …"}'],
  ['["--token","hunter2"]', '["--token","…"]'],
  [`echo\nghp_${"hunter2".repeat(5)} a`, "echo\n… a"],
  ["a eyJhunter2aaa.eyJhunter2.hunter2 b", "a … b"],
  ["-----BEGIN RSA PRIVATE KEY-----\nhunter2\n-----END", "-----BEGIN RSA PRIVATE KEY-----…-----END"]
])("%s is hidden, as it is and inside JSON", (command, hidden) => {
  expect(withoutCredentials(command)).toBe(hidden)
  expect(JSON.parse(withoutCredentials(JSON.stringify({ command })))).toEqual({ command: hidden })
})

it.each([
  'curl -H "Authorization: Bearer $TOKEN" https://a.example:8443/a@b',
  "docker login --password-stdin registry.example",
  "git clone ssh://git@a.example/r && mkdir -p a && sort --key=2",
  "const token = next(); if (token==1) max_tokens=5",
  "TOKEN_FILE=a.txt run --token --verbose",
  'grep "token=" src; rm -rf build',
  "grep 'password=' src; rm -rf 'build'",
  `API_KEY=highwater-stand-in-${"cfgh".repeat(30)} run`,
  `git clone https://me:highwater-stand-in-${"cfgh".repeat(30)}@a.example/r`,
  "MAX_TOKENS: 4096",
  "docker pull node:20@sha256:12345",
  "echo TOKEN=",
  "Enter your password:",
  "run --token "
])("%s holds no credential", (command) => {
  for (const text of [command, JSON.stringify({ command, more: "a" })]) expect(withoutCredentials(text)).toBe(text)
})

it("a megabyte that is made to be slow is read to its end", () => {
  for (const piece of ["a", "://:", "eyJ-", "\\", "curl ", "--a ", "a=", "token=$A", "\\n", "Cookie:"])
    expect(withoutCredentials(`${piece.repeat(2 ** 20 / piece.length)}\n\nTOKEN=hunter2`)).toMatch(/TOKEN=…$/)
})
