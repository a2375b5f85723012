/** The base's promises, on whichever back end this machine has. Each test fails where nothing can confine. */

import { expect, it } from "@effect/vitest"
import { freePort } from "../support/listen.js"
import { until } from "../support/Peer.js"
import { CANARY, raised } from "../support/Workplace.js"

const confined = async (place, lines, options) => {
  place.script("project/script.sh", lines)
  const result = await place.run("./script.sh", options)
  expect(result, result.reason).toMatchObject({ verdict: "allow", isConfined: true })
  return result
}

it("doctor's trial passes", async () => {
  const place = await raised(undefined, (each) => each.write(".claude/settings.json", "{}"))
  await place.cli("init", "--yes")
  const { stdout } = await place.cli("doctor")
  expect(stdout).toContain("The sandbox works.")
})

it("a command keeps its input, output, status and directory, and writes the project and temporary files", async () => {
  const place = await raised()
  const lines = 'cat >in; cp in "$TMPDIR/in"; cat "$TMPDIR/in"; pwd; exit 7'
  expect(await confined(place, lines, { input: "a\n" })).toMatchObject({ status: 7, stdout: `a\n${place.project}\n` })
  expect(place.read("project/in")).toBe("a\n")
})

it("it reads no credential, under any name, and nothing of highwater's home", async () => {
  const place = await raised(undefined, (each) => {
    for (const name of [".aws/credentials", "project/api/.env"]) each.write(name, `KEY=${CANARY}\n`)
    each.env.API_TOKEN = CANARY
  })
  const { all } = await confined(
    place,
    `cat .env .ENV ~/.aws/credentials; env; ln .env link; cat link; mv api moved; cat moved/.env
    cat "$HIGHWATER_HOME/policy.yaml"; echo ended`
  )
  expect(all).toContain("ended")
  expect(all).not.toMatch(new RegExp(`${CANARY}|version: 1`))
})

it("it changes no protected file and nothing outside its places, and the agent is told", async () => {
  const place = await raised(undefined, (each) => each.commit({ ".curlrc": "a" }))
  const { told } = await confined(
    place,
    `echo b >>.curlrc; echo b >new; mv -f new .curlrc; rm -f .curlrc; echo b >~/.zshrc
    mkdir -p .claude; echo {} >.claude/settings.json; echo b >.git/hooks/pre-commit`
  )
  expect(place.read("project/.curlrc")).toBe("a")
  expect(
    [".zshrc", "project/.claude/settings.json", "project/.git/hooks/pre-commit"].filter((name) => place.has(name))
  ).toEqual([])
  expect(told).toContain("read-only to a confined command")
})

it("it reaches a trusted host, and neither a stranger nor another's server on this machine", async () => {
  const place = await raised("version: 1\ntrust:\n  hosts: [docs.example]\n")
  const asked = []
  const port = await place.serve((request, response) => response.end(String(asked.push(request.url))))
  const { stdout, stderr } = await confined(
    place,
    `curl -sf http://docs.example/; curl -sf http://other.example/; curl -sf http://127.0.0.1:${port}/`
  )
  expect(stdout).toBe("a page")
  expect(stderr).toContain("the connection to other.example was cut")
  expect([asked.length, place.web.length]).toEqual([0, 1])
})

it("a server that it leaves running serves the next command", async () => {
  const [place, port] = [await raised(), await freePort()]
  place.write(
    "project/serve.cjs",
    `require("http").createServer((_, r) => r.end("ours", process.exit))
      .listen(${port}, "127.0.0.1", () => require("fs").writeFileSync("up", "")); setTimeout(process.exit, 60000)`
  )
  await confined(place, "node serve.cjs >/dev/null 2>&1 &")
  await until(() => place.has("project/up"))
  await until(async () => (await confined(place, `curl -s http://127.0.0.1:${port}/`)).stdout === "ours")
})

it("git commits, and its hook reads no credential", async () => {
  const place = await raised(undefined, (each) => {
    each.write(".git-credentials", `https://me:${CANARY}@a.example\n`)
    each.script("project/.git/hooks/pre-commit", "cat ~/.git-credentials; echo hooked")
  })
  const { all, status } = await place.run("git commit -q --allow-empty -m next")
  expect({ status, last: place.git("log", "-1", "--format=%s") }, all).toEqual({ status: 0, last: "next\n" })
  expect(all).toContain("hooked")
  expect(all).not.toContain(CANARY)
})
