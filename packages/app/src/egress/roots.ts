/** The certificate authorities that the person trusts: the system's, and a company's own wherever their tools are told of it. */

import * as Path from "node:path"
import * as Tls from "node:tls"
import type * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { authoritiesNamedIn } from "../classify/authorities.js"
import { holdsOnlyCertificates } from "../classify/secrets/forms.js"
import { lookAround } from "../host/consult.js"
import { CurrentMachine, machineKey } from "../host/CurrentMachine.js"
import { interned, remember } from "../host/watch/Workspace.js"
import { asFailed, type Failed } from "../model/causes.js"
import type { Disk, Surroundings } from "../model/Disk.js"
import { routeTo } from "../workspace/allowList.js"
import { pathsOf, settingsFiles } from "../workspace/toolchains.js"
import { certificatesInStore } from "./javaStore.js"

/** Each names a file that takes the place of the system's bundle. */
export const BUNDLE_VARIABLES: ReadonlyArray<string> =
  "SSL_CERT_FILE CURL_CA_BUNDLE REQUESTS_CA_BUNDLE PIP_CERT GIT_SSL_CAINFO CARGO_HTTP_CAINFO NIX_SSL_CERT_FILE HTTPLIB2_CA_CERTS HEX_CACERTS_PATH".split(
    " "
  )
/** Each names a file of further authorities. */
export const EXTRA_VARIABLES: ReadonlyArray<string> = ["NODE_EXTRA_CA_CERTS", "DENO_CERT"]
export const JVM_VARIABLES: ReadonlyArray<string> = [
  "MAVEN_OPTS",
  "GRADLE_OPTS",
  "SBT_OPTS",
  "JAVA_TOOL_OPTIONS",
  "JDK_JAVA_OPTIONS"
]

const SYSTEM_BUNDLES =
  "/etc/ssl/certs/ca-certificates.crt /etc/pki/tls/certs/ca-bundle.crt /etc/ssl/ca-bundle.pem /etc/ssl/cert.pem".split(
    " "
  )
const JDK_FOLDERS = ".sdkman/candidates/java .jdks .asdf/installs/java .local/share/mise/installs/java"

const STORE_OPTION = /-Djavax\.net\.ssl\.trustStore=["']?([^\s"']+)/g

/** Certificates are their DER bytes in base 64. */
export interface Roots {
  readonly all: ReadonlyArray<string>
  /** Those that the person's variables add for Node. */
  readonly extra: ReadonlyArray<string>
  readonly ofJava: ReadonlyArray<string>
  /** The real paths of the system's bundles and of those that settings name, and of the JDKs' own stores. */
  readonly bundles: ReadonlyArray<string>
  readonly stores: ReadonlyArray<string>
}

const unique = (texts: ReadonlyArray<string>): Array<string> => [...new Set(texts)]

/** A setting of npm's may hold a certificate on one line. */
export const certificatesIn = (text: string): Array<string> =>
  Array.from(text.matchAll(/-----BEGIN CERTIFICATE-----([^-]+)-----END/g), ([, body = ""]) =>
    body.replace(/\s|\\n/g, "")
  )

export const asPem = (certificate: string): string =>
  `-----BEGIN CERTIFICATE-----\n${certificate.replace(/.{1,64}/g, "$&\n")}-----END CERTIFICATE-----\n`

/** The certificates that a file of settings holds or names. */
export const certificatesOfSettings = (path: string, { disk, machine }: Surroundings): Array<string> => {
  const text = disk.text(path)
  const files = authoritiesNamedIn(text, machine.userHome)
  return [/^\s*ca(\[\])?\s*=/m.test(text) ? text : "", ...files.map(disk.text)].flatMap(certificatesIn)
}

const reals = (paths: ReadonlyArray<string>, disk: Disk): Array<string> =>
  unique(paths.flatMap((path) => routeTo(path, disk)).map(({ real }) => real))

const storesOfJdks = ({ machine, disk }: Surroundings): Array<string> => {
  const { JAVA_HOME, PATH = "" } = machine.environment
  const programs = reals(
    PATH.split(Path.delimiter).map((folder) => Path.join(folder, "java")),
    disk
  )
  const installed = ["/usr/lib/jvm", ...pathsOf(JDK_FOLDERS, machine)].flatMap((folder) =>
    disk.names(folder).map((name) => Path.join(folder, name))
  )
  const homes = [...(JAVA_HOME ? [JAVA_HOME] : []), ...programs.map((java) => Path.join(java, "../..")), ...installed]
  return reals(
    homes.flatMap((home) => ["", "jre"].map((below) => Path.join(home, below, "lib/security/cacerts"))),
    disk
  )
}

/** Node has its own, and from 22.15 on it can read the keychain's. */
const ofNode = (kind: "system" | "bundled"): Array<string> =>
  (kind === "bundled"
    ? Tls.rootCertificates
    : ((Reflect.get(Tls, "getCACertificates")?.(kind) ?? []) as Array<string>)
  ).flatMap(certificatesIn)

const look = (around: Surroundings): Roots => {
  const [{ disk, machine }, { environment }] = [around, around.machine]
  const read = (paths: ReadonlyArray<string | undefined>): Array<string> =>
    reals(
      paths.flatMap((path) => path ?? []),
      disk
    ).flatMap((path) => certificatesIn(disk.text(path)))
  const [bundles, stores] = [reals(SYSTEM_BUNDLES, disk), storesOfJdks(around)]
  const settings = settingsFiles(around)
  const named = JVM_VARIABLES.flatMap((name) =>
    Array.from(environment[name]?.matchAll(STORE_OPTION) ?? [], ([, path = ""]) => path)
  )
  const ofTools = settings.flatMap((path) => authoritiesNamedIn(disk.text(path), machine.userHome))
  const [system, extra] = [read(bundles), read(EXTRA_VARIABLES.map((name) => environment[name]))]
  return {
    bundles: unique([...bundles, ...reals(ofTools, disk).filter((path) => holdsOnlyCertificates(disk.text(path)))]),
    stores,
    extra: unique(extra),
    all: unique([
      ...(system.length > 0 ? system : ofNode("bundled")),
      ...(machine.platform === "darwin" ? ofNode("system") : []),
      ...extra,
      ...read([...BUNDLE_VARIABLES, "npm_config_cafile", "NPM_CONFIG_CAFILE"].map((name) => environment[name])),
      ...settings.flatMap((path) => certificatesOfSettings(path, around))
    ]),
    ofJava: unique(
      [...stores, ...named].flatMap((path) =>
        certificatesInStore(disk.part(path, 1 << 22)).map((der) => der.toString("base64"))
      )
    )
  }
}

export const personsRoots: Effect.Effect<Roots, never, FileSystem.FileSystem> = Effect.flatMap(
  CurrentMachine,
  (machine) => remember(["roots", machineKey(machine)], Effect.map(lookAround(look), interned))
)

const contexts = new WeakMap<Roots, Tls.SecureContext>()

/** For our own connections to the real servers. */
export const rootsContext: Effect.Effect<Tls.SecureContext, Failed, FileSystem.FileSystem> = Effect.flatMap(
  personsRoots,
  (roots) =>
    Effect.try({
      try: () => {
        const context =
          contexts.get(roots) ?? Tls.createSecureContext({ ca: unique([...roots.all, ...roots.ofJava]).map(asPem) })
        return (contexts.set(roots, context), context)
      },
      catch: asFailed
    })
)
