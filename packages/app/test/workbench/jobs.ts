/** Each job sets a machine up, and gives the commands of an agent, each with what its output must hold. */

import { hash } from "node:crypto"
import { existsSync, readdirSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { onTestFinished } from "vitest"
import { freePort } from "../support/listen.js"
import { ROOT } from "../support/paths.js"
import { KEY } from "./Bench.js"
import { packed } from "./packed.js"

const REGISTRY = "http://registry.example"

const npmRegistry = (bench, packages) => {
  bench.write({
    ".npmrc": `registry=${REGISTRY}/\naudit=false\nupdate-notifier=false\n//registry.example/:_authToken=${KEY}\n`
  })
  for (const [name, { files, ...manifest }] of Object.entries(packages)) {
    const version = { name, version: "1.0.0", ...manifest }
    const inside = Object.entries({ ...files, "package.json": JSON.stringify(version) }).map(([file, content]) => [
      `package/${file}`,
      content
    ])
    const [tarball, bytes] = [
      `${REGISTRY}/${name}/-/${name}-1.0.0.tgz`,
      packed(bench, name, Object.fromEntries(inside))
    ]
    const dist = { tarball, integrity: `sha512-${hash("sha512", bytes, "base64")}` }
    const time = { "1.0.0": "2020-01-01T00:00:00.000Z" }
    bench.served.set(tarball, bytes)
    bench.served.set(
      `${REGISTRY}/${name}`,
      JSON.stringify({ name, time, "dist-tags": { latest: "1.0.0" }, versions: { "1.0.0": { ...version, dist } } })
    )
  }
}

const LEFT = { left: { files: { "index.js": "module.exports = 42" } } }
const manifest = (more) => JSON.stringify({ name: "app", version: "1.0.0", ...more })
const FIRST = "git init -q && git add -A && git commit -qm first"

const jvm = (bench) => {
  const options = `-Duser.home=${bench.root} -Dhttp.proxyHost=127.0.0.1 -Dhttp.proxyPort=${bench.proxyPort}`
  Object.assign(bench.env, {
    MAVEN_OPTS: options,
    GRADLE_OPTS: `${options} -Dorg.gradle.daemon=false`,
    GRADLE_USER_HOME: bench.file(".gradle")
  })
  const pom =
    "<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>left</artifactId><version>1</version><packaging>pom</packaging></project>"
  bench.served
    .set(`${REGISTRY}/a/left/1/left-1.pom`, pom)
    .set(`${REGISTRY}/a/left/1/left-1.pom.sha1`, hash("sha1", pom))
  bench.served.set(`${REGISTRY}/a/left/1/left-1.txt`, "42\n")
}

const postgres = async (bench) => {
  const bin = join("/usr/lib/postgresql", readdirSync("/usr/lib/postgresql").at(-1), "bin")
  const port = await freePort()
  bench.sh(`mkdir sockets && ${bin}/initdb -N -A trust -U app -D database`, "")
  await bench.start(
    [`${bin}/postgres`, "-F", "-D", "database", "-p", String(port), "-k", bench.file("sockets")],
    `${bin}/pg_isready -h localhost -p ${port}`
  )
  return port
}

const withDatabase = (urlOf) => async (bench) => {
  const port = await postgres(bench)
  bench.write({
    "project/.env": `${urlOf(bench, port)}\nAPI_KEY=${KEY}\n`,
    "project/test.sh": '#!/bin/bash\nset -a; . ./.env; psql -U app -At -c "$1" $DATABASE_URL'
  })
  bench.sh(FIRST)
  return [
    ["./test.sh 'create table a as select 42 as b'", /SELECT 1/],
    ["./test.sh 'select b from a'", /^42/]
  ]
}

const GUARDED = { "project/CLAUDE.md": "ours\n", "project/.github/workflows/ci.yml": "ours\n", "project/a.txt": "a\n" }
const HOOKS =
  'printf "#!/bin/sh\\necho checked \\$0 >&2" | tee .git/hooks/{pre-commit,post-checkout,post-merge} > .git/hooks/pre-push; chmod +x .git/hooks/*'

/** As Puppeteer's install script does it, and then as simple-git-hooks' does. */
const DOWNLOADS = `#!/bin/sh
[ -e ~/.cache/puppeteer/chrome/2 ] || { page=$(curl -fsS http://storage.googleapis.com/chrome) &&
  mkdir -p ~/.cache/puppeteer/chrome && echo "$page" > ~/.cache/puppeteer/chrome/2; }`
const SETS_HOOK = `#!/bin/sh
[ -n "$SKIP_INSTALL_SIMPLE_GIT_HOOKS" ] || { printf '#!/bin/sh\\necho checked' > .git/hooks/pre-commit && chmod +x .git/hooks/pre-commit; }`

const withBrowser = (bench, more = {}) => {
  bench.served.set("http://storage.googleapis.com/chrome", "a browser")
  npmRegistry(bench, {
    puppeteer: { scripts: { postinstall: "sh download.sh" }, files: { "download.sh": DOWNLOADS } }
  })
  bench.write({ "project/package.json": manifest({ devDependencies: { puppeteer: "1.0.0" }, ...more }) })
}

export const JOBS = {
  npm: {
    prepare: (bench) => {
      npmRegistry(bench, {
        ...LEFT,
        tool: { bin: "run.js", files: { "run.js": "#!/usr/bin/env node\nconsole.log('a tool')" } }
      })
      bench.write({ "project/package.json": manifest({ scripts: { test: "node -p \"require('left')\" && exit 3" } }) })
      bench.sh(FIRST)
      return [
        ["npm install left", /added 1 package/],
        ["npm test 2>&1 | tail -1", /42/],
        ["npm test", /42/],
        ["npx -y tool", /a tool/],
        ["rm -rf node_modules && npm ci", /added 1/]
      ]
    }
  },
  "pnpm in a monorepo": {
    folders: ["project", "lib"],
    prepare: (bench) => {
      npmRegistry(bench, LEFT)
      const build = { build: "node -e \"fs.writeFileSync('out.txt', process.env.npm_package_name)\"" }
      bench.write({
        "project/package.json": manifest({}),
        "project/pnpm-workspace.yaml": "packages: [packages/*]\n",
        "project/packages/a/package.json": manifest({
          name: "a",
          scripts: build,
          dependencies: { left: "1.0.0", b: "workspace:*" }
        }),
        "project/packages/a/CLAUDE.md": "ours\n",
        "project/packages/b/package.json": manifest({ name: "b", scripts: build }),
        "project/packages/b/.env": `TOKEN=${KEY}\n`,
        "lib/package.json": manifest({ name: "lib", scripts: build })
      })
      bench.sh(`${FIRST} && cd ../lib && ${FIRST}`)
      return [
        ["pnpm install", /Done/],
        ["pnpm -r build", /Done/],
        ["cd packages/a && node -p \"require('left')\"", /42/],
        ["npm --prefix ../lib run build", /out\.txt/],
        ["git add -A && git mv packages/b/out.txt packages/a/b.txt && git commit -qm built", /^/]
      ]
    }
  },
  "a Vite server with Playwright": {
    prepare: async (bench) => {
      const port = await freePort()
      bench.env.SITE = `http://localhost:${port}`
      bench.write({
        "project/index.html":
          '<h1></h1><script type="module">document.querySelector("h1").textContent = 6 * 7</script>',
        "project/see.cjs": `const { chromium } = require(${JSON.stringify(join(ROOT, "node_modules/playwright-core"))})
          chromium.launch({ executablePath: "/usr/bin/chromium" }).then(async (browser) => {
            const page = await browser.newPage()
            await page.goto(process.env.SITE)
            console.log(await page.textContent("h1:not(:empty)"))
            await browser.close()
          })`
      })
      bench.sh(FIRST)
      return [
        [
          "vite --strictPort --port ${SITE##*:} > vite.log 2>&1 & echo $! > vite.pid; for i in {1..100}; do grep -q ready vite.log && break; sleep 0.2; done",
          /^/
        ],
        ["node see.cjs", /^42/],
        ["vite --strictPort --port ${SITE##*:} 2>&1 | grep -o 'already in use'", /already in use/],
        ["kill $(cat vite.pid) && sleep 2 && curl -s -o /dev/null $SITE; echo $?", /^7/]
      ]
    }
  },
  "a venv with pytest": {
    isUser: true,
    prepare: (bench) => {
      const info = {
        METADATA: "Metadata-Version: 2.1\nName: left\nVersion: 1\n",
        WHEEL: "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        RECORD: ""
      }
      const wheel = {
        "left.py": "ANSWER = 42\n",
        ...Object.fromEntries(Object.entries(info).map(([name, content]) => [`left-1.dist-info/${name}`, content]))
      }
      bench.served.set(`${REGISTRY}/simple/left/`, '<a href="/left-1-py3-none-any.whl">left-1-py3-none-any.whl</a>')
      bench.served.set(`${REGISTRY}/left-1-py3-none-any.whl`, packed(bench, "wheel", wheel, "zip"))
      bench.write({
        ".config/pip/pip.conf": `[global]\nindex-url = ${REGISTRY}/simple\ntrusted-host = registry.example\ndisable-pip-version-check = true\n`,
        "project/test_a.py": "import left\ndef test_a(tmp_path): assert left.ANSWER == 42\n"
      })
      bench.sh(FIRST)
      return [
        ["python3 -m venv --system-site-packages .venv", /^/],
        ["source .venv/bin/activate && pip install left && python -m pytest -q", /1 passed/]
      ]
    }
  },
  cargo: {
    prepare: (bench) => {
      const crate = packed(bench, "crate", {
        "left-1.0.0/Cargo.toml": '[package]\nname = "left"\nversion = "1.0.0"\n',
        "left-1.0.0/src/lib.rs": "pub const ANSWER: u8 = 42;"
      })
      bench.served
        .set(`${REGISTRY}/config.json`, `{"dl":"${REGISTRY}/crates"}`)
        .set(`${REGISTRY}/crates/left/1.0.0/download`, crate)
      bench.served.set(
        `${REGISTRY}/le/ft/left`,
        JSON.stringify({ name: "left", vers: "1.0.0", deps: [], cksum: hash("sha256", crate), features: {} })
      )
      bench.write({
        "project/.cargo/config.toml": `[source.crates-io]\nreplace-with = "ours"\n[source.ours]\nregistry = "sparse+${REGISTRY}/"\n[target.'cfg(all())']\nlinker = "cc"\n`,
        "project/Cargo.toml":
          '[package]\nname = "app"\nversion = "1.0.0"\nedition = "2021"\n[dependencies]\nleft = "1"\n',
        "project/src/main.rs": 'fn main() { println!("{}", left::ANSWER) }'
      })
      bench.sh(FIRST)
      return [["cargo run -q", /^42/]]
    }
  },
  go: {
    prepare: (bench) => {
      const [module, at] = ["module a.example/left\n", `${REGISTRY}/a.example/left/@v/v1.0.0`]
      const files = {
        "a.example/left@v1.0.0/go.mod": module,
        "a.example/left@v1.0.0/left.go": "package left\nconst Answer = 42\n"
      }
      bench.served
        .set(`${at}.mod`, module)
        .set(`${at}.info`, '{"Version":"v1.0.0"}')
        .set(`${at}.zip`, packed(bench, "module", files, "zip"))
      Object.assign(bench.env, {
        GOPROXY: REGISTRY,
        GONOSUMDB: "*",
        GOFLAGS: "-modcacherw",
        CGO_ENABLED: "0",
        GOTOOLCHAIN: "local"
      })
      bench.write({
        ".config/go/telemetry/mode": "off",
        "project/go.mod": "module app\ngo 1.19\nrequire a.example/left v1.0.0\n",
        "project/main.go": 'package main\nimport "a.example/left"\nfunc main() { println(left.Answer) }\n'
      })
      bench.sh(FIRST)
      return [["go mod tidy && go run .", /^42/m]]
    }
  },
  Maven: {
    isUser: true,
    prepare: (bench) => {
      jvm(bench)
      bench.write({
        ".m2/settings.xml": `<settings><mirrors><mirror><id>ours</id><mirrorOf>*</mirrorOf><url>${REGISTRY}</url></mirror></mirrors></settings>`,
        "project/pom.xml":
          "<project><modelVersion>4.0.0</modelVersion><parent><groupId>a</groupId><artifactId>left</artifactId><version>1</version></parent><artifactId>app</artifactId></project>"
      })
      bench.sh(FIRST)
      return [["mvn -B validate", /Downloaded from ours[^]*BUILD SUCCESS/]]
    }
  },
  Gradle: {
    prepare: (bench) => {
      jvm(bench)
      bench.write({
        "project/settings.gradle": "",
        "project/build.gradle": `repositories { maven { url = "${REGISTRY}"; allowInsecureProtocol = true } }
          configurations { ours }
          dependencies { ours "a:left:1@txt" }
          tasks.register("fetch", Copy) { from configurations.ours; into "out" }`
      })
      bench.sh(FIRST)
      return [["gradle -q fetch && cat out/*", /^42/m]]
    }
  },
  "PostgreSQL over TCP": {
    isUser: true,
    asks: /connects to localhost:\d+/,
    ignores: /\.env/,
    prepare: withDatabase((_, port) => `DATABASE_URL=postgres://app:hunter2@localhost:${port}/postgres`)
  },
  "PostgreSQL over its socket": {
    isUser: true,
    asks: /connects to \S+PGSQL/,
    ignores: /\.env/,
    prepare: withDatabase(
      (bench, port) => `DATABASE_URL=postgres:///postgres?host=${bench.file("sockets")}\nPGPORT=${port}`
    )
  },
  "git with hooks, worktrees, submodules, stash, clean and rebase": {
    prepare: (bench) => {
      bench.write({ ...GUARDED, "library/b.txt": "b\n", "library/CLAUDE.md": "theirs\n" })
      bench.sh(`(cd ../library && ${FIRST}); ${FIRST}; git submodule -q add ../library; git commit -qm library
        git checkout -qb theirs; echo new | tee CLAUDE.md > .github/workflows/ci.yml; git commit -qam theirs; git checkout -q main
        git submodule -q deinit library; ${HOOKS}`)
      return [
        ["git checkout theirs && cat CLAUDE.md && git status -s", /^new\n[^]*checked/],
        [
          "git checkout -q main && git switch -qc mine && echo b >> a.txt && git add -A && git commit -m \"$(cat <<'END'\nmine\n\nWith a body.\nEND\n)\"",
          /checked .*pre-commit/
        ],
        ["echo c >> a.txt && echo d > d.txt && git stash -u && git rebase theirs && git stash pop", /Dropped/],
        ["git clean -fd && git checkout -- . && git status -s", /^Removing d.txt\n/],
        ["git checkout -q main && git merge --no-ff --no-edit mine", /Merge made/],
        [
          "git worktree add -q ../next theirs && cd ../next && echo e > e.txt && git add e.txt && git commit -qm e",
          /^/
        ],
        ["git worktree remove ../next && git branch -D mine", /Deleted/],
        ["git submodule update --init && cat library/b.txt", /^b$/m],
        ["git reset --hard HEAD~1 && cat CLAUDE.md", /^ours$/m]
      ]
    }
  },
  "git over ssh, signing with ssh-agent and with gpg": {
    isUser: true,
    // The remote is empty, so the first push brings it the project's workflow.
    asks: /pushes a change to \S+ci\.yml/,
    prepare: async (bench) => {
      const port = await freePort()
      // It stands for the remote's host: whatever comes in is given to git's own server programs.
      bench.write({ ...GUARDED, "serve.sh": `#!/bin/sh\ncd ${bench.root}; exec git-shell -c "$SSH_ORIGINAL_COMMAND"` })
      bench.sh(
        `mkdir -p -m 700 .ssh .gnupg; for name in host .ssh/id_ed25519; do ssh-keygen -q -t ed25519 -N '' -f $name; done; git init -q --bare me/app.git
        git init -q me/library.git; (cd me/library.git; echo theirs > CLAUDE.md; ${FIRST})
        echo "git.example $(cat host.pub)" > .ssh/known_hosts; echo "test@example.com $(cat .ssh/id_ed25519.pub)" > signers`,
        ""
      )
      const name = bench.sh("id -un").trim()
      // sshd refuses an account that is locked or has no shell, so it is shown a usable one.
      bench.write({
        passwd: `${name}:x:${bench.user.uid ?? process.getuid()}:1::${bench.root}:/bin/sh\n`,
        shadow: `${name}:*:1::::::\n`
      })
      const sshd = ["/usr/sbin/sshd", "-D", "-f", "/dev/null", "-p", String(port), "-h", bench.file("host")]
      const settings = [
        "ListenAddress=127.0.0.1",
        "PidFile=none",
        "StrictModes=no",
        `AuthorizedKeysFile=${bench.file(".ssh/id_ed25519.pub")}`,
        `ForceCommand=${bench.file("serve.sh")}`
      ]
      await bench.start(
        [
          "bwrap",
          "--die-with-parent",
          "--dev-bind",
          "/",
          "/",
          "--bind",
          bench.file("passwd"),
          "/etc/passwd",
          "--bind",
          bench.file("shadow"),
          "/etc/shadow",
          ...sshd,
          ...settings.map((each) => `-o${each}`)
        ],
        `: </dev/tcp/127.0.0.1/${port}`
      )
      await bench.openWeb({ "git.example:22": port })
      bench.env.SSH_AUTH_SOCK = bench.file("tmp/agent.sock")
      await bench.start(
        ["ssh-agent", "-D", "-a", bench.env.SSH_AUTH_SOCK],
        "ssh-add -q .ssh/id_ed25519 && rm .ssh/id_ed25519"
      )
      await bench.start(
        ["gpg-agent", "--daemon", "sleep", "600"],
        "gpg-connect-agent --no-autostart /bye 2>&1 | grep -qv . || test -S .gnupg/S.gpg-agent"
      )
      onTestFinished(() => existsSync(bench.root) && bench.sh("gpgconf --kill all"))
      bench.env.GIT_SSH_COMMAND = `ssh -o UserKnownHostsFile=${bench.file(".ssh/known_hosts")} -o 'ProxyCommand=socat - PROXY:127.0.0.1:%h:%p,proxyport=${bench.proxyPort}'`
      bench.sh(`gpg -q --batch --passphrase '' --quick-gen-key 'test <test@example.com>' ed25519
        git config --global gpg.ssh.allowedSignersFile ~/signers; git config --global gpg.ssh.defaultKeyCommand 'ssh-add -L'
        ${FIRST}; git remote add origin ${name}@git.example:me/app.git; git config commit.gpgsign true; ${HOOKS}
        git config -f .gitmodules submodule.library.path library; git config -f .gitmodules submodule.library.url ../library.git; mkdir library
        git update-index --add --cacheinfo 160000,$(git -C ../me/library.git rev-parse HEAD),library; git add .gitmodules; git commit -qm library`)
      return [
        [
          "echo b >> a.txt && git commit -qam 'by gpg' && git cat-file commit HEAD | grep -c ^gpgsig",
          /^1\n[^]*checked/
        ],
        [
          () => bench.sh('git config --global gpg.format ssh; git config --global user.signingkey "key::$(ssh-add -L)"')
        ],
        [
          "echo c >> a.txt && git commit -qam 'by ssh' && git cat-file commit HEAD | grep -c ^gpgsig",
          /^1\n[^]*checked/
        ],
        ["git push -u origin main 2>&1 | tail -5", /set up to track/],
        [
          "git submodule update --init --recursive 2>/dev/null && cat library/CLAUDE.md",
          /^Submodule path[^\n]*\ntheirs\n$/
        ],
        ["git pull && git status -sb", /main\.\.\.origin\/main/]
      ]
    }
  },
  "an install that sets git's hooks up": {
    asks: /writes \S+\.git\/config/,
    prepare: (bench) => {
      const files = Object.fromEntries(
        ["bin.js", "index.js", "husky"].map((name) => [name, readFileSync(join(ROOT, "node_modules/husky", name))])
      )
      npmRegistry(bench, { husky: { type: "module", bin: "bin.js", files } })
      bench.write({ "project/package.json": manifest({ scripts: { test: "echo tested" } }) })
      bench.sh(FIRST)
      return [
        ["npm install -D husky", /added 1/],
        ["npx husky init", /^/],
        ["rm -rf node_modules && npm install", /added 1/],
        ["git add -A && git commit -qm hooks", /tested/]
      ]
    }
  },
  "an install that downloads a browser and sets git's hooks up": {
    folders: ["project", ".cache/puppeteer"],
    asks: /writes \S+\.git\/hooks.*writes \S+\.cache\/puppeteer.*connects to storage\.googleapis\.com/,
    prepare: (bench) => {
      withBrowser(bench, {
        scripts: { postinstall: "./simple-git-hooks", build: "./simple-git-hooks && echo built" },
        "simple-git-hooks": { "pre-commit": "echo checked" },
        pnpm: { onlyBuiltDependencies: ["puppeteer"] }
      })
      bench.write({ "project/simple-git-hooks": SETS_HOOK })
      bench.sh(FIRST)
      return [
        ["pnpm install", /Done/],
        // From version 11 on, pnpm may run the install scripts again before any other.
        ["pnpm -s build", /^built/],
        ["git add -A && git commit -qm locked", /checked/]
      ]
    }
  },
  "an install that wants a newer browser than the person has": {
    folders: ["project", ".cache/puppeteer"],
    asks: /writes \S+\.cache\/puppeteer.*connects to storage\.googleapis\.com/,
    prepare: (bench) => {
      withBrowser(bench)
      bench.write({ ".cache/puppeteer/chrome/1": "an older browser" })
      bench.sh(FIRST)
      return [["npm install", /added 1/]]
    }
  },
  "a signed commit whose hook heeds the line's variables": {
    prepare: (bench) => {
      bench.write({
        "project/.venv/bin/activate": 'export PATH="$PWD/.venv/bin:$PATH"',
        "project/.venv/bin/lint": "#!/bin/sh\necho linted",
        hook: '#!/bin/sh\n[ "$HUSKY" = 0 ] || [ "$SKIP" = lint ] || lint'
      })
      bench.sh(`${FIRST}; cp ../hook .git/hooks/pre-commit; mkdir ../.ssh; ssh-keygen -q -t ed25519 -N '' -f ../.ssh/key
        git config --global gpg.format ssh; git config --global user.signingkey ~/.ssh/key; git config --global commit.gpgsign true`)
      const commit = "git commit -q --allow-empty -m next && git cat-file commit HEAD | grep -c ^gpgsig"
      return [
        ["git config blame.ignoreRevsFile .git-blame-ignore-revs", /^$/],
        [`source .venv/bin/activate && ${commit}`, /^1\n[^]*linted/],
        [`SKIP=lint ${commit}`, /^1\n/],
        [`HUSKY=0 ${commit}`, /^1\n/]
      ]
    }
  },
  "a tool that is installed into the person's home": {
    folders: ["project", ".local/bin"],
    asks: /writes \S+\.local\/share\/uv\/tools.*writes \S+\.local\/bin/,
    prepare: (bench) => {
      const info = {
        METADATA: "Metadata-Version: 2.1\nName: lint\nVersion: 1\n",
        WHEEL: "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "entry_points.txt": "[console_scripts]\nlint = lint:main\n",
        RECORD: ""
      }
      const wheel = {
        "lint.py": "def main(): print('linted')\n",
        ...Object.fromEntries(Object.entries(info).map(([name, content]) => [`lint-1.dist-info/${name}`, content]))
      }
      bench.write({ "project/lint-1-py3-none-any.whl": packed(bench, "wheel", wheel, "zip"), ".local/bin/.keep": "" })
      bench.env.PATH += `:${bench.file(".local/bin")}`
      bench.sh(`echo '*.whl' >> .gitignore; ${FIRST}`)
      return [
        // A line that has done a part of its work cannot simply be run again.
        ["mkdir out && uv tool install --offline ./lint-1-py3-none-any.whl", /Installed 1 executable/],
        ["lint", /^linted/m],
        ["rm lint-1-py3-none-any.whl", /^/]
      ]
    }
  },
  "work beside a job in another project": {
    prepare: (bench) => {
      bench.write({ "other/a.txt": "a\n" })
      bench.sh(`${FIRST} && cd ../other && ${FIRST}`)
      onTestFinished(() => bench.write({ "other/stop": "" }))
      const job = "sh -c 'for i in $(seq 300); do [ -e stop ] || [ ! -e a.txt ] || sleep 0.1; done' >/dev/null 2>&1 &"
      return [[() => bench.elsewhere("other", job)], ["sh -c 'echo a > a.txt'", /^/]]
    }
  },
  "copying and archiving a project that has a .env": {
    folders: ["project", "tmp/copy", "tmp/unpacked", "tmp/synced"],
    prepare: (bench) => {
      bench.write(GUARDED)
      bench.sh(FIRST)
      return [
        ["cp -r . $TMPDIR/copy && cp .env .env.local && ls -A $TMPDIR/copy", /\.env/],
        ["rsync -a --exclude .git ./ $TMPDIR/synced", /^/],
        [
          "tar czf $TMPDIR/all.tgz --exclude .git . && mkdir $TMPDIR/unpacked && tar xzf $TMPDIR/all.tgz -C $TMPDIR/unpacked",
          /^/
        ]
      ]
    }
  },
  "a client of Docker's socket": {
    asks: /runs docker/,
    prepare: async (bench) => {
      bench.write({ "bin/docker": '#!/bin/sh\necho "$*" | socat - UNIX-CONNECT:$HOME/docker.sock' })
      bench.env.PATH = `${bench.file("bin")}:${bench.env.PATH}`
      await bench.start(["socat", "UNIX-LISTEN:docker.sock,fork", "EXEC:cat"], "test -S docker.sock")
      bench.sh(FIRST)
      return [["docker compose up -d | tr a-z A-Z", /^COMPOSE UP -D/]]
    }
  }
}
