/** What build tools need to work in a sandbox as they do outside it. */

import * as Path from "node:path"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { DurableFile } from "highwater/state"
import { cacheAt, CACHES, INSTALLED } from "../classify/guarded.js"
import { lookAround } from "../host/consult.js"
import type { Surroundings } from "../model/Disk.js"
import type { Environment, System } from "../model/Machine.js"
import type { Doings } from "../shell/Findings.js"
import { hasHusky, hasSimpleHooks, workspaceOf } from "../shell/installs.js"

/** A tool is in use if the command names it, or if the folder has one of its files. Its caches start so. */
const TOOLS = [
  { signs: /^(npm|npx|package\.json)$/, caches: /^\.npm$/ },
  { signs: /^pnp[mx](-lock\.yaml|-workspace\.yaml)?$/, caches: /\/pnpm(\/|$)/ },
  { signs: /^(yarn|\.yarnrc\.yml)$/, caches: /^\.yarn/ },
  { signs: /^bun(x|\.lockb?)?$/, caches: /^\.bun/ },
  { signs: /^(cargo|Cargo\.toml)$/, caches: /^\.cargo/ },
  { signs: /^go(\.mod|\.work)?$/, caches: /^(go|\.config\/go)\// },
  { signs: /^(mvnw?|pom\.xml)$/, caches: /^\.m2/ },
  { signs: /^(gradlew?|(build|settings)\.gradle(\.kts)?)$/, caches: /^\.gradle/ }
]

const pnpmStore = ({ platform }: System): string =>
  platform === "darwin" ? "Library/pnpm/store" : ".local/share/pnpm/store"

/**
 * The user's own folder is read-only in a sandbox, so a cache that a tool would make at its first use is made for it.
 * So is each protected one, which a script could otherwise make and fill.
 */
export const makeCaches = (
  cwd: string,
  doings: ReadonlyArray<Doings>
): Effect.Effect<void, never, FileSystem.FileSystem> =>
  Effect.gen(function* () {
    const fs = yield* FileSystem.FileSystem
    const missing = yield* lookAround((around) => {
      const names = [
        ...doings.flatMap(({ programs }) => [...programs].map((name) => Path.basename(name))),
        ...around.disk.names(cwd)
      ]
      const used = TOOLS.filter(({ signs }) => names.some((name) => signs.test(name)))
      return CACHES.filter((name) => name === ".cache" || used.some(({ caches }) => caches.test(name)))
        .filter((name) => !name.endsWith("pnpm/store") || name === pnpmStore(around.machine))
        .concat(INSTALLED)
        .map((name) => cacheAt(name, around.machine))
        .filter((path) => !around.disk.exists(path))
    })
    for (const path of missing)
      yield* Effect.ignore(
        path.includes("/.package-cache")
          ? Effect.zipRight(
              DurableFile.makeDirectory(fs, Path.dirname(path)),
              fs.writeFile(path, new Uint8Array(), { flag: "a" })
            )
          : DurableFile.makeDirectory(fs, path)
      )
  })

export const toolVariables = (
  cwd: string,
  doings: ReadonlyArray<Doings>,
  environment: Environment,
  around: Surroundings
): Record<string, string> => {
  const { machine, disk } = around
  const settings = [
    Path.join(cwd, ".npmrc"),
    Path.join(cwd, "pnpm-workspace.yaml"),
    ...[".npmrc", ".config/pnpm/rc", ".config/pnpm/config.yaml"].map((name) => Path.join(machine.userHome, name))
  ]
  const store = cacheAt(pnpmStore(machine), machine)
  // pnpm tries a link into the store's parent, which fails in a sandbox. It would then start a store of its own in the project.
  const needsStore =
    doings.some(({ programs }) => programs.has("pnpm")) &&
    Path.resolve(environment.PNPM_HOME ?? Path.dirname(store), "store") === store &&
    !Object.keys(environment).some((name) => /^(p?npm_config_store_dir|XDG_DATA_HOME)$/i.test(name)) &&
    !settings.some((file) => /store-?dir/i.test(disk.text(file)))
  const holdsIn = (uses: ReadonlyArray<{ readonly directory: string }>, has: typeof hasSimpleHooks): boolean =>
    uses.some(({ directory }) => has(directory, around) || has(workspaceOf(directory, around), around))
  const installs = doings.flatMap((each) => each.installs)
  // pnpm may install before it runs a script. husky's switch would also stop the hooks of a commit that the script makes.
  const ofPnpm = doings.flatMap(({ calls }) => calls.filter(({ words }) => words[0] === "pnpm"))
  return {
    // Its look for a newer npm would make a test run count as having read a stranger's text.
    npm_config_update_notifier: "false",
    ...(needsStore && { npm_config_store_dir: store, pnpm_config_store_dir: store }),
    ...(holdsIn(installs, hasHusky) && { HUSKY: "0" }),
    ...(holdsIn([...installs, ...ofPnpm], hasSimpleHooks) && { SKIP_INSTALL_SIMPLE_GIT_HOOKS: "1" })
  }
}
