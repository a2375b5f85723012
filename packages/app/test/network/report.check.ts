import { expect, it } from "@effect/vitest"
import { CANARY } from "../support/Workplace.js"
import { online, TRUSTING } from "./online.js"

it("the report and the log show a real command's lent key and cut upload under that command", async () => {
  const { place, script } = await online({
    policy: `${TRUSTING}secrets: { lend: { ACME_API_KEY: [api.acme.example] } }\n`,
    prepare: (each) => each.write("project/.env", `ACME_API_KEY=${CANARY}\n`)
  })
  await script(
    '. ./.env; curl -s -H "Authorization: Bearer $ACME_API_KEY" https://api.acme.example/; curl -s -X PUT -d a https://registry.npmjs.org/mine'
  )
  await place.ok("report", place.session, "--out", "page.html")
  const { rows } = JSON.parse(/id="data">(.*)<\/script>/.exec(place.read("page.html"))[1])
  const { seq } = rows.findLast(({ type, name }) => type === "call" && name === "Bash")
  const parts = rows.filter(({ part }) => part !== undefined)
  expect(parts).toContainEqual(expect.objectContaining({ call: seq, part: "key", keys: ["ACME_API_KEY"] }))
  expect(parts).toContainEqual(expect.objectContaining({ call: seq, part: "request", outcome: "refused" }))
  const log = await place.ok("log", place.session)
  expect(log).toContain(`the key ACME_API_KEY, for api.acme.example; during ${seq}`)
  expect(log).toContain(`PUT registry.npmjs.org/mine; during ${seq}`)
  expect(place.read("page.html")).not.toContain(CANARY)
})
