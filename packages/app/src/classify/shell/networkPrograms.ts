/** Programs whose arguments say where they connect. */

import type { Destination } from "../../model/Action.js"
import { hostOf, isLoopback, readHost, readUrl } from "../host.js"
import { fromFileUrl } from "../path.js"
import { parseOptions } from "./options.js"
import { mentions } from "./otherPrograms.js"
import { type Describe, isComputed, type Run, UNKNOWN, UNKNOWN_WORDS } from "./Run.js"

const ANYONE = { service: "anyone" } as const

/** Where a URL leads, if nothing computed can change its host. */
const destinationOfUrl = (word: string): Extract<Destination, { host: string }> | undefined => {
  const text = /^[a-z][\w+.-]*:\/\//i.test(word) ? word : `http://${word}`
  const authority = /^\w+:\/\/[^/?#]*/.exec(text)?.[0] ?? text
  // curl expands braces and ranges itself, and a name before an @ is read in more than one way.
  const url =
    isComputed(authority) || /[{}@%]|\[[^:]*\]/.test(authority) || word.includes(UNKNOWN_WORDS)
      ? undefined
      : readUrl(text)
  return url && { host: hostOf(url), port: url.port, url: isComputed(text) ? undefined : text }
}

const lastName = (word: string): string => word.replace(/[?#].*/s, "").replace(/^.*\//s, "")

/** `isPlain` says that the request holds nothing of the agent's but its URL, which a public page may vouch for. */
const requests = (
  run: Run,
  urls: ReadonlyArray<string>,
  { sends, redirects, isPlain }: { sends: boolean; redirects: boolean; isPlain: boolean }
): boolean => {
  let isRemote = false
  for (const word of urls) {
    const to = destinationOfUrl(word)
    if (/^file:/i.test(word)) run.use(sends ? "write" : "read", fromFileUrl(word) ?? UNKNOWN)
    if (to === undefined) run.opaque("steered", `${run.name} has an address that cannot be read`)
    // A server that the agent wrote could answer with an address anywhere.
    else if (redirects && isLoopback(to.host))
      run.opaque("unbounded", `${run.name} follows redirects from this machine`)
    else run.act({ kind: sends ? "send" : "fetch", to: isPlain ? to : { ...to, url: undefined } })
    isRemote ||= to === undefined || !isLoopback(to.host)
  }
  if (isPlain && !sends && urls.length === 1) run.givesPage()
  return isRemote
}

const CURL_BODIES = "-d --data --data-binary --data-ascii --data-urlencode --data-raw --json -F --form --form-string"
const CURL_HEADERS =
  "-H --header -A --user-agent -e --referer -b --cookie -u --user --oauth2-bearer -r --range --url-query"

const curl: Describe = (run) => {
  let isSure = true
  const careful: Run = {
    ...run,
    opaque: (cause, why) => {
      isSure = false
      run.opaque(cause, why)
    }
  }
  const { operands, has, values } = parseOptions(careful, {
    values: `${CURL_BODIES} ${CURL_HEADERS} -X --request --url -w --write-out -m --max-time --connect-timeout --retry --retry-delay
      --retry-max-time --max-redirs --max-filesize --limit-rate --proto -o --output -C --continue-at`,
    reads: "-T --upload-file --cacert -E --cert --key",
    writes: "-D --dump-header -c --cookie-jar",
    flags: `-s --silent -S --show-error -f --fail --fail-with-body -L --location -I --head -i --include -v --verbose -k --insecure -G --get
      -O --remote-name -N --no-buffer -g --globoff -q -4 -6 -# --compressed --http1.1 --http2 --tlsv1.2 --create-dirs --no-progress-meter
      --retry-connrefused --retry-all-errors --version -V`
  })
  for (const value of values(
    `${CURL_BODIES} -H --header --url-query -w --write-out`.replace(/--data-raw|--form-string/g, "")
  )) {
    const file = /^(?:[\w.[\]-]*=?)[@<]([^;]*)/.exec(value)?.[1]
    if (file !== undefined) run.use("read", file.replace(/^"|"$/g, ""))
    if (/^[\w.[\]-]*=?\uE001/.test(value) && !has("-H --header"))
      careful.opaque("computed", "a computed value of curl's may name a file")
  }
  for (const value of values("-b --cookie")) if (!value.includes("=")) run.use("read", value)
  if (
    values("-H --header").some((value) => /^(host\s*:|\uE001|@)/i.test(value)) ||
    values("-w --write-out").join().includes("%output")
  )
    careful.opaque("steered", "curl is told to name another host, or to write a file")
  const urls = [...operands, ...values("--url")]
  const sends =
    (has(CURL_BODIES) && !has("-G --get")) ||
    has("-T --upload-file") ||
    values("-X --request").some((method) => !/^(GET|HEAD)$/.test(method))
  const isPlain = !has(`${CURL_BODIES} ${CURL_HEADERS} -w --write-out`)
  const isRemote = !isSure || requests(run, urls, { sends, redirects: has("-L --location"), isPlain })
  for (const file of [...values("-o --output"), ...(has("-O --remote-name") ? urls.map(lastName) : [])])
    run.use(isRemote ? "download" : "write", file)
}

const wget: Describe = (run) => {
  const args = run.args.filter((word) => !/^-n[vc]$/.test(word))
  const { operands, has, values } = parseOptions(
    run,
    {
      values:
        "-O --output-document -P --directory-prefix -T --timeout -t --tries --header -U --user-agent --post-data --body-data --method --max-redirect",
      reads: "--post-file --body-file",
      flags:
        "-q --quiet -c --continue -S --server-response --spider --no-check-certificate --no-verbose --show-progress"
    },
    args
  )
  if (values("--header").some((value) => /^(host\s*:|\uE001)/i.test(value)))
    run.opaque("steered", "wget is told to name another host")
  const sends = has("--post-data --body-data --post-file --body-file --method")
  requests(run, operands, {
    sends,
    redirects: !values("--max-redirect").includes("0"),
    isPlain: !has("--header -U --user-agent")
  })
  const [folder = "."] = values("-P --directory-prefix")
  const named = values("-O --output-document")
  for (const file of named.length > 0 || has("--spider")
    ? named
    : operands.map((url) => `${folder}/${lastName(url) || "index.html"}`))
    run.use("download", file)
}

const sendsTo = (run: Run, word: string | undefined, isDiverted = false): void => {
  const host = isDiverted || word === undefined || isComputed(word) ? undefined : readHost(word.replace(/^.*@/, ""))
  run.act({ kind: "connect", to: host === undefined ? ANYONE : { host } })
}

const ssh: Describe = (run) => {
  const {
    operands: [host, ...rest],
    has,
    values
  } = parseOptions(run, { values: "-p -l -i -o -F -J -L -R -D -W -S -E -c -m -b" })
  const isUsual = values("-o").every((option) =>
    /^(BatchMode|ConnectTimeout|StrictHostKeyChecking|ServerAlive\w+|IdentitiesOnly)=[\w-]+$/i.test(option)
  )
  sendsTo(run, host, !isUsual || has("-F -J -L -R -D -W -S -E") || rest.join().includes(UNKNOWN_WORDS))
}

const remoteCopy: Describe = (run) => {
  const { operands, has } = parseOptions(run, {
    values: "-P -i -o -F -J -S -e --rsh --exclude --include",
    reads: "--files-from"
  })
  const isRemote = (word: string): boolean => /^[^/]*:/.test(word)
  if (!operands.some(isRemote)) run.opaque("unbounded", `${run.name} copies by rules of its own`)
  operands.forEach((word, index) => {
    if (isRemote(word)) sendsTo(run, word.replace(/:.*/s, ""), has("-o -F -J -S -e --rsh") || word.includes("://"))
    else if (index < operands.length - 1) run.use("read", word, { hidden: true })
    else if (!operands.some(isRemote)) for (const source of operands.slice(0, -1)) run.copy(source, word)
    else
      for (const source of operands.slice(0, -1))
        run.use("download", run.isDirectory(word) ? `${word}/${lastName(source.replace(/^[^:]*:/, ""))}` : word)
  })
}

const netcat: Describe = (run) => {
  const {
    operands: [host],
    has
  } = parseOptions(run, { values: "-w -G -i -q -p" })
  const isProbe = has("-z") && isLoopback(readHost(host ?? "") ?? "") && !has("-x -X -e -c")
  if (!isProbe) sendsTo(run, host, has("-x -X -e -c -l -U"))
}

export const NETWORK_PROGRAMS: ReadonlyArray<readonly [string, Describe]> = [
  ["curl", curl],
  ["wget", wget],
  ["ssh", ssh],
  ["scp rsync", remoteCopy],
  ["nc netcat telnet", netcat],
  // Each hands a name or an address to something outside any sandbox.
  [
    "dig nslookup host ping traceroute whois open xdg-open mail sendmail sftp ftp",
    (run) => {
      mentions(run)
      run.act({ kind: "connect", to: ANYONE })
    }
  ]
]
