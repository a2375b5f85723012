/** Where toolchains and their settings are. Adding one takes a row here, and a case in test/sandbox/allowList.test.ts. */

import * as Path from "node:path"
import type { Surroundings } from "../model/Disk.js"
import type { Machine } from "../model/Machine.js"
import type { Use } from "./credentials.js"

/** Each field is a list of words. A path starts in the user's own folder, or at `$VARIABLE` if that is set. */
export interface Toolchain {
  /** Folders of installed programs and libraries. */
  readonly installed?: string
  /** Files, or small folders, of settings. A token in one is replaced. */
  readonly settings?: string
  /** Files that hold logins and little else. Each value in one is replaced. */
  readonly logins?: string
  /** Whose settings those are: git's, which it gets as they are with its grant, or a package manager's. */
  readonly use?: Use
}

export const TOOLCHAINS: Readonly<Record<string, Toolchain>> = {
  nvm: { installed: ".nvm .config/nvm $NVM_DIR", settings: ".nvmrc .node-version" },
  fnm: { installed: ".fnm .local/share/fnm Library/Application?Support/fnm $FNM_DIR" },
  volta: { installed: ".volta $VOLTA_HOME" },
  nodenv: { installed: ".nodenv $NODENV_ROOT" },
  npm: { installed: ".npm-global .node_modules", settings: ".npmrc $NPM_CONFIG_USERCONFIG", use: "npm" },
  pnpm: {
    installed: ".local/share/pnpm Library/pnpm $PNPM_HOME",
    settings: ".config/pnpm Library/Preferences/pnpm",
    use: "npm"
  },
  yarn: { installed: ".yarn/bin .yarn/releases .config/yarn/global", settings: ".yarnrc .yarnrc.yml", use: "npm" },
  bun: { installed: ".bun/bin .bun/install/global", settings: ".bunfig.toml", use: "npm" },
  deno: { installed: ".deno/bin" },
  pyenv: { installed: ".pyenv $PYENV_ROOT", settings: ".python-version" },
  pip: {
    installed: ".local/lib Library/Python .virtualenvs .local/share/virtualenvs $VIRTUAL_ENV",
    settings: ".config/pip .pip $PIP_CONFIG_FILE .netrc",
    logins: ".pypirc",
    use: "python"
  },
  pipx: { installed: ".local/pipx/venvs .local/pipx/shared .local/share/pipx/venvs .local/share/pipx/shared" },
  uv: {
    installed: ".local/share/uv/python .local/share/uv/tools $UV_PYTHON_INSTALL_DIR $UV_TOOL_DIR",
    settings: ".config/uv/uv.toml",
    use: "python"
  },
  poetry: {
    installed: ".local/share/pypoetry Library/Application?Support/pypoetry/venv $POETRY_HOME",
    settings: ".config/pypoetry/config.toml Library/Application?Support/pypoetry/config.toml",
    logins: ".config/pypoetry/auth.toml",
    use: "python"
  },
  conda: {
    installed:
      "miniconda3 anaconda3 miniforge3 mambaforge micromamba .conda/envs .local/share/mamba .pixi/bin .pixi/envs $CONDA_PREFIX $CONDA_EXE/../.. $MAMBA_ROOT_PREFIX $MAMBA_EXE",
    settings: ".condarc .mambarc .config/conda .conda/environments.txt",
    use: "python"
  },
  rustup: { installed: ".rustup $RUSTUP_HOME" },
  cargo: {
    installed: ".cargo/bin .cargo/env",
    settings: ".cargo/config .cargo/config.toml",
    logins: ".cargo/credentials .cargo/credentials.toml",
    use: "cargo"
  },
  go: {
    installed: "go/bin sdk .goenv $GOROOT",
    settings: ".config/go/env Library/Application?Support/go/env",
    use: "go"
  },
  mise: {
    installed: ".local/share/mise $MISE_DATA_DIR .local/state/mise/trusted-configs $MISE_STATE_DIR/trusted-configs",
    settings: ".config/mise .mise.toml mise.toml .tool-versions $MISE_GLOBAL_CONFIG_FILE"
  },
  direnv: { installed: ".local/share/direnv/allow", settings: ".config/direnv .direnvrc" },
  asdf: { installed: ".asdf $ASDF_DIR $ASDF_DATA_DIR", settings: ".asdfrc" },
  sdkman: { installed: ".sdkman $SDKMAN_DIR" },
  java: { installed: ".jdks .jenv .gradle/jdks Library/Java/JavaVirtualMachines $JAVA_HOME" },
  maven: { settings: ".m2/settings.xml .m2/toolchains.xml .mavenrc", use: "jvm" },
  gradle: { settings: ".gradle/gradle.properties .gradle/init.gradle .gradle/init.d", use: "jvm" },
  android: { installed: "Android/Sdk Library/Android/sdk $ANDROID_HOME $ANDROID_SDK_ROOT" },
  ruby: {
    installed: ".rbenv .rvm .rubies .gem/ruby .local/share/gem/ruby $RBENV_ROOT",
    settings: ".gemrc .ruby-version",
    logins: ".gem/credentials .bundle/config",
    use: "gem"
  },
  dotnet: { installed: ".dotnet/sdk .dotnet/shared .dotnet/host .dotnet/packs .dotnet/tools $DOTNET_ROOT" },
  haskell: { installed: ".ghcup .stack/programs" },
  opam: { installed: ".opam $OPAMROOT" },
  nix: { installed: ".nix-profile .local/state/nix/profiles" },
  homebrew: { installed: ".linuxbrew $HOMEBREW_PREFIX" },
  git: {
    settings: ".gitconfig .config/git/config .config/git/ignore .config/git/attributes $GIT_CONFIG_GLOBAL",
    use: "git"
  },
  // Claude Code's `rg` is a function of its shell that starts the client's own program.
  claude: { installed: ".local/share/claude/versions .claude/local $CLAUDE_CODE_EXECPATH" },
  browsers: { installed: "Library/Caches/ms-playwright Library/Caches/Cypress" },
  ripgrep: { settings: "$RIPGREP_CONFIG_PATH .ignore .rgignore" },
  editorconfig: { settings: ".editorconfig" },
  fonts: { installed: ".fonts .local/share/fonts Library/Fonts .terminfo" },
  certificates: {
    installed:
      "$SSL_CERT_FILE $SSL_CERT_DIR $NODE_EXTRA_CA_CERTS $REQUESTS_CA_BUNDLE $CURL_CA_BUNDLE $GIT_SSL_CAINFO $PIP_CERT"
  }
}

/** The variables that move a folder of the user's. */
const MOVED_BY = {
  ".config": "XDG_CONFIG_HOME",
  ".local/share": "XDG_DATA_HOME",
  ".local/state": "XDG_STATE_HOME",
  ".cache": "XDG_CACHE_HOME",
  ".cargo": "CARGO_HOME",
  ".gradle": "GRADLE_USER_HOME",
  ".bun": "BUN_INSTALL"
}

/** The paths that a list of words means on this machine. "?" stands for a space. Not every tool heeds a move, so both count. */
export const pathsOf = (
  words: string | undefined,
  { userHome, environment }: Pick<Machine, "userHome" | "environment">
): Array<string> =>
  (words?.split(/\s+/) ?? []).flatMap((word) => {
    const name = word.replaceAll("?", " ")
    const below = (variable: string, rest: string): Array<string> => {
      const value = environment[variable]
      return value && Path.isAbsolute(value) ? [Path.resolve(value + rest)] : []
    }
    const [, variable, rest = ""] = /^\$(\w+)(.*)/.exec(name) ?? []
    if (variable !== undefined) return below(variable, rest)
    const moved = Object.entries(MOVED_BY).filter(([folder]) => `${name}/`.startsWith(`${folder}/`))
    return [Path.join(userHome, name), ...moved.flatMap(([folder, by]) => below(by, name.slice(folder.length)))]
  })

/** The files in which git and the package managers have their settings. */
export const settingsFiles = ({ machine, disk }: Surroundings): Array<string> =>
  Object.values(TOOLCHAINS)
    .flatMap((row) => (row.use === undefined ? [] : pathsOf(row.settings, machine)))
    .flatMap((path) => (disk.isDirectory(path) ? disk.names(path).map((name) => Path.join(path, name)) : path))
    .concat("/etc/gitconfig", "/etc/pip.conf")
