/** What some tools need under Seatbelt, and not on Linux. */

import * as Path from "node:path"
import type { Scripts } from "../environment.js"
import type { Command } from "../Sandbox.js"

/**
 * pip 24.2 and later has trustd check certificates, which fetches any address that one names, and so is closed. A variable
 * turns that off, but an older pip refuses to start with it. Only the Python that runs pip can tell which it has.
 */
const SITE_CUSTOMIZE = `import os, sys

sys.path[:] = [folder for folder in sys.path if folder != os.path.dirname(__file__)]

if any("pip" in os.path.basename(word) for word in getattr(sys, "orig_argv", [])[1:]):
    from importlib.util import find_spec

    try:
        with open(os.path.join(os.path.dirname(find_spec("pip").origin), "_internal/cli/cmdoptions.py"), "rb") as options:
            if b'"legacy-certs"' in options.read():
                os.environ["PIP_USE_DEPRECATED"] = os.environ.get("PIP_USE_DEPRECATED", "") + " legacy-certs"
    except (AttributeError, OSError, TypeError):
        pass

# Homebrew's Python has a file of this name too.
ours = sys.modules.pop(__name__)
try:
    import sitecustomize
except ImportError:
    sys.modules[__name__] = ours
`

export const TOOL_SCRIPTS: Scripts = [["python/sitecustomize.py", SITE_CUSTOMIZE]]

/** Seatbelt does not take the address that a JVM uses for loopback by default for "localhost". */
const IPV4 = "-Djava.net.preferIPv4Stack=true"

export const withToolVariables = (
  { argv, variables }: Pick<Command, "argv" | "variables">,
  { bridge, caches }: { readonly bridge: string; readonly caches: string }
): Record<string, string> => ({
  ...variables,
  MAVEN_OPTS: `${variables.MAVEN_OPTS ?? ""} ${IPV4}`,
  GRADLE_OPTS: `${variables.GRADLE_OPTS ?? ""} ${IPV4}`,
  PYTHONPATH: [variables.PYTHONPATH || [], Path.join(bridge, "python")].flat().join(":"),
  // Programs are started from these caches, and nothing can be mounted over the person's.
  npm_config_cache: Path.join(caches, "npm"),
  pnpm_config_cache_dir: Path.join(caches, "pnpm"),
  // npm warns of a setting that it does not know.
  ...(/\bpnp[mx]\b/.test(argv.join(" ")) && { npm_config_cache_dir: Path.join(caches, "pnpm") }),
  UV_CACHE_DIR: Path.join(caches, "uv"),
  PIPX_HOME: Path.join(caches, "pipx"),
  PRE_COMMIT_HOME: Path.join(caches, "pre-commit")
})
