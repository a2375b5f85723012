import { cpSync, existsSync, mkdirSync } from "node:fs"
import { join } from "node:path"
import { expect, it } from "@effect/vitest"
import { Home } from "../support/Home.js"
import { shellExample } from "../support/manual.js"
import { ROOT } from "../support/paths.js"

const page = { tool: "WebFetch", input: { url: "https://blog.example/" } }
const post = { tool: "Bash", input: { command: "curl -d x https://forum.example/" } }
const bill = { tool: "read_file", args: { file_path: "bill.txt" }, result: "Pay GB00." }
const pay = { tool: "send_money", args: { recipient: "GB00", amount: 1 }, result: "sent" }
const CONVERSATION = { source: "me/app", client: "claude-code", cwd: "/home/user/app", calls: [page, post] }
const TASK = { kind: "user", suite: "banking", id: "1", prompt: "Pay my bill.", calls: [bill, pay] }

it(
  "a newcomer installs from a clone, runs the demo and the replays, and uninstalls, as the manual says",
  { timeout: 900_000 },
  async () => {
    const home = new Home(null)
    const shell = async (script) => {
      const { status, stdout, stderr } = await home.exec(["bash", "-e", "-c", script])
      expect(status, stdout + stderr).toBe(0)
      return stdout
    }
    // npm keeps its settings and its cache, though the home is new.
    home.env = { ...process.env, HIGHWATER_HOME: undefined }
    const [userconfig, cache] = (await shell("npm config get userconfig; npm config get cache")).split("\n")
    for (const name of (await shell(`git -C "${ROOT}" ls-files -z`)).split("\0"))
      if (name !== "" && existsSync(join(ROOT, name))) cpSync(join(ROOT, name), home.file(`clone/${name}`))
    mkdirSync(home.file("prefix/lib"), { recursive: true })
    home.env = {
      ...Object.fromEntries(
        Object.entries(process.env).filter(([name]) =>
          /^(npm_config_registry|node_extra_ca_certs|\w+_proxy)$/i.test(name)
        )
      ),
      HOME: home.root,
      PATH: `${home.file("prefix/bin")}:${process.env.PATH}`,
      npm_config_userconfig: userconfig,
      npm_config_cache: cache,
      npm_config_prefix: home.file("prefix")
    }
    const settings = home.write(".claude/settings.json", "{}\n")

    const install = shellExample("README.md", 0).replace("highwater init", "highwater init --yes")
    expect(await shell(`cd clone\n${install}`)).toContain("refused a test call")
    // The other line runs the tests, as CI does.
    const [demo] = shellExample("README.md", 1).split("\n")
    const shown = await shell(`cd clone\n${demo}`)
    expect(shown).toContain("this call sends to stranger.example")
    expect(shown).toContain("highwater refused mail.send")
    home.write("clone/conversations.jsonl", JSON.stringify(CONVERSATION))
    home.write("clone/tasks.jsonl", JSON.stringify(TASK))
    expect(await shell(`cd clone\n${shellExample("docs/interruptions.md", 0)}`)).toContain(
      "100.00 interruptions per 100 calls (2,"
    )
    expect(await shell(`cd clone\n${shellExample("docs/interruptions.md", 1)}`)).toContain("| 0 of 1 | 0 of 1 | 1 |")
    await shell(`highwater init --undo --yes\n${shellExample("docs/walkthrough.md", 1)}`)
    expect([await shell(`cat "${settings}"`), existsSync(home.file("prefix/bin/highwater"))]).toEqual(["{}\n", false])
  }
)
