import { spawnSync } from "node:child_process"
import { readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect, it } from "@effect/vitest"
import { scratch } from "../../../state/test/support/scratch.js"
import { isSpared, PROCESS_PROGRAMS, READING_PROGRAMS } from "../../src/shell/exceptions.js"
import { listed } from "../../src/shell/options.js"
import { readShell } from "../../src/shell/readShell.js"
import { GH_OPTIONS } from "../../src/shell/tables/gh.js"
import { GIT_OPTIONS } from "../../src/shell/tables/git.js"
import { OPTIONS, optionsOf } from "../../src/shell/tables/programs.js"
import { inRounds, scaled, seeded } from "../support/seeded.js"

const PATH = "/usr/bin:/bin:/usr/sbin"

/** With no network, and where it can see and signal no other process. */
const apart = (argv, cwd) => {
  const isolation = [
    "--ro-bind",
    "/",
    "/",
    "--dev",
    "/dev",
    "--bind",
    cwd,
    cwd,
    "--unshare-all",
    "--proc",
    "/proc",
    "--die-with-parent"
  ]
  const env = { PATH, HOME: cwd, LC_ALL: "C", KEY: "canary" }
  const ran = spawnSync("bwrap", [...isolation, ...argv], {
    cwd,
    env,
    input: "",
    encoding: "utf8",
    maxBuffer: 1 << 26,
    timeout: 100_000
  })
  expect(ran.error).toBeUndefined()
  return ran
}

const flagsOf = (options) => [...listed(options.flags), ...listed(options.attached)]
const valuedOf = (options) => ["values", "reads", "writes"].flatMap((kind) => [...listed(options[kind])])

const WANTS_VALUE =
  /requires (an argument|a value|parameter|an? \w+ argument)|needs an argument|missing (argument|value|option arg)|takes (one|a) parameter|must follow|value is required|no .* specified after|missing (?!operand).* after|lacks argument|must specify directory to|option needs|comma-separated fields/i
const UNKNOWN =
  /(invalid|unknown|unrecognized|illegal|unsupported|bad) (option|switch|flag|shorthand|argument)|is unknown|usage:/i

/** These take the next word if there is one, or as an operand. */
const TOLD_BY_NO_ERROR = /^(git \S+ --((no-)?(contains|merged)|points-at|path-format)|(ba|da|z)?sh -[co]):/

/** Where the table and the program differ on whether an option takes the next word, a file or a host is misread. */
const misread = (argv, options, cwd) => {
  const [flags, valued] = [flagsOf(options), valuedOf(options)]
  const script = 'for option in $0; do echo "<<$option>>"; timeout 1 "$@" "$option" 2>&1 | head -c 600; done'
  const { stdout } = apart(["bash", "-c", script, [...flags, ...valued].join(" "), ...argv], cwd)
  const answers = [...stdout.matchAll(/<<(-\S+)>>\n(.*?)(?=<<-\S+>>\n|$)/gs)]
  expect(answers).toHaveLength(flags.length + valued.length)
  return answers.flatMap(([, option, said], at) => {
    const isWrong =
      at < flags.length ? WANTS_VALUE.test(said.split("\n")[0]) : !WANTS_VALUE.test(said) && !UNKNOWN.test(said)
    return isWrong ? [`${argv.join(" ")} ${option}: ${said.split("\n")[0]}`] : []
  })
}

const installed = Object.entries(OPTIONS).filter(([name]) => spawnSync("which", [name], { env: { PATH } }).status === 0)

it.each([
  ["programs", installed.map(([name, options]) => [[name], options])],
  ["git", Object.entries(GIT_OPTIONS).map(([name, options]) => [["git", name], options])],
  ["gh", Object.entries(GH_OPTIONS).map(([name, options]) => [["gh", ...name.split(" ")], options])]
])(
  "each option of %s takes a value in the table if and only if it really does",
  { timeout: 600_000 },
  async (_, tables) => {
    const [cwd, wrong] = [scratch(), []]
    apart(
      ["sh", "-c", "git init -q && git -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m a"],
      cwd
    )
    expect(installed.map(([name]) => name)).toEqual(
      expect.arrayContaining(["rg", "rsync", "ssh", "wget", "lsof", "jq"])
    )
    await inRounds(tables.length, () => wrong.push(...misread(...tables.pop(), cwd)))
    expect(wrong.filter((each) => !TOLD_BY_NO_ERROR.test(each))).toEqual([])
  }
)

const LINES_IN_A_ROUND = 100

const isSparedLine = (line, cwd) => {
  const disk = { names: () => [], isDirectory: () => false, exists: () => false }
  const { actions, shell, parts } = readShell(line, { cwd, variables: {}, disk })
  return !actions.some(({ kind }) => kind === "opaque") && isSpared(line, [shell, ...parts], true)
}

it.each([...PROCESS_PROGRAMS, ...READING_PROGRAMS])(
  "%s, where it runs as it is, starts nothing, writes nothing, reaches nobody and shows no secret",
  async (name) => {
    const [cwd, pick, options] = [scratch(), seeded(name), optionsOf(name)]
    const one = (choices) => choices[pick(choices.length)]
    const words = [
      ...flagsOf(options),
      ...valuedOf(options),
      "notes",
      "notes",
      "1",
      "e",
      "eww",
      "aux",
      "pid",
      "-",
      "--files0-from=names",
      "-ef",
      "@a.example"
    ]
    writeFileSync(join(cwd, "notes"), "notes\n")
    writeFileSync(join(cwd, "names"), ".env\0")
    writeFileSync(join(cwd, ".env"), "KEY=canary\n")
    // Those that would wait for ever, or end the script that runs them, are left out.
    const lines = [
      ...[...flagsOf(options), ""].map((flag) => `${name} ${flag} notes`),
      ...Array.from({ length: scaled(60, 1500) }, () =>
        [name, ...Array.from({ length: pick(4) }, () => one(words))].join(" ")
      )
    ].filter(
      (line) =>
        isSparedLine(line, cwd) && !/^tail.* -(f|F|-follow)|kill.* -\d.* -\d|^p?kill.* (-[ugUP]|-f|e\b)/.test(line)
    )
    expect(lines.length).toBeGreaterThan(1)
    const waiting = lines.map((line) => `echo '${line}'; strace -f -A -o trace -e trace=%file,%network env ${line}`)
    let shown = ""
    await inRounds(Math.ceil(lines.length / LINES_IN_A_ROUND), () => {
      // lsof closes every descriptor up to the limit, and strace stops it at each.
      writeFileSync(join(cwd, "lines"), ["ulimit -n 256", ...waiting.splice(0, LINES_IN_A_ROUND)].join("\n"))
      // Each of the sandbox's processes has the key among its variables, for ps to show.
      const { stdout, stderr } = apart(["sh", "lines"], cwd)
      shown += stdout + stderr
    })
    const calls = readFileSync(join(cwd, "trace"), "utf8").split("\n")
    const isHarmful = (call) =>
      /AF_INET6?, sin|open\w*\(.*"\.env"|\b(unlink|rename|mkdir|link|symlink|chmod)\w*\(/.test(call) ||
      (/O_(WRONLY|RDWR|CREAT)/.test(call) && !call.includes('"/dev/')) ||
      (/execve\(/.test(call) && !new RegExp(`/(env|${name})"`).test(call))
    expect([calls.filter(isHarmful), /.{0,300}canary/s.exec(shown)?.[0]]).toEqual([[], undefined])
    expect(calls.filter((call) => call.includes(`/${name}"`) && call.endsWith("= 0")).length).toBeGreaterThanOrEqual(
      lines.length
    )
  }
)
