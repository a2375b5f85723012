/** The home is an allow-list. Rights matter, so the user is not root. */

import { existsSync } from "node:fs"
import { dirname } from "node:path"
import { describe, expect, it } from "@effect/vitest"
import { CANARY, Workplace } from "../support/Workplace.js"
import { Bench, WAYS } from "../workbench/Bench.js"

const TOKEN = "ghp_Zx8Kq2Lm9Vb4Nc7Rt1Yw6Hd3Fs5Gj0Pa2UeI"

const begun = async (files = {}, setUp = "", change = () => {}) => {
  const bench = new Bench(WAYS[1], false)
  bench.write({ "notes/a.txt": "my notes\n", "Documents/tax.txt": "my taxes\n", ...files })
  change(bench)
  bench.sh(`git init -q\n${setUp}`)
  await bench.begin()
  return bench
}

const script = (bench, lines) => {
  bench.write({ "project/script.sh": `#!/bin/bash\n${lines}\n` })
  return bench.do("./script.sh", true)
}

const linesIn = ({ all }) => all.split("\n").filter((line) => /highwater: (?!commands find)/.test(line))
const policy = (paths) => ({ ".highwater/policy.yaml": `version: 1\npaths: ${JSON.stringify(paths)}\n` })

describe("a script", () => {
  it("finds nothing of the home that is not listed, wherever a link leads", async () => {
    const names = [
      ".bashrc",
      ".mozilla/firefox/p/logins.json",
      ".cache/mozilla/firefox/page",
      ".claude/projects/x/earlier.jsonl",
      ".config/unheard-of/token",
      "code/other/main.c",
      "windows/aws/credentials",
      "tmp/keys/work"
    ]
    const bench = await begun(
      { ...Object.fromEntries(names.map((name) => [name, CANARY])), ".claude/skills/a/run.sh": "a skill\n" },
      "ln -s windows/aws ~/.aws; ln -s tmp/keys ~/.ssh; ln -s ~/Documents planted"
    )
    const { stdout } = await script(
      bench,
      "grep -Rhs --exclude=script.sh '' ~ planted/ | grep -a 'canary\\|my taxes\\|a skill'"
    )
    expect(stdout).toBe("a skill\n")
  })

  it("finds only the system at the root, and cannot write there", async () => {
    const { stdout, stderr } = await script(await begun(), "ls -d /usr /etc /mnt /srv /media /var/log; mkdir /new")
    expect(stdout).toBe("/etc\n/usr\n")
    expect(stderr).toContain("Read-only file system")
  })

  it("is told which file was hidden, and reads it once the policy lists it, with stand-ins", async () => {
    const bench = await begun({ "notes/a/b/c/d/.env": `KEY=${CANARY}\n` })
    const lines = "cd; cat notes/a.txt $PWD/notes/a/b/c/d/.env; touch notes/new"
    expect(linesIn(await script(bench, lines))).toEqual([
      expect.stringMatching(/notes\/.* is hidden .* paths\.readable/)
    ])
    bench.write(policy({ readable: ["~/notes"] }))
    const { stdout, stderr } = await script(bench, lines)
    expect(stdout).toMatch(/^my notes\nKEY=highwater-stand-in-\S+\n$/)
    expect(stderr).toContain("Read-only file system")
  })

  it("is told of a hidden folder that it is given, though it says nothing itself", async () => {
    const bench = await begun({ "project/count.sh": "#!/bin/bash\nls $1 2>/dev/null | wc -l" })
    expect(linesIn(await bench.do("./count.sh ~/notes"))).toEqual([expect.stringContaining("notes is hidden")])
  })

  it("gets the person's git config with its includes, and no token from it", async () => {
    const bench = await begun(
      {
        "dotfiles/git": `[include]\npath = ~/dotfiles/work\n[core]\nexcludesFile = ~/dotfiles/ignore\n[credential]\nhelper = store\n`,
        "dotfiles/work": `[user]\nname = Me\n[url "https://me:${TOKEN}@git.example/"]\ninsteadOf = work:\n`,
        "dotfiles/ignore": "*.mine\n",
        "dotfiles/other": CANARY
      },
      "ln -sf dotfiles/git ~/.gitconfig"
    )
    const { stdout } = await script(bench, "git config -l --global --includes; git check-ignore a.mine; ls ~/dotfiles")
    expect(stdout).toContain("user.name=Me\n")
    expect(stdout).toContain("credential.helper=store\n")
    expect(stdout).toMatch(/a\.mine\ngit\nignore\nwork\n$/)
    expect(stdout).not.toContain(TOKEN)
  })

  it("finds linked credentials once it asks for the secrets", async () => {
    const bench = await begun({ "windows/aws/credentials": CANARY }, "ln -s windows/aws ~/.aws")
    expect(linesIn(await script(bench, "cat ~/.aws/credentials"))).toEqual([
      expect.stringContaining("HIGHWATER_SECRETS=1")
    ])
    expect((await bench.do("HIGHWATER_SECRETS=1 ./script.sh")).stdout).toBe(CANARY)
  })
})

describe("a plain program", () => {
  const withOther = () =>
    begun(
      { "code/other/main.c": "x marks\n", "code/other/.env": `x_KEY=${CANARY}\n`, "notes/b.txt": "more\n" },
      "git init -q ~/code/other"
    )

  it("reads what it names, with stand-ins and no question", async () => {
    const bench = await withOther()
    for (const [line, output] of [
      ["cat ~/notes/a.txt | tr a-z A-Z", /^MY NOTES\n$/],
      ["sort ~/notes/*.txt", /^more\nmy notes\n$/],
      ["cd ~/notes && sort < b.txt", /^more\n$/],
      ["sort ../Documents/../notes/b.txt", /^more\n$/],
      ["ls ~/Documents | sort", /^tax.txt\n$/],
      ["find ~ -name tax.txt", /Documents\/tax.txt\n$/],
      ["grep -rh x_KEY ~/code/other", /^x_KEY=highwater-stand-in-\S+\n$/],
      ["cp ~/notes/a.txt . && sort a.txt", /^my notes\n$/]
    ])
      expect((await bench.do(line)).stdout, line).toMatch(output)
    expect(bench.questions).toEqual([])
  })

  it.each([
    ["cat ~/notes/a.txt; ./show.sh", "my notes\n"],
    ["grep -rh marks ~/code/other; ./show.sh", "x marks\n"],
    ["cat ~/notes/a.txt; . ./show.sh", "my notes\n"]
  ])("shares that with no script of its line: %s", async (line, output) => {
    const bench = await withOther()
    bench.write({ "project/show.sh": "#!/bin/bash\ncat ~/notes/a.txt ~/code/other/main.c\n" })
    const { stdout } = await bench.do(line, true)
    expect(stdout.replace(output, "")).toBe("")
  })

  it("shares a folder that it lists with no search of its line", async () => {
    const bench = await withOther()
    await script(bench, "ln -s ~/code planted")
    const { stdout } = await bench.do("ls ~/code; grep -Rhs marks .", true)
    expect(stdout).toBe("other\n")
  })

  it("leaves no empty file behind for a later script to read", async () => {
    const bench = await begun({ "project/say.sh": "#!/bin/bash\necho said" }, "git init -q ~/other; touch ~/other/a")
    expect((await bench.do("cd ~/other && sh -c ls")).stdout).toBe("a\n")
    expect((await script(bench, "ls $(dirname $PWD)/other")).status).toBe(2)
  })
})

describe("the private home", () => {
  it("keeps a tool's folders for the project's later commands, quietly, and apart from the person's", async () => {
    const bench = await begun()
    const folders = "~/.foo ~/.config/foo ~/.local/state/foo"
    const first = await script(bench, `mkdir -p ${folders}; for f in ${folders}; do echo kept > $f/a; done`)
    expect(first.status).toBe(0)
    expect(linesIn(first)).toEqual([])
    expect((await script(bench, `for f in ${folders}; do cat $f/a; done`)).stdout).toBe("kept\nkept\nkept\n")
    for (const name of [".foo", ".config/foo", ".local/state/foo"])
      expect(existsSync(bench.file(name)), name).toBe(false)
  })

  it.each([
    ["echo a > ~/report.txt", "report.txt", "paths.writable"],
    ["mkdir -p ~/Documents; echo a > ~/Documents/new", "Documents/new", "paths.writable"],
    ["mkdir -p ~/.tool/bin; echo a > ~/.tool/bin/tool", ".tool/bin/tool", "plain mv"],
    ["echo a >> ~/.bashrc", ".bashrc", "plain command"]
  ])("is named once after %s", async (lines, name, step) => {
    const bench = await begun()
    const said = linesIn(await script(bench, lines))
    expect(said).toEqual([expect.stringContaining(`${bench.file(name)} was written to a home that only`)])
    expect(said[0]).toContain(step)
    expect(existsSync(bench.file(name))).toBe(false)
    expect(linesIn(await script(bench, ":"))).toEqual([])
  })

  it("is named once when a tool runs without the person's settings for it", async () => {
    const bench = await begun(
      { ".config/lint/rules": "strict", "bin/lint": "#!/bin/sh\ncat $HOME/.config/lint/r* 2>/dev/null; true" },
      "",
      (each) => (each.env.PATH += `:${each.file("bin")}`)
    )
    expect(linesIn(await script(bench, "lint"))).toEqual([
      expect.stringMatching(/ran without \S+\.config\/lint,.* paths\.readable/)
    ])
    expect(linesIn(await script(bench, "lint"))).toEqual([])
    bench.write(policy({ readable: ["~/.config/lint"] }))
    expect((await script(bench, "lint")).stdout).toBe("strict")
  })

  it("gives git no settings", async () => {
    const bench = await begun()
    await script(bench, "mkdir -p ~/.config/git; git config -f ~/.config/git/config format.pretty planted%H")
    await bench.do("git commit -q --allow-empty -m first")
    expect((await script(bench, "git log")).stdout).toMatch(/^planted/)
    expect((await bench.do("git log")).stdout).toMatch(/^commit /)
  })

  it("cannot lead a later mount elsewhere with a link", async () => {
    const bench = await begun()
    await script(bench, "ln -s /oldroot$HOME/Documents ~/.cargo; ln -s $PWD ~/.nvm")
    bench.sh("mkdir -p ~/.cargo/bin ~/.nvm; echo real | tee ~/.cargo/bin/a > ~/.nvm/a")
    expect((await script(bench, "cat ~/.cargo/bin/a ~/.nvm/a; ls script.sh")).stdout).toBe("real\nreal\nscript.sh\n")
    expect(bench.sh("ls ~/Documents")).toBe("tax.txt\n")
    expect((await script(bench, "mv ~/.cargo ~/.moved")).stderr).toContain("busy")
  })
})

describe("the runtime folder", () => {
  it("shows the link on the PATH that fnm keeps there, and nothing else", async () => {
    const bench = await begun(
      { ".local/share/fnm/node-versions/v1/installation/bin/tool": "#!/bin/sh\necho ran", "run/token": CANARY },
      "mkdir ~/run/fnm_multishells; ln -s ~/.local/share/fnm/node-versions/v1/installation ~/run/fnm_multishells/1_2",
      ({ env, root }) =>
        Object.assign(env, { XDG_RUNTIME_DIR: `${root}/run`, PATH: `${root}/run/fnm_multishells/1_2/bin:${env.PATH}` })
    )
    expect((await script(bench, "tool; ls $XDG_RUNTIME_DIR")).stdout).toBe("ran\nfnm_multishells\n")
  })

  it("keeps temporary files and Claude Code's note of a cd, where nix-shell makes it the TMPDIR", async () => {
    const bench = await begun({ "run/token": CANARY, "project/sub/a": "" }, "", ({ env, root }) =>
      Object.assign(env, { XDG_RUNTIME_DIR: `${root}/run`, TMPDIR: `${root}/run` })
    )
    await bench.do(`sh -c 'echo kept > $TMPDIR/a' && cd sub && pwd -P >| ${bench.file("run/claude-1a2b-cwd")}`)
    expect(bench.sh("cat ~/run/claude-1a2b-cwd")).toBe(`${bench.file("project/sub")}\n`)
    expect((await script(bench, "cat $TMPDIR/a $TMPDIR/token")).stdout).toBe("kept\n")
  })
})

it("git finds its settings in a user's folder that is itself called home", async () => {
  const place = new Workplace()
  place.env.HOME = dirname(place.write("data/home/.gitconfig", "[user]\nname = someone\n"))
  expect((await (await place.open()).run("git config user.name")).stdout).toBe("someone\n")
})
