import { describe, expect, it } from "@effect/vitest"
import { TOOL_SCRIPTS, withToolVariables } from "../../src/sandbox/seatbelt/tools.js"
import { toolVariables } from "../../src/sandbox/tools.js"
import { Home } from "../support/Home.js"

describe("Python under Seatbelt", () => {
  /** The pip here only has its list of deprecated features, and prints which are on. */
  const python = async (features, ...args) => {
    const home = new Home(null)
    for (const [name, text] of TOOL_SCRIPTS) home.write(`bridge/${name}`, text)
    home.write("site/pip/__init__.py", "")
    home.write("site/pip/_internal/cli/cmdoptions.py", `choices = ${JSON.stringify(features)}`)
    home.write("bin/pip3", 'import os; print(os.environ.get("PIP_USE_DEPRECATED", "").split())')
    home.write("later/sitecustomize.py", "IS_THEIRS = True")
    const variables = { PYTHONPATH: home.file("site") }
    const { PYTHONPATH } = withToolVariables({ argv: [], variables }, { bridge: home.file("bridge"), caches: "/c" })
    home.env = { PATH: "/usr/bin:/bin", PYTHONPATH: `${PYTHONPATH}:${home.file("later")}` }
    const { stdout, stderr } = await home.exec(["python3", ...args])
    return (stdout + stderr).trim()
  }

  it("a pip that would ask trustd is told not to", async () => {
    expect(await python(["legacy-resolver", "legacy-certs"], "bin/pip3")).toBe("['legacy-certs']")
  })

  it("an older pip is not, since it would refuse to start", async () => {
    expect(await python(["legacy-resolver"], "bin/pip3")).toBe("[]")
  })

  it("the installation's own sitecustomize still runs, and ours is off the path", async () => {
    const program = "import sys, sitecustomize; print(sitecustomize.IS_THEIRS, [p for p in sys.path if 'bridge' in p])"
    expect(await python([], "-c", program)).toBe("True []")
  })
})

it.each([
  ["darwin", {}, "/Users/me/Library/pnpm/store"],
  ["darwin", { PNPM_HOME: "/Users/me/Library/pnpm" }, "/Users/me/Library/pnpm/store"],
  ["darwin", { PNPM_HOME: "/elsewhere" }, undefined],
  ["linux", {}, "/Users/me/.local/share/pnpm/store"]
])("on %s with %j, pnpm is pointed at %s", (platform, environment, store) => {
  const around = { machine: { platform, userHome: "/Users/me", environment }, disk: { text: () => "" } }
  const doings = [{ programs: new Set(["pnpm"]), installs: [], calls: [] }]
  expect(toolVariables("/p", doings, environment, around).pnpm_config_store_dir).toBe(store)
})
