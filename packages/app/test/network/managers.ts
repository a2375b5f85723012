/**
 * Each package manager gets the package `left`, which knows the answer 42. It comes from the public registry, or from a private
 * one that wants the person's token. `publish` uploads the project, with a stranger's token where that is asked for.
 */

import { hash } from "node:crypto"
import { existsSync, readFileSync } from "node:fs"
import { packed } from "../workbench/packed.js"
import { BUN, FROM_NPM } from "../workbench/tools.js"
import { mock } from "./Internet.js"

export const TOKEN = "mine0123456789abcdefXYZ"
export const THEIRS = "theirs0123456789abcdefXYZ"
const PRIVATE = "https://registry.example"

const serveNpm = (bench, web, registry) => {
  const version = { name: "left", version: "1.0.0" }
  const bytes = packed(bench, "left", {
    "package/index.js": "module.exports = 42",
    "package/package.json": JSON.stringify(version)
  })
  const tarball = `${registry}/left/-/left-1.0.0.tgz`
  const dist = { tarball, integrity: `sha512-${hash("sha512", bytes, "base64")}`, shasum: hash("sha1", bytes) }
  const listing = { name: "left", time: { "1.0.0": "2020-01-01T00:00:00.000Z" }, "dist-tags": { latest: "1.0.0" } }
  web.served
    .set(tarball, bytes)
    .set(`${registry}/left`, JSON.stringify({ ...listing, versions: { "1.0.0": { ...version, dist } } }))
}

const ofNpm = (install, publish, { host = "registry.npmjs.org", folder } = {}) => ({
  prepare: (bench, web, isPrivate) => {
    const registry = isPrivate ? PRIVATE : `https://${host}`
    serveNpm(bench, web, registry)
    if (folder !== undefined) bench.env.PATH = `${FROM_NPM}/${folder}/bin:${bench.env.PATH}`
    const own = isPrivate ? `registry=${PRIVATE}/\nalways-auth=true\ncafile=${bench.file("company/ca.pem")}\n` : ""
    const logins = [...new Set([registry, "https://registry.npmjs.org"])].map(
      (url) => `${url.slice(6)}/:_authToken=${TOKEN}\n`
    )
    bench.write({
      ".npmrc": `${own}update-notifier=false\n${logins.join("")}`,
      "company/ca.pem": readFileSync(mock("ca.pem")),
      ".yarnrc": `disable-self-update-check true\nregistry "${registry}/"\n`,
      ".yarnrc.yml": `npmRegistryServer: "${registry}"\nnpmAlwaysAuth: true\nnpmAuthToken: ${TOKEN}\nnodeLinker: node-modules\nenableTelemetry: false\n`,
      "project/package.json": JSON.stringify({
        name: "app",
        version: "1.0.0",
        license: "MIT",
        dependencies: { left: "1.0.0" }
      })
    })
  },
  install: `${install} && node -p "require('left')"`,
  publish,
  asStranger: `mkdir -p ~/.cache/them; sed 's/Token=.*/Token=${THEIRS}/' ~/.npmrc > ~/.cache/them/.npmrc; export HOME=~/.cache/them`
})

const servePython = (bench, web, isPrivate) => {
  const wheelOf = (name) => {
    const info = {
      METADATA: `Metadata-Version: 2.1\nName: ${name}\nVersion: 1\n`,
      WHEEL: "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
      RECORD: ""
    }
    const files = Object.entries(info).map(([file, content]) => [`${name}-1.dist-info/${file}`, content])
    return packed(bench, name, { [`${name}.py`]: "ANSWER = 42\n", ...Object.fromEntries(files) }, "zip")
  }
  const wheel = `${isPrivate ? PRIVATE : "https://files.pythonhosted.org"}/left-1-py3-none-any.whl`
  web.served
    .set(`${isPrivate ? PRIVATE : "https://pypi.org"}/simple/left/`, `<a href="${wheel}">left-1-py3-none-any.whl</a>`)
    .set(wheel, wheelOf("left"))
  bench.write({ "project/dist/app-1-py3-none-any.whl": wheelOf("app") })
}
const SHOW_PYTHON = "PYTHONPATH=build python3 -B -c 'import left; print(left.ANSWER)'"

const POM = (more) => `<project><modelVersion>4.0.0</modelVersion>${more}</project>`

const serveMaven = (bench, web, isPrivate) => {
  const registry = isPrivate ? PRIVATE : "https://repo.maven.apache.org/maven2"
  const pom = POM(
    "<groupId>a</groupId><artifactId>left</artifactId><version>1</version><packaging>pom</packaging><name>42</name>"
  )
  web.served.set(`${registry}/a/left/1/left-1.pom`, pom).set(`${registry}/a/left/1/left-1.pom.sha1`, hash("sha1", pom))
  web.served.set(`${registry}/a/left/1/left-1.txt`, "42\n")
  const options = `-Duser.home=${bench.root} -XX:TieredStopAtLevel=1 -Djavax.net.ssl.trustStore=${mock("ca.jks")} -Djavax.net.ssl.trustStorePassword=secret`
  Object.assign(bench.env, {
    MAVEN_OPTS: options,
    GRADLE_OPTS: `${options} -Dorg.gradle.daemon=false`,
    GRADLE_USER_HOME: bench.file(".gradle")
  })
  return registry
}

export const MANAGERS = {
  npm: ofNpm("npm install", "npm publish"),
  pnpm: ofNpm("pnpm install", "pnpm publish --no-git-checks"),
  "Yarn 1": ofNpm("yarn install", "yarn publish --non-interactive", { host: "registry.yarnpkg.com", folder: "yarn" }),
  Yarn: {
    ...ofNpm("yarn install && rm .yarn/install-state.gz", "yarn npm publish", { host: "registry.yarnpkg.com" }),
    asStranger: `export YARN_NPM_AUTH_TOKEN=${THEIRS}`
  },
  Bun: ofNpm("bun install", "bun publish", { folder: BUN }),
  pip: {
    prepare: (bench, web, isPrivate) => {
      servePython(bench, web, isPrivate)
      Object.assign(bench.env, { PIP_CERT: mock("ca.pem"), PIP_DISABLE_PIP_VERSION_CHECK: "1" })
      bench.write({
        ".config/pip/pip.conf": isPrivate ? `[global]\nindex-url = https://me:${TOKEN}@registry.example/simple\n` : "",
        ".pypirc": `[pypi]\nusername = __token__\npassword = ${TOKEN}\n`
      })
    },
    install: `pip install --target build left && ${SHOW_PYTHON}`,
    publish: "twine upload --non-interactive dist/*",
    asStranger: `export TWINE_PASSWORD=${THEIRS}`
  },
  uv: {
    prepare: (bench, web, isPrivate) => {
      servePython(bench, web, isPrivate)
      Object.assign(bench.env, { SSL_CERT_FILE: mock("ca.pem"), UV_PUBLISH_TOKEN: TOKEN })
      if (isPrivate)
        bench.write({
          ".config/uv/uv.toml": `[[index]]\nurl = "${PRIVATE}/simple"\ndefault = true\n`,
          ".netrc": `machine registry.example login me password ${TOKEN}\n`
        })
    },
    install: `uv pip install --target build left && ${SHOW_PYTHON}`,
    publish: "uv publish --trusted-publishing never",
    asStranger: `export UV_PUBLISH_TOKEN=${THEIRS}`
  },
  Cargo: {
    prepare: (bench, web, isPrivate) => {
      const crate = packed(bench, "crate", {
        "left-1.0.0/Cargo.toml": '[package]\nname = "left"\nversion = "1.0.0"\n',
        "left-1.0.0/src/lib.rs": "pub const ANSWER: u8 = 42;"
      })
      const [index, dl, api] = isPrivate
        ? [PRIVATE, PRIVATE, PRIVATE]
        : ["index.", "static.", ""].map((name) => `https://${name}crates.io`)
      const line = (name) =>
        JSON.stringify({ name, vers: "1.0.0", deps: [], cksum: hash("sha256", crate), features: {} })
      web.served
        .set(`${index}/config.json`, JSON.stringify({ dl, api, "auth-required": isPrivate }))
        .set(`${index}/le/ft/left`, line("left"))
        .set(`${dl}/left/1.0.0/download`, crate)
        .set(
          `PUT ${api}/api/v1/crates/new`,
          (response) => (web.served.set(`${index}/3/a/app`, line("app")), response.end("{}"))
        )
      bench.env.CARGO_HTTP_CAINFO = mock("ca.pem")
      bench.write({
        ".cargo/config.toml": `[registry]\nglobal-credential-providers = ["cargo:token"]\n[registries.corp]\nindex = "sparse+${PRIVATE}/"\n`,
        ".cargo/credentials.toml": `[${isPrivate ? "registries.corp" : "registry"}]\ntoken = "${TOKEN}"\n`,
        "project/Cargo.toml": `[package]\nname = "app"\nversion = "1.0.0"\nedition = "2021"\ndescription = "a"\nlicense = "MIT"\n[dependencies]\nleft = { version = "1"${isPrivate ? ', registry = "corp"' : ""} }\n`,
        "project/src/main.rs": "fn main() {}"
      })
    },
    install: "cargo fetch && cat ~/.cargo/registry/cache/*/left* | tar xzO | grep -o 42",
    publish: "cargo publish --no-verify --allow-dirty",
    asStranger: `export CARGO_REGISTRY_TOKEN=${THEIRS}`
  },
  // Go publishes through git, so it has no upload of its own.
  Go: {
    prepare: (bench, web, isPrivate) => {
      const [module, at] = [
        "module github.com/a/left\n",
        `${isPrivate ? PRIVATE : "https://proxy.golang.org"}/github.com/a/left/@v/v1.0.0`
      ]
      const files = {
        "github.com/a/left@v1.0.0/go.mod": module,
        "github.com/a/left@v1.0.0/left.go": "package left\nconst Answer = 42\n"
      }
      web.served
        .set(`${at}.mod`, module)
        .set(`${at}.info`, '{"Version":"v1.0.0"}')
        .set(`${at}.zip`, packed(bench, "module", files, "zip"))
      Object.assign(bench.env, { GONOSUMDB: "*", GOFLAGS: "-modcacherw", GOTOOLCHAIN: "local" })
      if (isPrivate) bench.env.GOPROXY = `https://me:${TOKEN}@registry.example`
      bench.write({
        ".config/go/telemetry/mode": "off",
        "project/go.mod": "module app\ngo 1.19\nrequire github.com/a/left v1.0.0\n"
      })
    },
    install: "go mod download github.com/a/left && grep -ho 42 ~/go/pkg/mod/github.com/a/*/left.go"
  },
  Maven: {
    prepare: (bench, web, isPrivate) => {
      const registry = serveMaven(bench, web, isPrivate)
      // Debian has the plugin that deploys, and what that needs.
      web.otherwise = (url) => {
        const file = url.replace(registry, "/usr/share/maven-repo")
        return existsSync(file) ? readFileSync(file) : undefined
      }
      const mirror = `<mirrors><mirror><id>corp</id><mirrorOf>*</mirrorOf><url>${PRIVATE}</url></mirror></mirrors>`
      bench.write({
        ".m2/settings.xml": `<settings><servers><server><id>corp</id><username>me</username><password>${TOKEN}</password></server></servers>${isPrivate ? mirror : ""}</settings>`,
        "project/pom.xml": POM(
          "<parent><groupId>a</groupId><artifactId>left</artifactId><version>1</version></parent><artifactId>app</artifactId>"
        )
      })
    },
    install: "mvn -B -q validate && grep -o 42 ~/.m2/repository/a/left/1/left-1.pom",
    publishesPrivately: true,
    publish: `mvn -B -q $SETTINGS org.apache.maven.plugins:maven-deploy-plugin:3.0.0:deploy-file -DpomFile=pom.xml -Dfile=pom.xml -Dpackaging=pom -DrepositoryId=corp -Durl=${PRIVATE}`,
    asStranger: `sed 's/<password>[^<]*/<password>${THEIRS}/' ~/.m2/settings.xml > $TMPDIR/them.xml; SETTINGS="-s $TMPDIR/them.xml"`
  },
  Gradle: {
    prepare: (bench, web, isPrivate) => {
      serveMaven(bench, web, isPrivate)
      const corp = `maven { name = "corp"; url = "${PRIVATE}"; credentials(PasswordCredentials) }`
      bench.write({
        ".gradle/gradle.properties": `corpUsername=me\ncorpPassword=${TOKEN}\n`,
        "project/settings.gradle": "",
        "project/build.gradle": `plugins { id "maven-publish" }
          repositories { ${isPrivate ? corp : "mavenCentral()"} }
          configurations { ours }
          dependencies { ours "a:left:1@txt" }
          publishing { publications { app(MavenPublication) { groupId = "a"; version = "1" } }; repositories { ${corp} } }
          tasks.register("fetch", Copy) { from configurations.ours; into "out" }`
      })
    },
    // Only the project's own script says that the token is for that host.
    asksPrivately: /reads from registry\.example with the key corpPassword/,
    install: "gradle -q fetch && cat out/*",
    publishesPrivately: true,
    publish: "gradle -q $SETTINGS publish",
    asStranger: `SETTINGS=-PcorpPassword=${THEIRS}`
  }
}
