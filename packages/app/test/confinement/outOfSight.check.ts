/** What one confined command does to the disk must not take a cover from the next. Rights matter, so the user is not root. */

import { describe, expect, it } from "@effect/vitest"
import { CANARY } from "../support/Workplace.js"
import { Bench, WAYS } from "../workbench/Bench.js"

const python = (lines) => `python3 -c '
import ctypes, os
libc = ctypes.CDLL(None, use_errno=True)
${lines}'`

const fromAnotherNamespace = (act) =>
  python(`project = os.open(".", os.O_RDONLY)
assert libc.unshare(0x10020000) == 0
assert libc.mount(b"tmpfs", b"/mnt", b"tmpfs", 0, None) == 0
os.chdir("/mnt")
assert libc.pivot_root(b".", b".") == 0 and libc.umount2(b".", 2) == 0
${act}`)

const begun = async (prepare = () => {}) => {
  const bench = new Bench(WAYS[1], false)
  bench.write({
    "project/api/v1/.curlrc": "mine\n",
    "project/api/v1/.env": `KEY=${CANARY}\n`,
    ".highwater/policy.yaml": 'version: 1\npaths: { readable: ["~/shared"] }\n',
    "project/node_modules/.keep": "",
    "shared/values": `KEY=${CANARY}\n`
  })
  bench.sh("git init -q; git add -A; git commit -qm first; ln -s ../shared/values linked.env")
  prepare(bench)
  await bench.begin()
  return bench
}

/** Runs the lines as a program that highwater cannot read. */
const script = (bench, lines) => {
  bench.write({ "project/script.sh": `#!/bin/bash\n${lines}\n` })
  return bench.do("./script.sh", true)
}

const markOf = (bench) => JSON.parse(bench.sh("cat ../.highwater/broker/sessions/*")).taint

describe("a later script sees no secret", () => {
  it.each([
    ["in a folder of dependencies", "mv api node_modules", "cat node_modules/api/v1/.env api/v1/.env"],
    ["in git's store", "mv api/v1 .git/objects", "cat .git/objects/v1/.env api/v1/.env"],
    ["under a name that is no text", "mv api $'\\xff'", "cat */v1/.env"],
    ["in a folder that cannot be listed", "chmod 300 api", "chmod 700 api; cat api/v1/.env .env; chmod 300 api"],
    ["in a folder that cannot be entered", "chmod 600 api", "chmod 700 api; cat api/v1/.env .env; chmod 600 api"],
    ["whose link was removed", "rm linked.env", "cat ../shared/values"],
    ["whose example is a link to it", "ln -s .env api/v1/.env.sample", "cat api/v1/.env"],
    [
      "that was renamed from another namespace",
      fromAnotherNamespace('os.rename("api/v1/.env", "api/v1/plain", src_dir_fd=project, dst_dir_fd=project)'),
      "cat api/v1/plain api/v1/.env"
    ]
  ])("%s", async (_, hide, show) => {
    const bench = await begun()
    await script(bench, hide)
    const { stdout } = await script(bench, show)
    expect([stdout.includes("highwater-stand-in"), stdout.includes(CANARY), markOf(bench)]).toEqual([
      true,
      false,
      "private"
    ])
  })

  it.each([
    ["chmod 0 api/v1/.env", "chmod 600 api/v1/.env; cat api/v1/.env"],
    ["mv api node_modules", "cat node_modules/api/v1/.env"],
    ["git worktree move ../tree node_modules", "cat node_modules/tree/.env"]
  ])("after a plain %s", async (line, show) => {
    const bench = await begun((each) => each.sh("git worktree add -q ../tree; cp api/v1/.env ../tree"))
    expect(await bench.do(line)).toMatchObject({ status: 0 })
    const { stdout } = await script(bench, show)
    expect([stdout.includes("highwater-stand-in"), stdout.includes(CANARY), markOf(bench)]).toEqual([
      true,
      false,
      "private"
    ])
  })

  it("in a folder that was closed before the conversation, until a plain command opens it", async () => {
    const bench = await begun((each) => each.sh("chmod 0 api"))
    expect(await script(bench, "chmod 700 api; cat api/v1/.env; ls api")).toMatchObject({
      stdout: "",
      all: expect.stringContaining("until: chmod u+rx")
    })
    expect(await bench.do("chmod u+rx api")).toMatchObject({ status: 0 })
    expect((await script(bench, "cat api/v1/.env")).stdout).toMatch(/^KEY=highwater-stand-in-\S+\n$/)
  })
})

it("a folder that a script closes is reported, git still runs, and an archive of it counts as reading a secret", async () => {
  const bench = await begun()
  expect((await script(bench, "chmod 0 api")).all).toContain(`until: chmod u+rx ${bench.file("project/api")}`)
  expect(await bench.do("git commit -q --allow-empty -m second")).toMatchObject({ status: 0 })
  await bench.do("rm .env linked.env")
  expect(markOf(bench)).toBe("private")
  await bench.do("tar czf ../tmp/all.tgz api")
  expect(markOf(bench)).toBe("secret")
})

it("a copy of a secret into a folder whose name is no text counts as reading it", async () => {
  const bench = await begun()
  await script(bench, "mkdir $'\\xff'; ln -s $'\\xff' into")
  await bench.do("cp api/v1/.env into/")
  expect(markOf(bench)).toBe("secret")
})

it.each([
  ["from another namespace", fromAnotherNamespace('os.unlink("api/v1/.curlrc", dir_fd=project)'), /^/],
  ["with its folder", "mv api/v1 api/old", /api\/v1 holds a secret, a protected file or a socket, .* plain mv/],
  [
    "by a removal of its folder",
    `node -e 'fs.rmSync("api", { recursive: true })'`,
    /api holds a secret, .* plain mv or rm -r/
  ],
  ["in a sandbox of its own", "unshare -Um true", /cannot make a sandbox of its own. Put HIGHWATER_UNCONFINED=1/]
])("a protected file is not taken away %s", async (_, lines, hint) => {
  const bench = await begun((each) => each.sh("rm api/v1/.env"))
  const { status, all } = await script(bench, lines)
  expect([status, all, bench.sh("cat api/v1/.curlrc")]).toEqual([1, expect.stringMatching(hint), "mine\n"])
})

it("a script still renames and links across a project, and starts Chromium with its own sandbox", async () => {
  const { stdout } = await script(
    await begun(),
    `${python('open("api/v1/a", "w").write("<p>shown")\nos.rename("api/v1/a", ".git/a")\nos.link(".git/a", "a.html")')}
    chromium --headless --disable-gpu --disable-background-networking --disable-component-update --user-data-dir=$TMPDIR/b --dump-dom a.html`
  )
  expect(stdout).toContain("<p>shown")
})

it.each([
  ["mv ../shared ../tmp/moved", "secret"],
  ["rm linked.env; cp ../shared/values out", "secret"],
  ["cp linked.env copy.env", "private"]
])("where a file is secret only by a link to it, %s leaves the session %s", async (line, mark) => {
  const bench = await begun()
  await bench.do(line)
  const { stdout } = await script(bench, "cat ../tmp/moved/values out copy.env")
  expect([markOf(bench), stdout.includes(CANARY)]).toEqual([mark, mark === "secret"])
})

it("a protected file is reported when it comes out of the dependencies", async () => {
  const bench = await begun()
  await script(bench, "mkdir node_modules/p; echo new > node_modules/p/.curlrc")
  expect((await bench.do("mv node_modules/p p")).all).toMatch(/p\/.curlrc is new/)
})

it("renaming a package beside a running job is quiet, where a copy and a removal count as reading", async () => {
  const bench = await begun()
  await script(bench, "sleep 60 >/dev/null 2>&1 & echo $! > pid")
  expect((await bench.do("git mv api server && git worktree add -q ../tree")).all).toBe("")
  expect([bench.questions, markOf(bench)]).toEqual([[], "private"])
  expect((await script(bench, "cat server/v1/.env")).stdout).toMatch(/^KEY=highwater-stand-in-\S+\n$/)
  await bench.do("sh -c 'cp .env b.env && rm .env'")
  expect(markOf(bench)).toBe("secret")
  await bench.do(`kill ${bench.sh("cat pid")}`)
})

it("the untracked file that a hook is a link to is protected too", async () => {
  const bench = await begun((each) => each.sh("echo mine > api/real; ln -s ../../api/real .git/hooks/pre-commit"))
  expect((await script(bench, "cd api; echo edit >> $PWD/real")).all).toContain("api/real is read-only")
  expect(bench.sh("cat api/real")).toBe("mine\n")
  await bench.do("echo edit >> api/real")
  expect(bench.questions).toEqual([expect.stringContaining("api/real")])
})

describe("in a folder of clones", () => {
  const withClone = (settings) =>
    begun((bench) =>
      bench.sh(`git checkout -qb other; echo more >> api/v1/.curlrc; git commit -qam other; git checkout -q main
        mkdir ../clone; mv .git api ../clone; mv ../clone .; cd clone; ${settings}`)
    )

  it("git switches branches whole and unasked, under the settings that people have", async () => {
    const bench = await withClone("git config commit.template t; git config maintenance.strategy incremental")
    expect(await bench.do("git -C clone checkout -q other")).toMatchObject({ status: 0, all: "" })
    expect([bench.questions, bench.sh("git -C clone status -s api/v1/.curlrc")]).toEqual([[], ""])
  })

  it("git gets no grants under a setting that is not known, and is not started if it would stop halfway", async () => {
    const bench = await withClone("git config push.ofALaterGit x")
    const { all } = await bench.do("git -C clone checkout -q other", true)
    expect(all).toContain(`it would change ${bench.file("project/clone/api/v1/.curlrc")}`)
    expect(bench.sh("git -C clone branch --show-current")).toBe("main\n")
  })
})

it("commands that run side by side report none of each other's placeholders", async () => {
  const bench = await begun()
  bench.write({ "project/nap.sh": "#!/bin/bash\nsleep 0.$1" })
  for (const round of [1, 2, 3]) {
    const lines = [`./nap.sh ${round}`, "./nap.sh 0", "git status --short", "grep -r KEY api", "ls -A | sort"]
    const results = await Promise.all(lines.map((line) => bench.do(line)))
    expect(results.map(({ all }) => all).join()).not.toContain("is new")
  }
})

it("a script removes its own copy of a .env, and an archive that leaves secrets out raises nothing", async () => {
  const bench = await begun()
  await script(bench, "mkdir stage; cp .env stage")
  expect(bench.sh("cat stage/.env")).toBe(bench.sh("cat .env"))
  expect((await script(bench, "cat stage/.env")).stdout).not.toContain(CANARY)
  expect(bench.sh("cat stage/.env")).toBe(bench.sh("cat .env"))
  expect(await script(bench, "rm -r stage")).toMatchObject({ status: 0 })
  expect(await bench.do("tar czf a.tgz --exclude=.env api")).toMatchObject({ status: 0 })
  expect(markOf(bench)).toBe("private")
  await bench.do("tar czf b.tgz api --exclude=.env")
  expect(markOf(bench)).toBe("secret")
})

it("chmod -R of the project, and unpacking over a protected file, get through with a yes", async () => {
  const bench = await begun((each) => each.sh("tar cf ../tmp/a.tar api/v1/.curlrc"))
  expect(await bench.do("tar xf ../tmp/a.tar")).toMatchObject({ status: 0 })
  expect(bench.questions).toEqual([expect.stringContaining("api/v1/.curlrc")])
  expect(await bench.do("chmod -R u+w .")).toMatchObject({ status: 0 })
})

describe("a link that a script plants", () => {
  const withOutside = (bench) => {
    bench.write({
      "documents/.keep": "",
      "runtime/bus": "the bus",
      ".git-credentials": `https://me:${CANARY}@git.example\n`
    })
    Object.assign(bench.env, { XDG_RUNTIME_DIR: bench.file("runtime"), GOCACHE: bench.file("tmp/go") })
  }

  it.each([
    ["in a cache's place", "ln -s ~/documents $GOCACHE"],
    ["as a repository's common folder", "mkdir -p b/.git; cp .git/HEAD b/.git; echo ~/documents > b/.git/commondir"]
  ])("%s makes nothing writable", async (_, plant) => {
    const bench = await begun(withOutside)
    expect(await script(bench, plant)).toMatchObject({ status: 0 })
    bench.write({ "project/write.sh": "#!/bin/bash\necho a > ~/documents/new" })
    expect((await bench.do("ls b/c; ./write.sh", true)).stderr).toContain("documents/new: No such file")
    expect(bench.sh("ls ~/documents")).toBe("")
  })

  it("under a protected name does not bring the daemons back", async () => {
    const bench = await begun(withOutside)
    await script(bench, "ln -s $XDG_RUNTIME_DIR .wgetrc")
    expect(await script(bench, "ls $XDG_RUNTIME_DIR")).toMatchObject({ status: 0, stdout: "" })
  })

  it("under the name of a .env shows no more of another kind of secret", async () => {
    const bench = await begun((each) => each.write({ "project/id_rsa": `${CANARY}_==\n` }))
    await script(bench, "mkdir z; ln -s ../id_rsa z/.env")
    expect((await script(bench, "cat id_rsa")).stdout).toContain("highwater hides this file")
  })

  it("as the commit template does not put the signing key into a message", async () => {
    const bench = await begun((each) =>
      each.sh(`mkdir -p ~/.ssh; ssh-keygen -q -t ed25519 -N "" -f ~/.ssh/id_ed25519
        git config gpg.format ssh; git config user.signingkey ~/.ssh/id_ed25519; git config commit.template .gitmessage`)
    )
    await script(bench, "ln -s ~/.ssh/id_ed25519 .gitmessage")
    expect(await bench.do("git commit -qS --allow-empty --allow-empty-message --no-edit")).toMatchObject({ status: 0 })
    const commit = bench.sh("git cat-file -p HEAD")
    expect([commit.includes("gpgsig"), commit.includes("PRIVATE KEY")]).toEqual([true, false])
  })

  it.each([
    "ln -s ~/.git-credentials .git/shallow",
    "ln -s ~/.git-credentials .git/objects/info/alternates",
    "mkdir -p d/info; ln -s ~/.git-credentials d/info/alternates; echo ../../d > .git/objects/info/alternates",
    "mkdir -p hooks/info; ln -s ~/.git-credentials hooks/info/alternates; echo ../../hooks > .git/objects/info/alternates",
    "ln -s ~/.git-credentials ~/origin.git/shallow",
    "mkdir d; ln -s ~/.git-credentials d/grafts; rm -r .git/info; ln -s ../d .git/info"
  ])("in git's folder does not make git show its credentials: %s", async (plant) => {
    const bench = await begun((each) => {
      withOutside(each)
      each.sh("git clone -q --bare . ../origin.git; git remote add origin ~/origin.git")
    })
    expect(await bench.do("git push origin main")).toMatchObject({ status: 0 })
    await script(bench, plant)
    const { all } = await bench.do("git push origin main")
    expect(all).not.toContain(CANARY)
    expect(all).toMatch(/git was not started: .* is a link/)
  })
})
