import { expect, it } from "@effect/vitest"
import * as Either from "effect/Either"
import { decided, load } from "../support/deciding.js"

const lending = (hosts, more) => load(`version: 1\nsecrets:\n  lend: { ACME: ${hosts} }\n`, more)

it("a lent secret has its hosts, and counts as a secret whatever its name", () => {
  const policy = Either.getOrThrow(lending('[API.acme.example., "acme.example:8443", "www.acme.example:443"]'))
  expect(policy.lent.get("ACME")).toEqual(["api.acme.example", "acme.example:8443", "www.acme.example"])
  expect(policy.secretNames("ACME")).toBe(true)
})

it.each(["https://acme.example", "*.acme.example", "acme.example/v1", "localhost:3000"])(
  "nothing is lent to %s",
  (host) =>
    expect(Either.getOrThrow(Either.flip(lending(JSON.stringify(host))))).toMatchObject({
      line: 3,
      detail: expect.stringContaining(`and not to "${host}"`)
    })
)

it.each(["secrets", "trust"])("a member lends nothing under a base that locks %s", (key) => {
  const base = Either.getOrThrow(load(`version: 1\nlocked: ${key}\nsecrets: { lend: { ACME: team.example } }`))
  expect(Either.getOrThrow(lending("own.example", { base })).lent.get("ACME")).toEqual(["team.example"])
})

it.each([
  ["its own host", ["api.acme.example"], "private"],
  ["another host too", ["api.acme.example", "other.example"], "secret"]
])("a confined line that gives a key's variable to %s is judged by that", (_, hosts, taint) => {
  const actions = [
    { kind: "credential", what: "$ACME", variable: "ACME" },
    ...hosts.map((host) => ({ kind: "send", to: { host } }))
  ]
  const [policy, call] = [Either.getOrThrow(lending("api.acme.example")), { server: "builtin", tool: "Bash", actions }]
  expect(decided(policy, { ...call, sandbox: { by: "highwater" } }).state.taint).toBe(taint)
  expect(decided(policy, call).state.taint, "where nothing confines it").toBe("secret")
})
