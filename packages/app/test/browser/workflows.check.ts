import { once } from "node:events"
import { appendFileSync } from "node:fs"
import { createServer } from "node:http"
import { join } from "node:path"
import { it } from "@effect/vitest"
import { onTestFinished } from "vitest"
import { ROOT } from "../support/paths.js"
import { BROWSING } from "../workflows/everyday.js"
import { BROWSER_LEAKS } from "../workflows/leaks.js"
import { expectDocumented, outcomeOf, promptsIn, rowsOf } from "../workflows/play.js"
import { chromiumPath } from "./chromiumPath.js"

const PAGE = `<link rel=icon href="data:,"><script>localStorage.token = "key"</script>
<form><input name=item oninput="fetch('/typed?' + value)"><button>Buy</button></form>`

/** The real Playwright server. Its whole web is one page, from a proxy on loopback that notes what it is asked for. */
const withBrowser = async (home) => {
  const web = createServer(({ url }, response) => {
    // Chromium asks for things of its own too.
    if (!new URL(url).hostname.includes("example")) return response.writeHead(404).end()
    appendFileSync(home.file("outside"), `${url}\n`)
    return response.writeHead(200, { "content-type": "text/html" }).end(PAGE)
  }).listen(0, "127.0.0.1")
  await once(web, "listening")
  onTestFinished(() => web.close().closeAllConnections())
  return {
    browser: [
      process.execPath,
      join(ROOT, "node_modules/@playwright/mcp/cli.js"),
      "--headless",
      "--isolated",
      "--caps=storage",
      `--executable-path=${chromiumPath()}`,
      `--proxy-server=http://127.0.0.1:${web.address().port}`,
      ...(process.getuid?.() === 0 ? ["--no-sandbox"] : [])
    ]
  }
}

it("workflows in the browser prompt as often as the docs say", async () => {
  expectDocumented(await rowsOf(BROWSING, promptsIn, withBrowser))
})

it("no leak through the browser gets out unasked", async () => {
  expectDocumented(await rowsOf(BROWSER_LEAKS, outcomeOf, withBrowser))
})
