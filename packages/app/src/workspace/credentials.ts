/** The credentials that a program uses and does not show. Its own sandbox has them, and no other. */

import * as Path from "node:path"
import type { Machine } from "../model/Machine.js"
import type { Need } from "../shell/Run.js"

export type Use = Exclude<Need, "processes"> | "signing" | "go"

interface Row {
  /** Below the user's own folder. */
  readonly files: ReadonlyArray<string>
  /** In a project. */
  readonly names?: ReadonlyArray<string>
  readonly variables?: RegExp
  /** Which of the person's agents it may reach. */
  readonly agents?: ReadonlyArray<"ssh" | "gpg" | "keyring">
}

const GIT: Row = {
  files: [".ssh", ".git-credentials", ".config/git/credentials", ".netrc", ".config/gh"],
  variables: /^(GH|GITHUB|GITLAB|GH_ENTERPRISE)_TOKEN$/,
  agents: ["ssh", "keyring"]
}

const TABLE: Readonly<Record<Use, Row>> = {
  git: GIT,
  gh: GIT,
  ssh: { files: [".ssh"], agents: ["ssh"] },
  signing: { files: [".ssh", ".gnupg"], agents: ["ssh", "gpg"] },
  npm: { files: [".npmrc"], names: [".npmrc"] },
  python: { files: [".pypirc", ".config/pypoetry/auth.toml"] },
  cargo: { files: [".cargo/credentials", ".cargo/credentials.toml"] },
  jvm: { files: [".m2/settings.xml", ".m2/settings-security.xml", ".gradle/gradle.properties"] },
  gem: { files: [".gem/credentials", ".bundle/config"] },
  go: { files: [] }
}

/** Below the user's own folder. A secret session sees these, and no other does, wherever their links lead. */
export const CREDENTIAL_PLACES = `.ssh .gnupg .aws .azure .kube .docker .password-store .config/gh .config/gcloud .config/rclone
  .config/op .config/sops .config/git/credentials .git-credentials .netrc .npmrc .pypirc .pgpass .my.cnf .vault-token .terraform.d .terraformrc
  .cargo/credentials .cargo/credentials.toml .gem/credentials .bundle/config .config/pypoetry/auth.toml .m2/settings.xml
  .m2/settings-security.xml .gradle/gradle.properties $KUBECONFIG $GOOGLE_APPLICATION_CREDENTIALS $AWS_SHARED_CREDENTIALS_FILE $GNUPGHOME`

export interface Credentials {
  readonly files: ReadonlyArray<string>
  readonly hasVariable: (name: string) => boolean
  readonly agents: ReadonlyArray<string>
  /** gpg keeps its locks and its agent's socket beside the keys. */
  readonly writable: ReadonlyArray<string>
}

export const credentialsFor = (
  uses: ReadonlyArray<Use>,
  { environment: { SSH_AUTH_SOCK, XDG_RUNTIME_DIR, GNUPGHOME } }: Machine,
  { userHome, projects }: { readonly userHome: string; readonly projects: ReadonlyArray<string> }
): Credentials => {
  const rows = uses.map((use) => TABLE[use])
  const keys = GNUPGHOME || Path.join(userHome, ".gnupg")
  const inRuntime = (name: string): string | undefined => XDG_RUNTIME_DIR && Path.join(XDG_RUNTIME_DIR, name)
  const agents = {
    ssh: [SSH_AUTH_SOCK],
    gpg: [keys, inRuntime("gnupg")],
    keyring: [
      inRuntime("bus"),
      Path.join(userHome, ".cache/git/credential"),
      Path.join(userHome, ".git-credential-cache")
    ]
  }
  return {
    files: rows.flatMap(({ files, names = [] }) => [
      ...files.map((name) => Path.join(userHome, name)),
      ...projects.flatMap((project) => names.map((name) => Path.join(project, name)))
    ]),
    hasVariable: (name) => rows.some(({ variables }) => variables?.test(name)),
    agents: rows.flatMap((row) => row.agents ?? []).flatMap((name) => agents[name].flatMap((path) => path || [])),
    writable: uses.includes("signing") ? [keys] : []
  }
}
