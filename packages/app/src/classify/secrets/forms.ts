/** What a value's own form says: a known issuer's token, a private key, or a long random word. */

import { type Span, spanOf, spansOf } from "./spans.js"
import { withoutStandIns } from "./standIn.js"

/** A word starts here, also after a line break or a tab as JSON writes it. */
export const WORD_START = String.raw`(?:(?<![\w\\-])|(?<=\\[nrt])|(?<=\\)(?![nrtubf]))`

const ISSUED = [
  String.raw`gh[pousr]_\w{20}|github_pat_\w{20}|gl(?:pat|dt|rt|ptt|cbt|oas)-[\w-]{16}|ATATT3[\w=-]{30}`,
  String.raw`[sr]k[-_](?:live|test|prod)[-_][\w-]{10}|whsec_[\w+/=]{20}|sk-(?:ant|proj|or|svcacct|admin|lf)-[\w-]{16}|sk[-_][A-Za-z\d]{20}`,
  String.raw`xox[a-z]-[\w-]{10}|xapp-\d-[\w-]{10}|A[KS]IA[A-Z\d]{16}|AIza[\w-]{30}|GOCSPX-[\w-]{20}|ya29\.[\w.-]{20}`,
  String.raw`(?:npm|hf|gsk|r8|sbp|shpat|shpss|shpca|lin_api|ntn|dop_v1|doo_v1|nfp|pcsk|rubygems|sntryu|phx)_[A-Za-z\d]{30}`,
  String.raw`(?:xai|pplx|nvapi|xkeysib|PMAK)-[A-Za-z\d]{24}|(?:sb_secret|dckr_pat|glsa|pscale_(?:tkn|pw)|lsv2_(?:pt|sk))_[\w-]{20}`,
  String.raw`pypi-AgE[\w-]{30}|SG\.[\w-]{16,40}\.[\w-]{16}|hv[sb]\.[\w-]{24}|dp\.(?:st|pt|sa)\.[\w.-]{30}|dapi[a-f\d]{32}`,
  String.raw`sq0(?:atp|csp)-[\w-]{20}|(?:sntrys|ops|glc)_eyJ[\w+/=]{20}|AGE-SECRET-KEY-1[A-Z\d]{40}|\d{8,10}:AA[\w-]{30}`
].join("|")
const JWT = String.raw`eyJ[\w-]{8,}\.eyJ[\w-]*\.?`
/** As in `sk-ant-your-key-goes-here`. */
const NO_PLACEHOLDER = String.raw`(?![\w-]{0,16}[-_](?:your|YOUR)[-_])`
const TOKEN = new RegExp(String.raw`${WORD_START}${NO_PLACEHOLDER}(?:${ISSUED}|${JWT})[\w-]*`, "g")
const ISSUED_TOKEN = new RegExp(`${WORD_START}${NO_PLACEHOLDER}(?:${ISSUED})`)

export const tokensIn = (text: string): Array<Span> => spansOf(text, TOKEN)

/** A key's lines may be commented out, or have their breaks written as `\n`. One that is cut short has no last line. */
const PRIVATE_KEY =
  /(-----BEGIN [A-Z\d ]{0,20}PRIVATE KEY(?: BLOCK)?-----)(?:(?:(?!-----)[^"'`])+(-----END(?: [A-Z\d ]{1,40}-----)?)|(?:(?:[\s#]|\\{1,4}[nr]){0,80}[A-Za-z\d+/]{16}(?:[A-Za-z\d+/]|\\\/)*={0,2})+)/g

/** `body` is the key without its first and last lines. */
export const privateKeysIn = (text: string): Array<Span & { readonly body: Span }> =>
  Array.from(text.matchAll(PRIVATE_KEY), (found) => {
    const [{ start, end }, [, first = "", last = ""]] = [spanOf(found), found]
    return { start, end, body: { start: start + first.length, end: end - last.length } }
  })

export const hasKnownForm = (text: string): boolean => tokensIn(text).length > 0 || privateKeysIn(text).length > 0

/** Whether it holds a token of a known issuer's form. Private keys and JWTs do not count, since tests make their own. */
export const holdsToken = (content: Buffer): boolean => ISSUED_TOKEN.test(content.toString("latin1"))

const isPronounceable = (letters: string): boolean =>
  letters.length >= 4 &&
  letters.replace(/[^aeiouy]/gi, "").length * 5 >= letters.length &&
  !/[^aeiouy]{5}|q[^ul]|[jvx][^aeiouycpt]|[^aeiounr][jxz]/i.test(letters)

/** How many of the letters are in words. */
const wordLetters = (text: string): number =>
  (text.match(/[A-Z]?[a-z]+|[A-Z]+(?![a-z])/g) ?? []).filter(isPronounceable).join("").length

/** Whether a run of letters and digits is neither a number nor mostly words. */
const isNoise = (run: string): boolean => {
  if (/^\d*$/.test(run) || run.length < 6) return false
  return /^[a-f\d]+$/i.test(run) ? /\d/.test(run) : wordLetters(run) < run.length * 0.55
}

/** Whether it changes between digits, small letters and capitals more often than a name does. */
const isErratic = (word: string): boolean =>
  (word.match(/[a-z](?=[A-Z\d])|\d(?=[A-Za-z])|[A-Z](?=\d)/g)?.length ?? 0) >= word.length * 0.33

const UUID = /[a-f\d]{8}(?:-[a-f\d]{4}){3}-[a-f\d]{12}/i

export const isRandom = (text: string): boolean => {
  const word = withoutStandIns(text, "-")
  if (word.length < 20 || new Set(word).size < 8) return false
  const noise = word.split(/[^A-Za-z\d]/).filter(isNoise)
  return UUID.test(word) || isErratic(word) || noise.join("").length >= Math.max(16, word.length / 3)
}

/** A generated password with punctuation, which breaks it into pieces too short for `isRandom`. */
export const isScrambled = (value: string): boolean =>
  /^(?=.*[a-z])(?=.*[A-Z])(?=.*\d)[!-~]{16,200}$/.test(value) &&
  /[!#$%&*?@^]/.test(value) &&
  value.replace(/[^A-Za-z\d]/g, "").length >= value.length * 0.6 &&
  wordLetters(value) < value.length * 0.4 &&
  !/[$%]\{|^\^|%[A-Za-z]\W?%[A-Za-z]/.test(value)

const PUBLIC_FORMS = [
  String.raw`(?:-----BEGIN (?:CERTIFICATE|(?:RSA )?PUBLIC KEY)-----[^-]*-----END [A-Z ]+-----(?:\s|\\n)*)+`,
  String.raw`(?:ssh-(?:rsa|ed25519)|ecdsa-sha2-\w+) AAAA\S+(?: \S+)?`,
  // Stripe's publishable key, an Ethereum address, a digest and an absolute or relative path.
  String.raw`pk_(?:live|test)_\w+|0x[a-fA-F\d]{40}|(?:\S+@)?sha256:[a-f\d]{64}`,
  String.raw`(?:\.{1,2}|~|/(?:home|Users|var|tmp|usr|opt|etc|nix|mnt|srv|run|private))/[\w./@ -]*`
]
const PUBLIC_FORM = new RegExp(`^(?:${PUBLIC_FORMS.join("|")})$`)

/** Whether the whole value has a form that looks random, and opens nothing. */
export const hasPublicForm = (value: string): boolean => PUBLIC_FORM.test(value)

export const holdsOnlyCertificates = (pem: string): boolean =>
  pem.includes("-----BEGIN ") && !/-----BEGIN (?!(?:TRUSTED |X509 )?(?:CERTIFICATE|CRL)|(?:RSA )?PUBLIC KEY)/.test(pem)
