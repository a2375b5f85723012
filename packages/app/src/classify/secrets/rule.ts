/** The rule that says which parts of a file of settings are secrets. */

import type { Dialect, Quote, Setting } from "./Dialect.js"
import { dotenv } from "./dotenv.js"
import { hasKnownForm, isRandom, privateKeysIn, tokensIn } from "./forms.js"
import { labelledIn } from "./labelled.js"
import { canonical, isPublic, marksCredential, namesIdentifier, namesPassword } from "./names.js"
import { enclosing, gapsBetween, merged, shifted, type Span, spansOf, textOf } from "./spans.js"
import { standInSpans } from "./standIn.js"
import { isLoopback, urlsIn } from "./urls.js"
import { isCredentialByName, isSwitch } from "./values.js"

/** What decides which values are secrets. */
export interface SecretRule {
  /** The policy's `secrets.names`: true adds a name, and false takes it out. */
  readonly names: (name: string) => boolean | undefined
  /** The texts of tracked example files. The value that one gives for a name is no secret, unless it has a token's form. */
  readonly examples?: ReadonlyArray<string>
  /** The whole content is the secret, whatever the file's name. */
  readonly isWhole?: boolean
}

export interface Secret {
  readonly name: string
  /** As a program would get it. */
  readonly value: string
  /** The URL's scheme, host and port, or the server that the file gives it for. */
  readonly host?: string
  /** The value is a whole file's content. */
  readonly isWhole?: boolean
  /** The masked file shows the same text elsewhere, as when a password is also the database's name. */
  readonly isShownElsewhere?: boolean
}

/** The parts of URLs that are secrets. The password of a server on loopback is none. */
const urlSecretsIn = (text: string): Array<Span> =>
  urlsIn(text).flatMap(({ isLoopback, password, keys }) =>
    isLoopback || password === undefined ? keys : [password, ...keys]
  )

/** Finds things in the text between its URLs. */
const outsideUrls = (text: string, find: (text: string) => Array<Span>): Array<Span> =>
  gapsBetween(urlsIn(text), text.length).flatMap((gap) => shifted(find(textOf(text, gap)), gap.start))

const randomWordsIn = (text: string): Array<Span> =>
  spansOf(text, /[\w+/~-]{20,}={0,2}/g).filter((span) => isRandom(textOf(text, span)))

/** A password in a sentence, such as "the password is hunter2". */
const toldIn = (text: string): Array<Span> =>
  spansOf(
    text,
    /(?<=\b(?:password|passcode|pin|secret|token|key)(?: is| was|:) )(?=[^ \t\r\n]{0,40}\d)[^ \t\r\n]{4,}/gi
  )

/** The secrets in a comment, a command or any other text that is not a setting. */
export const secretsInText = (text: string): Array<Span> => [
  ...tokensIn(text),
  ...urlSecretsIn(text),
  ...outsideUrls(text, (rest) => [...labelledIn(rest), ...randomWordsIn(rest), ...toldIn(rest)])
]

/** Google's keys for browsers and Supabase's anonymous tokens have a secret's form, and are made to be published. */
const isPublishedToken = (name: string, value: string): boolean =>
  (value.startsWith("AIza") && /FIREBASE|MAPS?_/i.test(name)) ||
  (value.startsWith("eyJ") && Buffer.from(value.split(".")[1] ?? "", "base64url").includes('"role":"anon"'))

const isUrl = (value: string): boolean => /^(?:jdbc:)?[a-z][a-z\d+.-]{0,30}:\/\/[^ \t\r\n]*$/i.test(value)

/** One setting's value, as it is written. */
export interface Written {
  readonly name: string
  readonly text: string
  readonly quote: Quote
  readonly dialect: Dialect
}

/**
 * The parts of a value that would be secrets, before references to variables are set aside. `isListed` is what the
 * policy says of the name.
 */
export const secretParts = ({ name, text, quote, dialect }: Written, isListed: boolean | undefined): Array<Span> => {
  const whole = [{ start: 0, end: text.length }]
  if (isListed !== undefined) return isListed ? whole : []
  if (isPublic(name)) {
    const passwords = urlsIn(text).flatMap((url) => (url.isLoopback ? [] : (url.password ?? [])))
    return hasKnownForm(text) && !isPublishedToken(name, text) ? whole : passwords
  }
  if (isCredentialByName(name, dialect.decode(text, quote)) && (!isUrl(text) || namesPassword(name))) return whole
  if (privateKeysIn(text).length > 0) return whole
  const parts = [
    ...tokensIn(text),
    ...urlSecretsIn(text),
    ...outsideUrls(text, (rest) => [...labelledIn(rest), ...(namesIdentifier(name) ? [] : randomWordsIn(rest))])
  ]
  // A part of a value that has quotes or escapes could not be put back if a script wrote the rest in another way.
  return parts.length > 0 && /["'\\\n]/.test(text) && !text.includes("$(") ? whole : parts
}

const referencesIn = ({ text, quote, dialect }: Written): Array<Span> =>
  quote === "'" && !/^\$\{\w+\}$/.test(text) ? [] : spansOf(text, dialect.reference)

/** The literal in `${NAME:-literal}`, and the secrets in a command. */
const literalsIn = (reference: string): Array<Span> => {
  const start = /^"?\$\{\w+:?[-=+]/.exec(reference)?.[0].length
  return start === undefined ? secretsInText(reference) : [{ start, end: reference.lastIndexOf("}") }]
}

/** The secrets in a value, and the variables that are interpolated into them. */
const withoutReferences = (
  written: Written,
  parts: ReadonlyArray<Span>
): { spans: Array<Span>; uses: Array<string> } => {
  const found = merged(parts).map((part) => {
    const text = textOf(written.text, part)
    const references = referencesIn({ ...written, text })
    const hasLiteral = gapsBetween(references, text.length).some((gap) => /[^ :._/-]/.test(textOf(text, gap)))
    return {
      spans:
        hasLiteral || references.length === 0
          ? [part]
          : references.flatMap((span) => shifted(literalsIn(textOf(text, span)), part.start + span.start)),
      uses: references.flatMap((span) => /^"?\$\{?(\w+)/.exec(textOf(text, span))?.[1] ?? [])
    }
  })
  return { spans: found.flatMap(({ spans }) => spans), uses: found.flatMap(({ uses }) => uses) }
}

const DATABASE =
  /^(.*(?:DB|DATABASE|POSTGRES(?:QL)?|PG|MYSQL|MARIADB|MONGO|REDIS))_?(?:(HOST(?:NAME)?|SERVER)|PASS(?:WORD|WD)?|PWD?)$/

/** The settings such as `DB_PASSWORD` for which the same file says that `DB_HOST` is on loopback. */
const loopbackPasswords = (text: string, settings: ReadonlyArray<Setting>): Set<Setting> => {
  const named = settings.flatMap((setting) => {
    const [, database, host] = DATABASE.exec(canonical(setting.name)) ?? []
    return database === undefined || setting.isCommentedOut ? [] : { setting, database, isHost: host !== undefined }
  })
  const hosts = new Map<string, boolean>()
  for (const { setting, database, isHost } of named)
    if (isHost) hosts.set(database, hosts.get(database) !== false && isLoopback(textOf(text, setting)))
  return new Set(named.flatMap(({ setting, database, isHost }) => (!isHost && hosts.get(database) ? setting : [])))
}

/** Only an example's last value for a name counts, so that a list of guesses in one cannot uncover a password. */
const givenBy = (examples: ReadonlyArray<string>): Set<string> =>
  new Set(
    examples.flatMap((example) => {
      const text = Buffer.from(example).toString("latin1")
      const active = dotenv.settings(text).filter((setting) => !setting.isCommentedOut)
      return [...new Map(active.map((setting) => [setting.name, `${setting.name}=${textOf(text, setting)}`])).values()]
    })
  )

const inSettings = (
  text: string,
  settings: ReadonlyArray<Setting>,
  dialect: Dialect,
  rule: SecretRule
): Array<Span> => {
  const [given, local] = [givenBy(rule.examples ?? []), loopbackPasswords(text, settings)]
  const spans: Array<Span> = []
  /** The names of the variables that are interpolated into a secret. It grows while it is walked. */
  const used = new Set<string>()
  const judge = (setting: Setting, isUsed: boolean): void => {
    const { name, quote, start, end, furthest = end } = setting
    const written = { name, quote, dialect, text: textOf(text, setting) }
    const isListed = rule.names(name)
    const isKnown = given.has(`${name}=${written.text}`) || local.has(setting) || (isUsed && isSwitch(written.text))
    if (isListed !== true && isKnown && !hasKnownForm(written.text)) return
    const found = withoutReferences(written, secretParts(written, isListed ?? (isUsed || undefined)))
    for (const span of shifted(found.spans, start))
      spans.push(span.start === start && span.end === end ? { start, end: Math.max(end, furthest) } : span)
    for (const each of found.uses) used.add(each)
  }
  const byName = new Map<string, Array<Setting>>()
  for (const setting of settings) {
    judge(setting, false)
    if (byName.get(setting.name)?.push(setting) === undefined) byName.set(setting.name, [setting])
  }
  for (const name of used)
    if (!marksCredential(name)) for (const setting of byName.get(name) ?? []) judge(setting, true)
  return spans
}

/** Stand-ins are no secrets, though what is written beside one may be. */
export const besideStandIns = (text: string, spans: ReadonlyArray<Span>): Array<Span> =>
  merged(spans).flatMap((span) => {
    const secret = textOf(text, span)
    const standIns = standInSpans(secret)
    const rest = gapsBetween(standIns, secret.length)
    return shifted(standIns.length === 0 ? rest : rest.filter((gap) => /[^\W_]/.test(textOf(secret, gap))), span.start)
  })

/** Where the secrets of a file of settings lie, in order and apart. */
export const secretSpans = (text: string, dialect: Dialect, rule: SecretRule): Array<Span> => {
  const settings = dialect.settings(text)
  // A setting's name is not searched, though what stands before it on its line is.
  const free = gapsBetween(settings, text.length).flatMap((gap) => {
    const between = textOf(text, gap)
    const next = enclosing(settings, { start: gap.end, end: gap.end })
    const name = next === undefined || hasKnownForm(next.name) ? -1 : between.lastIndexOf(next.name)
    return shifted(secretsInText(name < 0 ? between : between.slice(0, name)), gap.start)
  })
  const keys = privateKeysIn(text).filter((key) => enclosing(settings, key) === undefined)
  return besideStandIns(text, [...inSettings(text, settings, dialect, rule), ...free, ...keys])
}
