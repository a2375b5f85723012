import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem"
import { expect, it } from "@effect/vitest"
import * as ConfigProvider from "effect/ConfigProvider"
import * as Effect from "effect/Effect"
import { onTestFinished, vi } from "vitest"
import { fromVariables } from "../src/s3Credentials.js"

const RELATIVE = "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"
const FULL = "AWS_CONTAINER_CREDENTIALS_FULL_URI"

/** `fetch` is swapped, so no request leaves the process. Gives the key's id or the error, and then each URL asked for. */
const read = async (variables, served = { AccessKeyId: "served", SecretAccessKey: "secret", Token: "token" }) => {
  const fetch = vi.spyOn(globalThis, "fetch").mockImplementation(async () => Response.json(served))
  onTestFinished(() => fetch.mockRestore())
  const outcome = await fromVariables.pipe(
    Effect.match({ onSuccess: ({ accessKeyId }) => accessKeyId, onFailure: ({ message }) => message }),
    Effect.withConfigProvider(ConfigProvider.fromMap(new Map(Object.entries(variables)))),
    Effect.provide(NodeFileSystem.layer),
    Effect.runPromise
  )
  return [outcome, ...fetch.mock.calls.map(([address]) => new URL(address).href)]
}

it.each([
  [{ [RELATIVE]: "/v2/id" }, ["served", "http://169.254.170.2/v2/id"]],
  [{ [RELATIVE]: "/v2/id", [FULL]: "http://localhost/keys" }, ["served", "http://169.254.170.2/v2/id"]],
  [{ [RELATIVE]: "", [FULL]: "http://localhost/keys" }, ["served", "http://localhost/keys"]],
  [{ [RELATIVE]: "/v2/id", AWS_ACCESS_KEY_ID: "own", AWS_SECRET_ACCESS_KEY: "secret" }, ["own"]]
])("keys come first, then the relative URI, then the full one: %j", async (variables, expected) => {
  expect(await read(variables)).toEqual(expected)
})

it.each(["@a.example/", ".a.example/", ":81/", "3/", "http://a.example/"])(
  "the relative URI %s is refused, and nothing is asked",
  async (path) => {
    expect(await read({ [RELATIVE]: path })).toEqual([`${RELATIVE} must be a path that starts with /`])
  }
)

it.each(["//a.example/", "/\\a.example/", "/@a.example/"])("the relative URI %s stays a path", async (path) => {
  const [, address] = await read({ [RELATIVE]: path })
  expect(new URL(address).host).toBe("169.254.170.2")
})

it("an answer without keys names the variable, and quotes nothing", async () => {
  const [said] = await read({ [RELATIVE]: "/v2/id" }, { SecretAccessKey: "secret" })
  expect(said).toBe(`${RELATIVE} gave no credentials`)
})
