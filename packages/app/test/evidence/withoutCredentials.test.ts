import { expect, it } from "@effect/vitest"
import { withoutCredentials } from "../../src/classify/withoutCredentials.js"

it.each([
  ['curl -H "Authorization: Bearer hunter2" https://a.example', 'curl -H "Authorization: Bearer …" https://a.example'],
  ["curl -H 'X-Api-Key: hunter2' a.example", "curl -H 'X-Api-Key: …' a.example"],
  ["curl -H 'Cookie: a=hunter2; b=hunter2'", "curl -H 'Cookie: …'"],
  ["curl -s -u me:hunter2 a.example", "curl -s -u me:… a.example"],
  ["git clone https://me:hunter2@a.example/r", "git clone https://me:…@a.example/r"],
  [`git clone https://${"hunter2".repeat(3)}@a.example/r`, "git clone https://…@a.example/r"],
  ["curl 'a.example/?q=1&access_token=hunter2&r=2'", "curl 'a.example/?q=1&access_token=…&r=2'"],
  ["curl a.example/?key=hunter2", "curl a.example/?key=…"],
  ["cd a\nPASSWORD=hunter2 run", "cd a\nPASSWORD=… run"],
  ['run --password "my hunter2" --api-key=hunter2 --token hunter2 a', 'run --password "…" --api-key=… --token … a'],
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
