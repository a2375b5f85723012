/** Where the secrets of a file of settings lie. */

import type { Dialect, Setting } from "./Dialect.js"
import { dotenv, lineEnd } from "./dotenv.js"
import { hasKnownForm, isRandom, privateKeysIn } from "./forms.js"
import { formerValuesIn, secretsInText } from "./inText.js"
import { secretParts, withoutReferences } from "./inValue.js"
import { canonical, marksCredential } from "./names.js"
import type { SecretRule } from "./Secret.js"
import { enclosing, gapsBetween, merged, shifted, type Span, textOf } from "./spans.js"
import { besideStandIns } from "./standIn.js"
import { isLoopback } from "./urls.js"
import { isSwitch } from "./values.js"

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

const inValues = (text: string, settings: ReadonlyArray<Setting>, dialect: Dialect, rule: SecretRule): Array<Span> => {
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

/** A stray line such as `token:x` reads as a setting whose name is the secret. */
const isSecretName = (name: string): boolean =>
  hasKnownForm(name) || (/[a-z]/.test(name) && /\d/.test(name) && isRandom(name))

/** The spans are in order and apart. */
export const secretSpans = (text: string, dialect: Dialect, rule: SecretRule): Array<Span> => {
  const settings = dialect.settings(text)
  const values = merged(inValues(text, settings, dialect, rule))
  const between = gapsBetween(settings, text.length).flatMap((gap) => {
    const next = enclosing(settings, { start: gap.end, end: gap.end })
    const name = next === undefined || isSecretName(next.name) ? -1 : textOf(text, gap).lastIndexOf(next.name)
    const free = text.slice(gap.start, name < 0 ? gap.end : gap.start + name)
    const isAfterSecret = /^["'`]?[ \t]+#/.test(free) && enclosing(values, { start: gap.start, end: gap.start })
    const former = isAfterSecret ? formerValuesIn(free.slice(0, lineEnd(free, 0))) : []
    return shifted([...secretsInText(free), ...former], gap.start)
  })
  const keys = privateKeysIn(text).filter((key) => enclosing(settings, key) === undefined)
  return besideStandIns(text, [...values, ...between, ...keys])
}
