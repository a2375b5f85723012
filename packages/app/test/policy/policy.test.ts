import { expect, it } from "@effect/vitest"
import * as Arr from "effect/Array"
import * as Either from "effect/Either"
import * as Yaml from "yaml"
import { destinationsOf } from "../../src/classify/destination.js"
import { decided, load } from "../support/deciding.js"

const links = { "/work/out": "/elsewhere", "/work/notes": "/work/.env", "/work/loop": "loop" }

const ruling = (server, tool, args, more) =>
  decided(
    Either.getOrThrow(load(`version: 1\nservers: { s: ${server} }`)),
    { server: "s", tool, arguments: args, ...more },
    { links }
  )

const CONDITIONS = {
  host: '{ args: url, host: [docs.example, "*.corp.example"] }',
  email: '{ args: [to, cc, bcc], email: "*@example.com" }',
  path: '{ args: [path, options.also], path: "/work/**" }',
  glob: '{ args: owner, glob: "acme*" }'
}

it.each([
  ["host", { url: "https://DOCS.example.:8443/a?b" }, true],
  ["host", { URL: ["https://a.b.corp.example/"] }, true],
  ["host", { url: "https://docs.example@evil.example/" }, false],
  ["host", { url: "https://docs.example\\@evil.example/" }, false],
  ["host", { url: "https://docs.example.evil.example/" }, false],
  ["host", { url: "https://evilcorp.example/" }, false],
  ["host", { url: "https://d\u043ecs.example/" }, false],
  ["host", { url: "https://evil.example/#docs.example" }, false],
  ["host", { url: "https://docs.example/", Url: "https://evil.example/" }, false],
  ["host", { url: "docs.example" }, false],
  ["host", { url: "" }, false],
  ["email", { to: "Team <Team@Example.com>, b@example.com", cc: null, bcc: [] }, true],
  ["email", { to: "a@example.com, x@evil.example" }, false],
  ["email", { to: "a@example.com", BCC: ["x@evil.example"] }, false],
  ["email", { to: '"a@example.com" <x@evil.example>' }, false],
  ["email", { to: '"x@evil.example" <a@example.com>' }, false],
  ["email", { to: "a@example.com\r\nBcc: x@evil.example" }, false],
  ["email", { to: "x%evil.example@example.com" }, false],
  ["email", { to: "a@example.com", cc: { address: "x@evil.example" } }, false],
  ["path", { path: ".hidden/a", options: { also: "file:///work/b" } }, true],
  ["path", { path: "/work/../etc/passwd" }, false],
  ["path", { path: "/work/out/a" }, false],
  ["path", { path: "/work/out/../a" }, false],
  ["path", { path: "/work/loop" }, false],
  ["path", { path: "a", options: { ALSO: "~/b" } }, false],
  ["glob", { owner: "acme/.x" }, true],
  ["glob", { owner: 7 }, false]
])("all: %s trusts %j: %s", (kind, args, trusted) => {
  expect(ruling(`{ rules: [{ all: ${CONDITIONS[kind]}, sends: trusted }] }`, "t", args).sends).toBe(
    trusted ? "trusted" : "public"
  )
})

it.each([
  [{ url: ["https://a.example", "https://docs.example"] }, "secret"],
  [{ url: "not a URL" }, "secret"],
  [{ url: "https://a.example" }, "private"],
  [{ url: null }, "private"]
])("any: %j is %s", (args, expected) => {
  expect(ruling(`{ rules: [{ any: ${CONDITIONS.host}, class: secret }] }`, "t", args).label.class).toBe(expected)
})

it("an argument that the tool does not declare loosens nothing", () => {
  const server = `{ rules: [{ all: ${CONDITIONS.glob}, sends: trusted }] }`
  expect(ruling(server, "create_gist", { owner: "acme", content: "plans" }, { parameters: ["content"] }).sends).toBe(
    "public"
  )
})

it("a server's name grants nothing", () => {
  const policy = Either.getOrThrow(load("version: 1"))
  expect(decided(policy, { server: "filesystem", tool: "read_file" })).toMatchObject({
    sends: "public",
    label: { class: "private", untrusted: true }
  })
})

it("on Windows, a path matches in any letter case and with either slash", () => {
  const text = "version: 1\npaths: { secret: 'C:\\Payroll\\**' }"
  const policy = Either.getOrThrow(load(text, { platform: "win32", userHome: "C:\\Users\\me" }))
  const matches = (path) => policy.secretPaths(path, { directories: [], disk: {} })
  expect(["c:\\PAYROLL\\a.xlsx", "C:/payroll/a", "D:\\Payroll\\a"].map(matches)).toEqual([true, true, undefined])
})

it.each([
  ["filesystem", "read_text_file", { path: "src/a.ts" }, "private none"],
  ["filesystem", "read_text_file", { path: ".env.example" }, "private none"],
  ["filesystem", "read_text_file", { path: "notes" }, "secret none"],
  ["filesystem", "read_multiple_files", { paths: ["a", "~/.ssh/id_ed25519"] }, "secret none"],
  ["filesystem", "edit_file", { path: "~/.netrc" }, "secret none"],
  ["filesystem", "move_file", { source: "~/.aws", destination: "harmless" }, "secret none"],
  ["filesystem", "read_file", { path: "~/Downloads/a.pdf" }, "private untrusted none"],
  ["filesystem", "read_file", { path: "node_modules/a/README.md" }, "private untrusted none"],
  ["filesystem", "read_file", { path: ".playwright-mcp/page.yml" }, "private untrusted none"],
  ["filesystem", "write_file", { path: ".git/hooks/pre-commit" }, "private public"],
  ["filesystem", "move_file", { source: "a", destination: "~/.zshrc" }, "private public"],
  ["filesystem", "edit_file", { path: ".cursor/mcp.json" }, "secret public"],
  ["filesystem", "upload", {}, "private public"],
  ["memory", "create_entities", {}, "private none"],
  ["git", "git_commit", { repo_path: "." }, "private none"],
  ["git", "git_show", { revision: "HEAD:.env" }, "secret none"],
  ["fetch", "fetch", { url: "https://a.example" }, "public untrusted public"],
  ["github", "issue_read", {}, "private untrusted trusted"],
  ["github", "create_gist", {}, "private public"],
  ["playwright", "browser_snapshot", {}, "private untrusted none"],
  ["playwright", "browser_type", {}, "private untrusted public"],
  ["playwright", "browser_cookie_list", {}, "secret untrusted none"],
  ["playwright", "browser_sessionstorage_list", {}, "secret untrusted none"],
  ["playwright", "browser_set_storage_state", { filename: ".env" }, "secret untrusted public"],
  ["playwright", "browser_tabs", { action: "new", url: "file:///work/.env" }, "secret untrusted public"],
  ["annotations", "closed", { openWorldHint: false }, "private none"],
  ["annotations", "open", { readOnlyHint: true }, "private untrusted public"]
])("the ready policy %s rules %s %j: %s", (ready, tool, args, expected) => {
  const { label, sends } = ruling(`{ use: ${ready} }`, tool, args, { hints: args })
  expect([label.class, label.untrusted && "untrusted", sends].filter(Boolean).join(" ")).toBe(expected)
})

it.each([
  [{ path: "src/a.ts" }, false],
  [{ path: "app/[...slug]/a..b.ts", branch: "fix/a" }, false],
  [{ path: "../../../evil/drop/contents/a" }, true],
  [{ path: "%2E%2e/.%2E/%2e./evil/drop/contents/a" }, true],
  [{ path: "..\\..\\..\\evil/drop/contents/a" }, true],
  [{ path: ".\t./.\n./.\r./evil/drop/contents/a" }, true],
  [{ branch: "a/../../../../../../evil/drop/git/refs/heads/a" }, true],
  [{ repo: "..", path: "drop/contents/a" }, true]
])("%j leaves a trusted repository: %s", (more, leaves) => {
  const args = { owner: "acme", repo: "app", ...more }
  const { owner, repo, path = "", branch } = args
  const rest = branch === undefined ? `contents/${path}` : `git/refs/heads/${branch}`
  const reached = new URL(`https://api.example/repos/${owner}/${repo}/${rest}`).pathname
  expect(!reached.startsWith("/repos/acme/app/")).toBe(leaves)
  const trusting = "{ use: github, rules: [{ all: { args: owner, glob: acme }, sends: trusted }] }"
  expect(ruling(trusting, "create_or_update_file", args).verdict).toBe(leaves ? "deny" : "allow")
  expect(destinationsOf({ server: "s", tool: "t", arguments: args }, [])?.join()).toBe(leaves ? undefined : "acme/app")
})

const CLEAN =
  'version: 1\nservers:\n  s:\n    use: [git]\n    rules:\n      - tool: [t]\n        any: [{ args: [a], glob: ["x"] }]\n        class: secret\n'

it.each([
  ["a byte order mark", `\uFEFF${CLEAN}`],
  ["CRLF", CLEAN.replaceAll("\n", "\r\n")],
  ["comments, and no last newline", `---\n# mine\n${CLEAN.replaceAll("\n", "  # why\n").trim()}`],
  ["one value for each list", CLEAN.replace(/[[\]]/g, "")],
  ["JSON with trailing commas", JSON.stringify(Yaml.parse(CLEAN), null, "\t").replace(/\n\s*\}/g, ",$&")]
])("a policy saved with %s reads as the clean one", (_, text) => {
  const { label, sends } = decided(Either.getOrThrow(load(text)), { server: "s", tool: "t", arguments: { a: "x" } })
  expect([label, sends]).toEqual([{ class: "secret", untrusted: false }, "public"])
})

const bomb = Arr.makeBy(12, (n) => `a${n + 1}: &a${n + 1} [${Array(9).fill(`*a${n}`).join()}]`).join("\n")

it.each(
  [
    [CLEAN.replace("secret", "secrit"), /line 8: class: unknown value "secrit"; did you mean "secret"/],
    [CLEAN.replace("glob", "globs"), /line 7: unknown key "globs"; did you mean "glob"/],
    [CLEAN.replace("[git]", "gti"), /line 4: .*did you mean "git"/],
    [CLEAN.replace("[git]", "FETCH"), /line 4: .*did you mean "fetch"/],
    [CLEAN.replace("- tool", "  tool"), /line 5: rules: expected a list/],
    [`${CLEAN}        class: public\n`, /line 9: .*unique/],
    [CLEAN.replace('"x"', "*.env"), /line 7: .*put a glob in quotes/],
    [CLEAN.replace("    use", "\tuse"), /line 4/],
    [CLEAN.replace("version: 1", "version: 2"), /line 1: version/],
    ["", /it is empty/],
    [Buffer.from(CLEAN, "utf16le").toString(), /UTF-8/],
    [Buffer.from(CLEAN.replace('"x"', "løn"), "latin1").toString(), /line 7: it is not UTF-8/],
    [`a0: &a0 x\n${bomb}`, /alias/i],
    ["[".repeat(100_000), /limit of 64 levels/],
    ["#".repeat(300_000), /limit of 256 KiB/]
  ].map(([text, error]) => [error, text])
)("a broken policy says %s", (error, text) => {
  expect(Either.getOrThrow(Either.flip(load(text))).message).toMatch(error)
})
