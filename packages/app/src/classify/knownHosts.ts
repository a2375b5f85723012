/** The registries and GitHub, whose requests highwater reads. Adding a host takes a row here, and a case in test/egress/requests.test.ts. */

export interface KnownHost {
  readonly of: "registry" | "github"
  /** The paths to which a POST only reads. */
  readonly posts?: RegExp
  /** The GETs that begin an upload, show a credential, or carry one in their path. */
  readonly except?: RegExp
  /** Its paths name a module on another host, which it then fetches from there. */
  readonly relays?: true
  /** The paths that answer anyone alike, or else not at all. Without it, that holds for all. */
  readonly anonymous?: RegExp
}

const REGISTRY: KnownHost = { of: "registry" }
const GITHUB: KnownHost = { of: "github" }

const NPM: KnownHost = {
  of: "registry",
  posts: /^\/-\/npm\/v1\/security\/(advisories\/bulk|audits(\/quick)?)$/,
  except: /\/-\/(npm\/v1\/tokens|v1\/done|user\/)/i
}

/** For a registry that only the person's settings name. The same token may open the rest of its server, as GitLab's does. */
export const PRIVATE_REGISTRY: KnownHost = {
  of: "registry",
  posts: /\/(-\/npm\/v1\/security\/(advisories\/bulk|audits(\/quick)?)|git-upload-pack)$/,
  except:
    /\/-\/(npm\/v1\/tokens|v1\/done|user\/)|\/api\/(v\d\/)?(security|auth|api_key|\w*tokens?)(\/|\?|$)|^\/api\/v4\/(?![^?]*packages\/)/i
}

const TABLE: Readonly<Record<string, KnownHost>> = {
  "registry.npmjs.org": NPM,
  "registry.yarnpkg.com": NPM,
  "repo.yarnpkg.com": REGISTRY,
  "nodejs.org": REGISTRY,
  "jsr.io": REGISTRY,
  "npm.jsr.io": NPM,
  "pypi.org": REGISTRY,
  "files.pythonhosted.org": REGISTRY,
  "conda.anaconda.org": { of: "registry", except: /^\/t\// },
  "repo.anaconda.com": REGISTRY,
  "crates.io": REGISTRY,
  "index.crates.io": REGISTRY,
  "static.crates.io": REGISTRY,
  "static.rust-lang.org": REGISTRY,
  "proxy.golang.org": { of: "registry", relays: true },
  "sum.golang.org": { of: "registry", relays: true },
  "repo.maven.apache.org": REGISTRY,
  "repo1.maven.org": REGISTRY,
  "plugins.gradle.org": REGISTRY,
  "plugins-artifacts.gradle.org": REGISTRY,
  "services.gradle.org": REGISTRY,
  "api.nuget.org": REGISTRY,
  "rubygems.org": { of: "registry", except: /^\/api\/v\d\/api_key/i },
  "index.rubygems.org": REGISTRY,
  "repo.packagist.org": REGISTRY,
  "repo.hex.pm": REGISTRY,
  "pub.dev": REGISTRY,
  "deb.debian.org": REGISTRY,
  "github.com": {
    of: "github",
    posts: /^\/[\w-]+\/[\w.-]+\/(git-upload-pack|info\/lfs\/objects\/batch)$/,
    except: /git-receive-pack/i
  },
  "api.github.com": {
    of: "github",
    posts: /^\/graphql$/,
    anonymous: /^\/repos\/[\w-]+\/[\w.-]+\/(releases\/(latest|tags\/|assets\/)|tarball|zipball|tags|commits|contents)/
  },
  "raw.githubusercontent.com": GITHUB,
  "codeload.github.com": GITHUB,
  "objects.githubusercontent.com": GITHUB,
  "release-assets.githubusercontent.com": GITHUB,
  "media.githubusercontent.com": GITHUB
}

export const knownHost = (host: string): KnownHost | undefined => (Object.hasOwn(TABLE, host) ? TABLE[host] : undefined)

export const hostsOf = (of: KnownHost["of"]): Array<string> =>
  Object.keys(TABLE).filter((host) => TABLE[host]?.of === of)

/** The hosts of Go modules that show their requests to no module's author. */
const MODULE_HOSTS = new Set(
  `github.com gitlab.com bitbucket.org codeberg.org golang.org go.dev google.golang.org cloud.google.com gopkg.in k8s.io
  sigs.k8s.io helm.sh go.uber.org go.opentelemetry.io go.opencensus.io go.etcd.io go.mongodb.org go.yaml.in gorm.io
  honnef.co mvdan.cc rsc.io filippo.io modernc.org gotest.tools gonum.org dario.cat cel.dev buf.build connectrpc.com`.split(
    /\s+/
  )
)

/** The stranger's host that a relay would ask for this path, if there is one. A path that names none clearly is its own. */
export const relayedTo = (path: string): string | undefined => {
  const rest = path.replace(/^\/sumdb\/sum\.golang\.org(?=\/)/, "")
  if (/^\/(supported|latest|tile\/[\w/]+(\.p\/\d+)?)$/.test(rest)) return undefined
  const [, host = ""] = /^(?:\/lookup)?\/([^/@?]*)/.exec(rest) ?? []
  return /\.\.|%2[ef]|\\/i.test(path) ? "" : MODULE_HOSTS.has(host) ? undefined : host
}
