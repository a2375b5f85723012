/** Programs that use only the files that their arguments name. To add one, add a row. */

import { type Options, parseOptions } from "./options.js"
import { type Describe, FOUND, isComputed, type Role } from "./Run.js"

interface Row extends Options {
  /** What each operand is. The last role holds for all that follow. */
  readonly operands: ReadonlyArray<Role>
  /** With one of these options, it goes into folders. */
  readonly recursive?: string
}

const TEXT: Row = { operands: ["text"] }
const READ: Row = { operands: ["read"] }
const LIST: Row = { operands: ["list"] }

const TABLE: ReadonlyArray<readonly [names: string, Row]> = [
  [
    ": true false sleep seq yes basename dirname uname whoami id groups nproc uptime tty arch locale sw_vers expr",
    TEXT
  ],
  [
    "which whereis type kill pkill killall pgrep lsof wait jobs disown exit return shift umask ulimit free getconf clear",
    TEXT
  ],
  ["tr cal uuidgen vm_stat", TEXT],
  ["hostname", { operands: ["text"], flags: "-s -f -d -i -I" }],
  ["date", { operands: ["text"], values: "-d --date -r -v -I", reads: "-f --file" }],
  ["ls stat readlink realpath df", { ...LIST, values: "-I --ignore --format --printf --time-style" }],
  ["du wc", { ...LIST, values: "-d --max-depth --exclude", reads: "--files0-from" }],
  ["file", { ...LIST, reads: "-f --files-from -m --magic-file" }],
  ["tree", { ...LIST, values: "-L -I -P", writes: "-o", runs: "--fromfile --infofile --hintro --houtro -R" }],
  ["sha1sum sha256sum sha512sum shasum md5sum md5 cksum", { ...READ, runs: "-c --check", values: "-a" }],
  ["cat tac rev nl od hexdump strings fold fmt column paste comm cmp expand unexpand zcat join", READ],
  ["head tail", { ...READ, values: "-n -c --lines --bytes" }],
  ["cut", { ...READ, values: "-d -f -c -b --delimiter --fields --characters --bytes --output-delimiter" }],
  ["base64 base32", { ...READ, values: "-w --wrap", writes: "-o --output", reads: "--input" }],
  [
    "sort",
    {
      ...READ,
      values: "-k -t -S -T --key --field-separator",
      writes: "-o --output",
      runs: "--compress-program --files0-from"
    }
  ],
  ["uniq", { operands: ["read", "write"], values: "-f -s -w" }],
  ["xxd", { operands: ["read", "write"], values: "-l -s -c -g -o" }],
  [
    "diff",
    {
      ...READ,
      values: "-U -C -x -I -W --exclude --label",
      reads: "--from-file --to-file -X",
      recursive: "-r --recursive"
    }
  ],
  ["touch", { operands: ["write"], values: "-t -d -r" }],
  ["truncate", { operands: ["write"], values: "-s -r --size" }],
  ["mkdir", { ...LIST, values: "-m --mode" }],
  ["mktemp", { ...LIST, values: "-p --suffix" }],
  ["rm rmdir unlink", { operands: ["remove"] }]
]

const describe =
  (program: Row): Describe =>
  (run) => {
    const { operands, has } = parseOptions(run, program)
    const below = has(program.recursive ?? "") ? { hidden: true } : undefined
    operands.forEach((word, index) =>
      run.use(program.operands[index] ?? program.operands.at(-1) ?? "read", word, below)
    )
  }

const copying: Describe = (run) => {
  const { operands, values, has } = parseOptions(run, {
    values: "-t --target-directory -m -S --suffix",
    runs: "--parents --strip-program --exchange"
  })
  const [folder] = values("-t --target-directory")
  const sources = folder === undefined ? operands.slice(0, -1) : operands
  const target = folder ?? operands.at(-1) ?? ""
  const isInto =
    !has("-T --no-target-directory") &&
    (folder !== undefined || sources.length > 1 || target.endsWith("/") || run.isDirectory(target))
  for (const source of sources) {
    run.copy(
      source,
      isInto && !source.startsWith(FOUND) ? `${target}/${source.replace(/\/+$/, "").replace(/^.*\//s, "")}` : target
    )
    if (run.name === "mv") run.use("remove", source)
  }
  // The rest of the command may use the link, which is not there yet to be followed.
  if (run.name === "ln" || (run.name === "cp" && has("-s -l --link --symbolic-link")))
    run.opaque("unbounded", "it makes a link")
}

const permissions: Describe = (run) => {
  for (const word of run.args.filter((each) => !/^-[Rfvh]+$/.test(each)).slice(1)) run.use("write", word)
}

export const LOCAL_PROGRAMS: ReadonlyArray<readonly [string, Describe]> = [
  ...TABLE.map(([names, program]) => [names, describe(program)] as const),
  ["cp mv ln", copying],
  ["chmod chown chgrp", permissions],
  ["tee", (run) => parseOptions(run, {}).operands.forEach(run.save)],
  [
    "echo",
    (run) =>
      run.prints(
        run.args.some((word) => /^-|[\\'"]/.test(word)) ? undefined : run.args.flatMap((word) => word.split(/\s+/))
      )
  ],
  [
    "pwd",
    (run) => run.prints(run.paths(".").length === 1 ? [run.paths(".")[0]?.replace(/\/\.$/, "") ?? ""] : undefined)
  ],
  // bash evaluates the name after -v, and an index in it can run a command.
  [
    "printf",
    (run) => /^(-v|\uE001|\uE002)/.test(run.args[0] ?? "") && run.opaque("steered", "printf may set a variable")
  ],
  ["test [", (run) => run.args.includes("-v") && run.opaque("syntax", "test -v evaluates a name")],
  [
    "ps",
    (run) =>
      run.args.some(
        (word, index) => /^([auxwf]*e[auxwfe]*|-\w*E\w*)$/.test(word) && !/^-\w*o$/.test(run.args[index - 1] ?? "")
      ) && run.act({ kind: "credential", what: "the environment of processes" })
  ],
  [
    "dd",
    (run) =>
      run.args.forEach((word) =>
        word.startsWith("if=")
          ? run.use("read", word.slice(3))
          : word.startsWith("of=")
            ? run.save(word.slice(3))
            : isComputed(word) && run.opaque("computed", "an argument of dd is computed")
      )
  ]
]
