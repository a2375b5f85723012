/** Programs that use only the files that their arguments name. To add one, add a row here and its options to the tables. */

import { parseOptions } from "./options.js"
import { type Describe, FOUND, isComputed, type Role } from "./Run.js"
import { optionsOf } from "./tables/programs.js"

/** What each operand is. The last role holds for all that follow. */
const OPERANDS: ReadonlyArray<readonly [names: string, ...roles: Array<Role>]> = [
  ["sleep seq yes basename dirname uname whoami id groups nproc uptime tty arch locale hostname date", "text"],
  ["which whereis type jobs free getconf clear tr cal uuidgen vm_stat", "text"],
  ["ls stat readlink realpath df du wc file tree", "list"],
  ["sha1sum sha256sum sha512sum shasum md5sum md5 cksum base64 base32", "read"],
  [
    "cat tac rev nl od hexdump strings fold fmt column paste comm cmp expand unexpand zcat join head tail cut sort",
    "read"
  ],
  ["uniq xxd", "read", "write"],
  ["touch truncate", "write"],
  ["rm rmdir unlink", "remove"]
]

const withOperands =
  (roles: ReadonlyArray<Role>): Describe =>
  (run) =>
    parseOptions(run, optionsOf(run.name)).operands.forEach((word, index) =>
      run.use(roles[index] ?? roles.at(-1) ?? "read", word)
    )

/** Even with no -r, it compares the files in a folder. */
const diff: Describe = (run) => {
  for (const word of parseOptions(run, optionsOf("diff")).operands)
    if (run.isDirectory(word)) run.use(run.isShown ? "search" : "scan", word, { hidden: true })
    else run.use("read", word, { hidden: true })
}

const mkdir: Describe = (run) => {
  for (const word of parseOptions(run, optionsOf("mkdir")).operands)
    for (const path of isComputed(word) ? [] : run.paths(word)) run.act({ kind: "write", path, makes: "folder" })
}

const mktemp: Describe = (run) => {
  const { operands, has, values } = parseOptions(run, optionsOf("mktemp"))
  for (const word of [
    ...values("-p --tmpdir").map((folder) => `${folder}/tmp`),
    ...(has("-pt --tmpdir") ? [] : operands)
  ])
    run.use("write", word)
}

const copying: Describe = (run) => {
  const { operands, values, has } = parseOptions(run, optionsOf(run.name))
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
  if (run.name === "ln" || has("-l --link")) run.opaque("unbounded", "it makes a link")
}

const ENDINGS: Readonly<Record<string, string>> = { gzip: ".gz", bzip2: ".bz2", xz: ".xz" }

/** It puts a packed file in each file's place, or the other way round. */
const compressor =
  (name: string): Describe =>
  (run) => {
    const [{ operands, has }, ending = ""] = [parseOptions(run, optionsOf(name)), ENDINGS[name]]
    const unpacks = run.name !== name || has("-d --decompress")
    const targetOf = (path: string): string => (unpacks ? path.slice(0, -ending.length) : path + ending)
    for (const word of operands.filter((each) => each !== "-")) {
      run.use("read", word)
      if (unpacks && !word.endsWith(ending)) run.opaque("unbounded", `${run.name} chooses the names of its files`)
      else if (!has("-ct --stdout --test")) {
        if (isComputed(word) || word.startsWith(FOUND)) run.save(targetOf(word))
        else {
          run.use("write", targetOf(word))
          for (const from of run.paths(word))
            run.act({
              kind: "copy",
              from,
              path: targetOf(from),
              isFiltered: true,
              packing: unpacks ? "unpacks" : "packs"
            })
        }
        if (!has("-k --keep")) run.use("remove", word)
      }
    }
  }

const permissions: Describe = (run) => {
  // A mode such as -x is no option.
  const args = run.args.map((word) => word.replace(/^-(?=[rwxX]+$)/, "a-"))
  for (const word of parseOptions(run, optionsOf(run.name), args).operands.slice(1)) run.use("write", word)
}

const dd: Describe = (run) => {
  for (const word of run.args)
    if (word.startsWith("if=")) run.use("read", word.slice(3))
    else if (word.startsWith("of=")) run.save(word.slice(3))
    else if (isComputed(word) || !/^(bs|count|status)=/.test(word))
      run.opaque("steered", "dd has an operand that is not known")
}

export const LOCAL_PROGRAMS: ReadonlyArray<readonly [string, Describe]> = [
  ...OPERANDS.map(([names, ...roles]) => [names, withOperands(roles)] as const),
  // No word that these are given is a file or a program.
  [": true false expr sw_vers disown exit return shift umask ulimit", () => {}],
  ["diff", diff],
  ["mkdir", mkdir],
  ["mktemp", mktemp],
  ["cp mv ln", copying],
  ["chmod chown chgrp", permissions],
  ["dd", dd],
  ["gzip gunzip", compressor("gzip")],
  ["bzip2 bunzip2", compressor("bzip2")],
  ["xz unxz", compressor("xz")],
  ["tee", (run) => parseOptions(run, optionsOf("tee")).operands.forEach(run.save)],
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
  // bash evaluates the name of a variable that it sets, and an index in it can run a command.
  [
    "printf",
    (run) => /^(-v|\uE001|\uE002)/.test(run.args[0] ?? "") && run.opaque("steered", "printf may set a variable")
  ],
  ["wait", (run) => parseOptions(run, { flags: "-n", isInert: true })],
  ["test [", (run) => run.args.includes("-v") && run.opaque("syntax", "test -v evaluates a name")]
]
