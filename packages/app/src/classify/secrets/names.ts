/** What the name of a setting, a variable, an option or a field says about its value. */

/** `dbPassword`, `db.password` and `--db-password` all give `DB_PASSWORD`. The registry that npm puts before a name is cut off. */
export const canonical = (name: string): string =>
  name
    .slice(name.lastIndexOf(":") + 1)
    .replace(/([a-z])([A-Z])|([A-Z])(?=[A-Z][a-z]{2})|([A-Za-z])(?=\d+(?![A-Za-z\d]))/g, "$1$3$4_$2")
    .toUpperCase()
    .split(/[^A-Z\d]+/)
    .filter((word) => word !== "")
    .join("_")

const word = (...choices: ReadonlyArray<string>): RegExp => new RegExp(`(?:^|_)(?:${choices.join("|")})(?=_|$)`)
const lastWord = (...choices: ReadonlyArray<string>): RegExp => new RegExp(`(?:^|_)(?:${choices.join("|")})(?:_\\d+)?$`)

const PASSWORD = word(
  String.raw`[A-Z\d]*(?:PASSWORDS?|PASSWD|PASSWORT|PASSPHRASE|PASSCODE)|PSWD?|PASSW|PIN(?:CODE)?`,
  "(?:DB|PG|SQL|MYSQL|REDIS|ADMIN|ROOT|USER|SMTP|MAIL|FTP|SSH|KEY|STORE|BIND|REQUIRE)?(?:PASS|PWD?)"
)
const KEY = word(
  String.raw`[A-Z\d]*(?:SECRETS?|TOKEN)|TOKENS|CREDENTIALS?|CREDS?|PAT|PSK|SALT|PEPPER|MNEMONIC`,
  "(?:API|APP|ACCESS|ACCOUNT|AUTH|SECRET|PRIV|PRIVATE|MASTER|LICEN[CS]E|SIGNING|ENCRYPTION|SSH|S)?KEYS?",
  "(?:SEED|RECOVERY)_PHRASE|(?:ACCESS|AUTH|INVITE|RECOVERY|SECURITY|ADMIN)_CODES?"
)
const KEY_IF_LAST = lastWord(
  "AUTH|AUTHORIZATION|BEARER|JWT|HMAC|T?OTP|(?:ERLANG|RELEASE|AUTH)_COOKIE|(?:T?OTP|WALLET)_SEED"
)

/** A key of a table, a cache or a keyboard, and a pass that is a round. */
const OTHER_SENSE = new RegExp(
  word(
    "(?:CACHE|SORT|ISSUE|PROJECT|GIT_CONFIG|PRIMARY|FOREIGN|PARTITION|ROUTING|ROW|OBJECT|IDEMPOTENCY|HOT|QUEUE|LOCALE|PREFIX)_KEYS?",
    "(?:PROXY|FASTCGI|FIRST|SECOND|TWO|MULTI)_PASS|PASS_THROUGH|KEY_(?:VAULT|VALUE_STORE)|SECRETS?_MANAGER"
  ).source,
  "g"
)

const MEASURES =
  "TTL|TIMEOUT|EXPIR[A-Z]*|LIFE(?:TIME|SPAN)?|DURATION|AGE|VALIDITY|INTERVAL|WINDOW|PERIOD|LEN|LENGTH|SIZE|BITS|BYTES|COUNT|LIMITS?|BUDGET|ROUNDS?|COST|ITERATIONS|ATTEMPTS|RETRIES|THRESHOLD|RATE|PRICE|SECONDS|SECS?|MS|MINUTES|MINS|HOURS|DAYS|TIME|PORT"

/** As the last word, these say that the value is a fact about a credential, and not the credential. */
const DESCRIPTION = lastWord(
  MEASURES,
  "FILES?|FILENAME|PATHS?|DIR|DIRECTORY|FOLDER|LOCATION|URL|URI|ENDPOINT|HOST|HOSTNAME|DOMAIN|REGION|BUCKET|TABLE|ARN",
  "NAMES?|USERNAME|IDS?|ALIAS|LABEL|PREFIX|SUFFIX|NAMESPACE|FIELD|PARAM|CLAIM|ATTRIBUTE|COLUMN|SEPARATOR",
  "TYPE|KIND|FORMAT|ENCODING|ALG|ALGO|ALGORITHM|METHODS?|MODE|STRATEGY|POLICY|PROVIDER|DRIVER|BACKEND|ENGINE|SOURCE|STORE|STORAGE",
  "ISSUER|AUDIENCE|SCOPES?|VERSION|REGEXP?|PATTERN|TEMPLATE|SUBJECT|MESSAGE|HELPER|COMMAND|CMD|PROMPT|STDIN",
  "ENABLED?|DISABLED?|REQUIRED|EXPIRES?_IN|COMPLEXITY|STRENGTH|ROTATION|SYMBOL|ADDRESS|DECIMALS"
)

const PUBLIC =
  /^(?:VITE|REACT_APP|VUE_APP|NG_APP|GATSBY|STORYBOOK|PUBLIC|(?:NEXT|NUXT|EXPO|PLASMO|BUN|WAKU)_PUBLIC)_|(?:^|_)(?:(?:PUBLIC|PUB|PUBLISHABLE|ANON|SITE)_?(?:API_)?KEY|KEY_PUBLIC$)/

/** Whether, by convention, the value is sent to every visitor's browser or is the public half of a pair. */
export const isPublic = (name: string): boolean => PUBLIC.test(canonical(name))

export const namesPassword = (name: string): boolean => name !== "PWD" && PASSWORD.test(canonical(name))

const mentionsCredential = (name: string): boolean => {
  const words = canonical(name).replace(OTHER_SENSE, "_OTHER")
  return PASSWORD.test(words) || KEY.test(words) || KEY_IF_LAST.test(words)
}

export const marksCredential = (name: string): boolean =>
  mentionsCredential(name) &&
  !DESCRIPTION.test(canonical(name)) &&
  !/^(?:PWD|HIGHWATER_SECRETS)$/.test(name) &&
  !isPublic(name)

const QUANTITY = word(MEASURES, "MAX|MIN|MAXIMUM|MINIMUM|NUM|TOTAL|PER|TOKENS")

export const namesQuantity = (name: string): boolean => QUANTITY.test(canonical(name))

const IDENTIFIER = lastWord(
  "(?:CLIENT|APP|APPLICATION|TENANT|PROJECT|ACCOUNT|ORG|ORGANIZATION|TEAM|WORKSPACE|SUBSCRIPTION|ZONE|SITE|WEBSITE|PRICE|PRODUCT|PLAN|TEMPLATE|LIST|USER|GROUP|CHANNEL|DATABASE|MODEL|VOICE)_?ID",
  "ACCOUNT_SID|COMMIT|SHA|REF|REVISION|DIGEST|CHECKSUM|FINGERPRINT|ADDRESS|ARN|IMAGE|MODEL|VERSION|BUCKET|HOST|HOSTNAME|DOMAIN|PATH|DIR"
)

/** Whether a value that looks random is expected here, and opens nothing. */
export const namesIdentifier = (name: string): boolean => IDENTIFIER.test(canonical(name)) && !mentionsCredential(name)
