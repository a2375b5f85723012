/**
 * The options that each known program may have and stay plain. Leave out any that runs a program, names files by a list,
 * or changes where the program sends. A test holds each of them against the real program.
 */

import type { Options } from "../options.js"

export const DIGITS = "-0123456789"

const COMPRESSOR = {
  flags: "-123456789cdfkqtv --stdout --decompress --force --keep --quiet --test --verbose --best --fast"
}

const inert = (flags: string, values = ""): Options => ({ flags, values, isInert: true })

const SUM = { flags: "-btz --binary --text --tag" }
const BASE = { flags: "-dDi --decode --ignore-garbage", values: "-w --wrap" }
const LINES = { flags: `${DIGITS} -qv --quiet --silent --verbose`, values: "-nc --lines --bytes" }
const GREP = {
  flags: `${DIGITS} -EFGPiywxzsvVbnHhoqaIrRLlcTZU --extended-regexp --fixed-strings --perl-regexp --ignore-case --word-regexp
    --line-regexp --null-data --no-messages --invert-match --version --byte-offset --line-number --line-buffered --with-filename
    --no-filename --only-matching --quiet --silent --text --recursive --dereference-recursive --files-without-match
    --files-with-matches --count --null --no-group-separator --color --colour`,
  values: `-emABCdD --regexp --max-count --after-context --before-context --context --include --exclude --exclude-dir
    --directories --label --binary-files`,
  reads: "-f --file --exclude-from"
}
const AWK = { values: "-Fv", ordered: true }
const SHELL = { flags: "-cleuxn --login --norc --noprofile", values: "-o", ordered: true }
const TIMEOUT = { flags: "--foreground --preserve-status", values: "-sk --signal --kill-after", ordered: true }
const WRAPPER = { ordered: true }
const BY_NAME = { flags: "-fxinoc --full --exact --ignore-case --newest --oldest --count", values: "-uUPg" }

export const CURL_BODIES =
  "-dF --data --data-binary --data-ascii --data-urlencode --data-raw --json --form --form-string --url-query"
export const CURL_HEADERS = "-HAebur --header --user-agent --referer --cookie --user --oauth2-bearer --range"

export const OPTIONS = {
  sleep: inert(""),
  seq: inert("-w", "-sf"),
  yes: inert(""),
  basename: inert("-az", "-s"),
  dirname: inert("-z"),
  uname: inert("-asnrvmpio"),
  whoami: inert(""),
  id: inert("-ugGnr"),
  groups: inert(""),
  nproc: inert("--all"),
  uptime: inert("-ps"),
  tty: inert("-s"),
  arch: inert(""),
  locale: inert("-a"),
  which: inert("-as"),
  whereis: inert("-b"),
  type: inert("-afptP"),
  free: inert("-bkmght"),
  getconf: inert("-a"),
  clear: inert(""),
  tr: inert("-cCdst --delete --squeeze-repeats --complement"),
  cal: inert("-3y"),
  uuidgen: inert("-rt"),
  vm_stat: inert(""),
  hostname: { flags: "-sfdiI" },
  date: { flags: "-uRj --utc --iso-8601", attached: "-I", values: "-drv --date --rfc-3339", reads: "-f --file" },
  ls: inert(
    `-1aAbBcCdfFgGhHikLlmnNopqQrRsStuUvxXZ@eO --all --almost-all --color --classify --directory --human-readable --recursive
    --reverse --full-time --group-directories-first --inode --size`,
    "-Iw --ignore --format --sort --time --time-style --block-size"
  ),
  stat: inert("-Lft --dereference", "-c --format --printf"),
  readlink: inert("-femnqsvz --canonicalize"),
  realpath: inert("-emLPqsz", "--relative-to --relative-base"),
  df: inert("-ahHiklPTm --total --output --human-readable", "-Btx"),
  du: {
    flags: "-abchHklLmPsSx --all --apparent-size --summarize --total --human-readable --inodes --time",
    values: "-dBt --max-depth --exclude"
  },
  wc: { flags: "-cmlLw --bytes --chars --lines --words --max-line-length" },
  file: { flags: "-bihIL --brief --mime --mime-type --mime-encoding" },
  tree: {
    flags: "-adfFhilnpqrstuvxACDJNQ --dirsfirst --noreport --prune --gitignore --du --matchdirs",
    values: "-LIP --charset --filelimit",
    writes: "-o"
  },
  sha1sum: SUM,
  sha256sum: SUM,
  sha512sum: SUM,
  md5sum: SUM,
  shasum: { flags: "-bt", values: "-a" },
  md5: { flags: "-qr" },
  cksum: {},
  cat: { flags: "-AbeEnstTuv --number --show-all" },
  tac: {},
  rev: {},
  nl: { flags: "-p", values: "-bnswvi" },
  od: { flags: "-abcdovx", values: "-AjNt" },
  hexdump: { flags: "-bcCdovx", values: "-ens" },
  strings: { flags: `${DIGITS} -a`, values: "-nt" },
  fold: { flags: "-bs", values: "-w" },
  fmt: { flags: "-su", values: "-w" },
  column: { flags: "-tx", values: "-cso" },
  paste: { flags: "-s", values: "-d" },
  comm: { flags: "-123" },
  cmp: { flags: "-bls --silent --quiet", values: "-in" },
  expand: { values: "-t" },
  unexpand: { flags: "-a", values: "-t" },
  zcat: { flags: "-f" },
  join: { flags: "-i", values: "-12aejotv" },
  head: LINES,
  tail: { flags: `${LINES.flags} -fF --follow --retry`, values: `${LINES.values} --pid` },
  cut: {
    flags: "-sz --complement --only-delimited",
    values: "-dfcb --delimiter --fields --characters --bytes --output-delimiter"
  },
  base64: BASE,
  base32: BASE,
  sort: {
    flags: "-bcCdfghiMmnRrsuVz --unique --reverse --numeric-sort --version-sort --human-numeric-sort --stable",
    values: "-ktS --key --field-separator",
    writes: "-o --output"
  },
  uniq: { flags: "-cdDiuz --count --repeated --unique", values: "-fsw" },
  xxd: { flags: "-abCEeipru", values: "-lscgo" },
  diff: {
    flags: `-abBcdeiNnpqrstuwyZ --brief --recursive --unified --color --new-file --side-by-side --suppress-common-lines
      --ignore-all-space --ignore-blank-lines --strip-trailing-cr --report-identical-files --no-dereference`,
    values: "-UCxIW --exclude --label --width",
    reads: "--from-file --to-file -X"
  },
  touch: { flags: "-acmh", values: "-tdr" },
  truncate: { flags: "-c", values: "-sr --size" },
  mkdir: { flags: "-pv --parents --verbose", values: "-m --mode" },
  mktemp: { flags: "-dqtu --directory --tmpdir", values: "-p --suffix" },
  rm: { flags: "-dfiIrRv --force --recursive --verbose --dir" },
  rmdir: { flags: "-pv --ignore-fail-on-non-empty" },
  unlink: {},
  cp: {
    flags:
      "-adfiHlLnPpRrTuv --archive --link --force --no-clobber --recursive --preserve --verbose --no-target-directory",
    values: "-t --target-directory"
  },
  mv: { flags: "-finTuv --force --no-clobber --verbose --no-target-directory", values: "-t --target-directory" },
  ln: { flags: "-fnrsTv --force --symbolic --no-target-directory", values: "-t --target-directory" },
  chmod: { flags: "-Rfvc --recursive" },
  chown: { flags: "-Rfvch --recursive" },
  chgrp: { flags: "-Rfvch --recursive" },
  tee: { flags: "-aip --append" },
  printenv: inert("-0"),

  grep: GREP,
  egrep: GREP,
  fgrep: GREP,
  rg: {
    flags: `-.0abcFHhIiLlNnoPpqSsUuVvwx --hidden --no-ignore --no-ignore-vcs --unrestricted --files --files-with-matches
      --files-without-match --count --count-matches --quiet --version --type-list --fixed-strings --ignore-case --smart-case
      --case-sensitive --line-number --no-line-number --with-filename --no-filename --only-matching --word-regexp --line-regexp
      --invert-match --multiline --multiline-dotall --pcre2 --text --follow --heading --no-heading --pretty --null --json --column
      --vimgrep --trim --stats --no-messages --passthru --max-columns-preview --no-config --line-buffered`,
    values: `-emABCgtTrjMdE --regexp --max-count --after-context --before-context --context --glob --iglob --type --type-not
      --type-add --replace --threads --max-columns --max-depth --max-filesize --encoding --color --colors --sort --sortr --engine
      --context-separator --path-separator --field-match-separator --field-context-separator`,
    reads: "-f --file --ignore-file"
  },
  sed: { flags: "-nErsuzi --in-place --quiet --silent --regexp-extended", values: "-el --expression" },
  awk: AWK,
  gawk: AWK,
  mawk: AWK,
  jq: {
    flags: `-acCejMnrRsS --raw-output --compact-output --exit-status --null-input --raw-input --slurp --sort-keys --tab
      --join-output --ascii-output --color-output --monochrome-output --stream --unbuffered --version`,
    values: "--indent"
  },
  tar: { flags: "-acjJoprtuvxzh --create --extract --list --gzip", values: "-fC --file --directory --exclude" },
  zip: { flags: `${DIGITS} -jqrXy`, values: "-x" },
  gzip: COMPRESSOR,
  bzip2: COMPRESSOR,
  xz: COMPRESSOR,
  unzip: { flags: "-jlnopq", values: "-d" },

  curl: {
    flags: `-sSfLIivkGONgq46#V --silent --show-error --fail --fail-with-body --location --head --include --verbose --insecure --get
      --remote-name --no-buffer --globoff --compressed --http1.1 --http2 --tlsv1.2 --create-dirs --no-progress-meter
      --retry-connrefused --retry-all-errors --version`,
    values: `${CURL_BODIES} ${CURL_HEADERS} -XwmoCT --request --url --write-out --max-time --connect-timeout --retry --retry-delay
      --retry-max-time --max-redirs --max-filesize --limit-rate --proto --output --continue-at --upload-file --unix-socket`,
    reads: "-E --cacert --cert --key",
    writes: "-Dc --dump-header --cookie-jar"
  },
  wget: {
    flags: "-qcS --quiet --continue --server-response --spider --no-check-certificate --no-verbose --show-progress",
    values: `-OPTtU --output-document --directory-prefix --timeout --tries --header --user-agent --post-data --body-data --method
      --max-redirect`,
    reads: "--post-file --body-file"
  },
  ssh: { flags: "-46CnqTtvx", values: "-plio", ordered: true },
  scp: { flags: "-46BCpqrv", values: "-Pio" },
  rsync: {
    flags: `-acdghlLnoOpPqrtuvz --archive --verbose --compress --progress --partial --delete --dry-run --recursive --checksum
      --human-readable --stats --update`,
    values: "--exclude --include"
  },
  nc: { flags: "-46nvz", values: "-wGiq" },

  kill: inert(`${DIGITS} -l`, "-s"),
  pgrep: { ...BY_NAME, flags: `${BY_NAME.flags} -al --list-full --list-name`, isInert: true },
  pkill: { ...BY_NAME, flags: `${BY_NAME.flags} ${DIGITS}`, isInert: true },
  killall: inert(`${DIGITS} -qv`),
  lsof: { flags: "-antP", attached: "-is", values: "-pcud" },
  ps: { flags: "-AaefFHlLTwxu --forest --no-headers", values: "-opUC --sort --pid --ppid" },
  jobs: { flags: "-lprs" },

  env: { flags: "-i0 --ignore-environment", values: "-uC --unset --chdir", ordered: true },
  xargs: { flags: "-0rt --null --no-run-if-empty", values: "-InPLd", reads: "-a --arg-file", ordered: true },
  bash: SHELL,
  sh: SHELL,
  dash: SHELL,
  zsh: SHELL,
  timeout: TIMEOUT,
  gtimeout: TIMEOUT,
  nohup: WRAPPER,
  setsid: WRAPPER,
  exec: WRAPPER,
  builtin: WRAPPER,
  command: { flags: "-p", ordered: true },
  time: { flags: "-plv", values: "-f", ordered: true },
  nice: { values: "-n", ordered: true },
  stdbuf: { values: "-ioe", ordered: true },
  sudo: { flags: "-nEH", values: "-ug", ordered: true }
} satisfies Record<string, Options>

const BY_PROGRAM = new Map<string, Options>(Object.entries(OPTIONS))

export const optionsOf = (name: string): Options => BY_PROGRAM.get(name) ?? {}
