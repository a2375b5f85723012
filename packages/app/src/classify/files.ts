/** The ready lists: what a file is, by its absolute path with forward slashes. Letter case is ignored. */

import { holdsOnlyCertificates } from "./secrets/forms.js"
import { secretSpans } from "./secrets/inSettings.js"
import { npmrc } from "./secrets/toolSettings.js"

export const named = (...patterns: ReadonlyArray<string>): RegExp => new RegExp(`/(${patterns.join("|")})$`, "i")
export const inside = (...patterns: ReadonlyArray<string>): RegExp => new RegExp(`/(${patterns.join("|")})(/|$)`, "i")

const CREDENTIAL_FILE = named(
  String.raw`\.env(\.[^/]*)?|[^/]*\.env|\.envrc|\.dev\.vars`,
  String.raw`[._]netrc|\.(npmrc|pypirc|pgpass|my\.cnf|git-credentials|htpasswd|vault-token)`,
  String.raw`\.docker(/config\.json)?|\.(cargo|gem)/credentials[^/]*|\.gradle/gradle\.properties|\.m2/settings\.xml`,
  String.raw`\.aws(/(credentials|config))?|id_(rsa|dsa|ecdsa|ed25519)(_sk)?|\.?credentials\.json|secrets\.(json|ya?ml|toml)`,
  String.raw`(service-account|client_secret_)[^/]*\.json|[^/]*-firebase-adminsdk-[^/]*\.json|[^/]*_accessKeys\.csv`,
  String.raw`[^/]*\.(pem|key|p12|pfx|jks|keystore|kdbx|tfvars|tfvars\.json)|wp-config\.php|local\.settings\.json`,
  String.raw`[^/]*\.tfstate((\.\d+)?\.backup)?|([^/]*\.)?kubeconfig|kubeconfig\.ya?ml|sops/age/keys\.txt`,
  String.raw`opencode/(mcp-)?auth\.json|\.copilot/config\.json|github-copilot/(apps|hosts|oauth)\.json`,
  // A client's config holds its servers' tokens.
  String.raw`\.(mcp|claude)\.json|claude_desktop_config\.json|(\.cursor|\.vscode|User)/mcp\.json|mcp[-_]config\.json`,
  String.raw`\.codex/(auth\.json|config\.toml)|\.gemini/(settings|oauth_creds|mcp-oauth-tokens)\.json`,
  String.raw`\.[a-z_]*_history|\.z?history|fish_history|ConsoleHost_history\.txt`,
  String.raw`etc/shadow|proc/.*/environ`
)
const CREDENTIAL_FOLDER = inside(
  String.raw`\.(ssh|azure|gnupg|kube|password-store)|\.aws/(sso|cli|login)|\.config/(gcloud|gh|rclone|op)|\.codex/shell_snapshots`
)
const PUBLIC_HALF = named(
  String.raw`\.env(\.[^/]*)?\.(example|sample|template|dist|schema)|\.env\.(example|sample|template)\.[^/]*|\.env\.d\.ts`,
  String.raw`(example|sample|template|[^/]*[.-](example|sample|template))\.env`,
  String.raw`[^/]*\.pub|known_hosts(\.old)?|authorized_keys`
)
const CERTIFICATE = named(String.raw`(fullchain|chain|cert|cacert|ca|ca-bundle|ca-certificates)\d*\.pem`)

/** Whether only the file's form can tell if it holds a credential. */
export const needsLook = (path: string): boolean => /\/(\.npmrc|[^/]*\.pem)$/i.test(path)

/** For a file that needs a look. */
export const holdsCredential = (path: string, content: string): boolean =>
  /\.pem$/i.test(path)
    ? !holdsOnlyCertificates(content)
    : content.includes("\0") || secretSpans(content, npmrc, { names: () => undefined }).length > 0

/** `looked` is what `holdsCredential` said, if the file could be read. */
export const isCredential = (path: string, looked?: boolean): boolean =>
  looked ??
  ((CREDENTIAL_FILE.test(path) || CREDENTIAL_FOLDER.test(path)) && !PUBLIC_HALF.test(path) && !CERTIFICATE.test(path))

const FOREIGN = inside(
  String.raw`Mail Downloads|\.playwright-mcp|node_modules|bower_components|site-packages|vendor|\.venv`,
  // Wherever a package manager keeps what it has fetched.
  String.raw`pkg/mod|\.cargo/(registry|git)|\.m2/repository|\.gradle/caches|\.nuget/packages|\.pub-cache|\.npm|dist-packages`,
  String.raw`\.?pnpm[-/]store|\.yarn/(berry|cache|unplugged)|\.bun/install|\.cache/(uv|pip|pypoetry|deno|yarn|pnpm|composer)|gems/[\d.]+/gems`
)

/** Whether a stranger may have written it. A folder of downloads counts right below a user's own, and not in a project. */
export const isForeign = (path: string, userHome: string): boolean =>
  FOREIGN.test(path) ||
  /^\/downloads(\/|$)/i.test(path.startsWith(userHome) ? path.slice(userHome.length) : "") ||
  /\/(home|Users)\/[^/]+\/(OneDrive\/)?Downloads(\/|$)/i.test(path) ||
  /(?<!\/(src|app|pages|components|views|public)(\/.*)?)\/Downloads(\/|$)/.test(path)

/** Folders of dependencies. No search for credentials or protected files goes into one. */
export const DEPENDENCIES: ReadonlySet<string> = new Set(["node_modules", ".venv", "site-packages", "__pycache__"])
