import { describe, expect, it } from "@effect/vitest"
import { ancestry, isWithin } from "../../src/classify/path.js"
import { redacted } from "../../src/classify/secrets/redacted.js"
import { follow } from "../../src/host/followLinks.js"
import { misplaced, mountsFor } from "../../src/sandbox/bubblewrap/mounts.js"
import { NO_GRANTS } from "../../src/sandbox/grants.js"
import { isVisible } from "../../src/sandbox/SandboxPolicy.js"
import { viewOf } from "../../src/sandbox/view.js"
import { allowListOf } from "../../src/workspace/allowList.js"
import { credentialsFor } from "../../src/workspace/credentials.js"

const HOME = "/home/me"
const PROJECT = `${HOME}/code/app`
const full = (text) => text.replaceAll("~", HOME)

/** Each entry is a file's path, or `link -> target`. */
const diskOf = (entries) => {
  const links = new Map(entries.map((entry) => full(entry).split(" -> ")))
  const all = new Set([...links.keys()].flatMap(ancestry))
  const real = (path) => follow(path, (each) => links.get(each) ?? true)
  const names = (folder) =>
    [...all].filter((path) => ancestry(path)[1] === real(folder)).map((path) => path.split("/").at(-1))
  return {
    real,
    names,
    link: (path) => links.get(path),
    exists: (path) => all.has(real(path)),
    isDirectory: (path) => all.has(real(path)) && !links.has(real(path)),
    text: () => "",
    part: () => Buffer.alloc(0)
  }
}

const BASE = [
  "/usr/bin/node",
  "/usr/lib/highwater/dist/a",
  "/tmp/a",
  "/run/a",
  "~/Documents/a",
  "~/.bashrc",
  `${PROJECT}/a`
]

const viewFor = ({
  has = [],
  env = {},
  readable = [],
  grants = {},
  isPlain = false,
  hasSecrets = false,
  covers = []
}) => {
  const disk = diskOf([...BASE, ...has])
  const environment = Object.fromEntries(Object.entries(env).map(([name, value]) => [name, full(value)]))
  const machine = {
    platform: "linux",
    userHome: HOME,
    environment,
    node: "/usr/bin/node",
    packageRoot: "/usr/lib/highwater"
  }
  const places = {
    projects: [PROJECT],
    repositories: [],
    temporary: ["/tmp"],
    others: [`${HOME}/.cache`],
    guarded: [],
    userHome: HOME
  }
  const given = {
    readable: readable.map(full),
    places: [PROJECT],
    clientFolders: [`${HOME}/.claude`],
    gitConfigs: [],
    gitFiles: []
  }
  const scene = {
    places,
    covers,
    survey: { secrets: [], guarded: [], sockets: [], closed: [] },
    clients: [],
    own: [`${HOME}/.highwater`],
    policies: [],
    trustedSockets: []
  }
  const all = { ...NO_GRANTS, ...grants, reads: (grants.reads ?? []).map(full) }
  const purpose = {
    cwd: PROJECT,
    grants: all,
    credentials: credentialsFor(all.uses, machine, places),
    isPlain,
    hasSecrets
  }
  const view = viewOf(scene, allowListOf(places, given, { machine, disk }), purpose, { machine, disk })
  /** Follows the path as a program in the sandbox would, with only the links that it has. */
  const sees = (path) => {
    const isThere = (each) => isVisible(each, view) && !view.hidden.some((folder) => isWithin(each, folder))
    const end = follow(
      full(path),
      (each) => (isThere(each) || view.links.some((link) => link.path === each) ? disk.link(each) : undefined) ?? true
    )
    return disk.exists(end) && disk.link(end) === undefined && end === disk.real(full(path)) && isThere(end)
  }
  return { view, sees, disk }
}

/** A case gives what the machine has. `shown` and `absent` are there too, unless `has` leads to them by a link. */
const CASES = {
  "the bare machine": {
    shown: ["/etc/hosts", "/opt/a/b"],
    absent: ["/home/other/a", "/mnt/c/a", "/srv/a", "/var/home/a", "~/code/b/a"]
  },
  nvm: { shown: ["~/.nvm/nvm.sh", "~/.nvm/versions/node/v22/bin/node"] },
  "a moved nvm": { env: { NVM_DIR: "/data/nvm" }, shown: ["/data/nvm/nvm.sh"], absent: ["/data/other"] },
  fnm: {
    env: { PATH: "/run/user/1/fnm_multishells/7/bin", XDG_RUNTIME_DIR: "/run/user/1" },
    has: [
      "/run/user/1/fnm_multishells/7 -> ~/.local/share/fnm/aliases/default",
      "~/.local/share/fnm/aliases/default -> ../v22",
      "~/.local/share/fnm/v22/bin/node"
    ],
    shown: ["/run/user/1/fnm_multishells/7/bin/node"],
    absent: ["/run/user/1/bus", "~/.local/share/keyrings/a"]
  },
  "pyenv, with a version that is a link": {
    has: ["~/.pyenv/versions/own -> ~/built/python", "~/built/python/bin/python"],
    shown: ["~/.pyenv/shims/python", "~/.pyenv/versions/own/bin/python"],
    absent: ["~/built/other"]
  },
  rustup: {
    shown: ["~/.cargo/bin/cargo", "~/.cargo/config.toml", "~/.rustup/settings.toml"],
    absent: ["~/.cargo/other.toml"]
  },
  "what mise and direnv trust": {
    shown: ["~/.local/state/mise/trusted-configs/a", "~/.local/share/direnv/allow/a", "~/.config/direnv/direnvrc"],
    absent: ["~/.local/state/mise/tracked-configs/a"]
  },
  "mise, under moved folders": {
    env: { XDG_DATA_HOME: "~/data", XDG_CONFIG_HOME: "~/conf" },
    shown: ["~/data/mise/installs/a", "~/conf/mise/config.toml"],
    absent: ["~/data/other/a", "~/conf/other/a"]
  },
  "conda, in a folder of any name": {
    env: { PATH: "~/sci/condabin" },
    shown: ["~/sci/condabin/conda", "~/sci/conda-meta/a", "~/sci/envs/a/b"]
  },
  SDKMAN: { shown: ["~/.sdkman/candidates/java/21/bin/java"] },
  NixOS: {
    env: { PATH: "/run/current-system/sw/bin" },
    has: ["/run/current-system -> /nix/store/a-system", "/nix/store/a-system/sw/bin/ls"],
    shown: ["/run/current-system/sw/bin/ls"]
  },
  "~/bin and ~/.local/bin": {
    env: { PATH: "~/bin:~/.local/bin" },
    shown: ["~/bin/a", "~/.local/bin/a"],
    absent: ["~/share/a", "~/lib/a", "~/.local/share/a", "~/.local/state/a"]
  },
  "another project's bin": {
    env: { PATH: "~/code/b/bin" },
    shown: ["~/code/b/bin/a", "~/code/b/lib/a"],
    absent: ["~/code/b/src/a"]
  },
  "a link in ~/bin": {
    env: { PATH: "~/bin" },
    has: ["~/bin/a -> ~/venv/bin/a", "~/venv/bin/a", "~/bin/docs -> ~/Documents"],
    shown: ["~/bin/a", "~/venv/pyvenv.cfg"]
  },
  "a whole home on the PATH or in a variable": {
    env: { PATH: "~:/home:~/.config:~/Documents:/mnt/c/Users/me:/", JAVA_HOME: "~", NVM_DIR: "/" },
    absent: ["~/.config/a", "/mnt/c/Users/me/a"]
  },
  "a link that a command could have planted": {
    env: { PATH: `${PROJECT}/bin:/tmp/bin`, VIRTUAL_ENV: `${PROJECT}/.venv` },
    has: [`${PROJECT}/bin -> ~/a`, "/tmp/bin -> ~/a", `${PROJECT}/.venv -> ~/a`, `${PROJECT}/lib -> ~/a`],
    readable: [`${PROJECT}/lib`],
    absent: ["~/a/b"]
  },
  "a client's folder": {
    has: ["~/.claude/skills/b -> ~/skills/b", "~/skills/b/run.sh"],
    shown: ["~/.claude/shell-snapshots/a.sh", "~/.claude/skills/b/run.sh"],
    absent: ["~/.claude/projects/a/b.jsonl", "~/.claude/.credentials.json", "~/.claude/history.jsonl", "~/skills/c"]
  },
  "a browser's cache": { shown: ["~/.cache/pip/a"], absent: ["~/.cache/mozilla/a"] },
  "credentials that lead into the system": { has: ["~/.aws -> /opt/aws"], absent: ["/opt/aws/any"] },
  "the same in a secret session": {
    has: ["~/.aws -> /mnt/c/aws", "/mnt/c/aws/any"],
    hasSecrets: true,
    shown: ["~/.aws/any"],
    absent: ["/mnt/c/a"]
  },
  "git's grant": {
    has: ["~/.ssh/config -> ~/dotfiles/ssh", "~/dotfiles/ssh"],
    grants: { uses: ["git"] },
    isPlain: true,
    shown: ["~/.ssh/id_rsa", "~/.ssh/config"],
    absent: ["~/dotfiles/other", "~/.aws/credentials"]
  },
  "paths.readable": { readable: ["~/code/lib"], shown: ["~/code/lib/a"], absent: ["~/code/b/a"] },
  "a plain read": { grants: { reads: ["~/notes/a"] }, isPlain: true, shown: ["~/notes/a"], absent: ["~/notes/b"] }
}

describe.each(Object.entries(CASES))("with %s, a sandbox", (_, { shown = [], absent = [], has = [], ...rest }) => {
  const linked = diskOf(has)
  const { sees } = viewFor({
    ...rest,
    has: [...has, ...[...shown, ...absent].filter((path) => !linked.exists(full(path)))]
  })
  it.each([...shown, `${PROJECT}/a`])("sees %s", (path) => expect(sees(path)).toBe(true))
  it.each([...absent, "~/Documents/a", "~/.bashrc"])("does not see %s", (path) => expect(sees(path)).toBe(false))
})

it.each([
  ["a script", {}, true],
  ["a plain program with no grant", { isPlain: true, grants: { reads: [`${PROJECT}/a`] } }, true],
  ["git", { isPlain: true, grants: { checkouts: [PROJECT] } }, false],
  ["ssh", { isPlain: true, grants: { uses: ["ssh"] } }, false],
  ["curl", { isPlain: true, grants: { hosts: ["a.example"] } }, false],
  ["a plain read outside", { isPlain: true, grants: { reads: ["~/Documents/a"] } }, false]
])("%s has the private home: %3$s", (_, given, hasIt) => {
  expect(viewFor(given).view.private.some(({ path }) => path === HOME)).toBe(hasIt)
})

it("a view is the same whatever other checkouts the home has", () => {
  const secrets = Array.from({ length: 200 }, (_, at) => `${HOME}/code/${at}/.env`)
  const covers = secrets.map((path) => ({ path, real: path, by: "name", file: "unread" }))
  expect(viewFor({ has: secrets, covers }).view).toEqual(viewFor({}).view)
})

it("a mount that a link led elsewhere is found in the mount table", () => {
  const { view, disk } = viewFor({ has: ["~/my tools/a"], readable: ["~/my tools"] })
  const find = (path) => (disk.exists(path) ? { real: disk.real(path), isFolder: disk.isDirectory(path) } : undefined)
  const { mounts } = mountsFor(view, { find, replaced: [], sockets: [], own: [] })
  const table = mounts.map(({ at = "/" }) => `1 1 0:1 / ${at.replace(" ", "\\040")} ro`).join("\n")
  expect(misplaced(mounts, table)).toBeUndefined()
  expect(misplaced(mounts, table.replace(`${HOME}/my`, "/tmp/my"))).toBe(`${HOME}/my tools`)
})

it.each([
  ["index-url = https://me:hunter2pass@pypi.example/simple", "hunter2pass"],
  ['npmAuthToken: "0f3a9c1e7b5d42a8e6c4"', "0f3a9c1e7b5d42a8e6c4"],
  ["[http]\nextraHeader = Authorization: Bearer 0f3a9c1e7b5d42a8e6c4", "0f3a9c1e7b5d42a8e6c4"],
  ["[github]\n\ttoken = 0f3a9c1e7b5d42a8e6c4", "0f3a9c1e7b5d42a8e6c4"],
  ["[sendemail]\n\tsmtpPass = hunter2pass", "hunter2pass"]
])("the settings %j lose their secret", (text, secret) => {
  const { text: shown, secrets } = redacted("/settings", text)
  expect(secrets.map(({ value }) => value)).toEqual([secret])
  expect(shown).toBe(text.replace(secret, secrets[0].mark))
})

it.each([
  "[user]\n\tsigningkey = 3AA5C34371567BD2\n\temail = me@example.com",
  '[credential "https://github.com"]\n\thelper = !/usr/bin/gh auth git-credential\n\tuseHttpPath = true',
  '[url "git@github.com:"]\n\tinsteadOf = https://github.com/\n[core]\n\taskPass = /usr/bin/ksshaskpass',
  '[registry]\nglobal-credential-providers = ["cargo:token"]',
  "npmAlwaysAuth: true\nnpmAuthToken: ${NPM_TOKEN}"
])("the settings %j stay as they are", (text) => expect(redacted("/settings", text)).toEqual({ text, secrets: [] }))
