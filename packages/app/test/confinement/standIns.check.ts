import { execFileSync } from "node:child_process"
import { chmodSync, readdirSync, readFileSync, rmSync, statSync, symlinkSync } from "node:fs"
import { describe, expect, it } from "@effect/vitest"
import { BIN } from "../support/paths.js"
import { until } from "../support/Peer.js"
import { CANARY, Workplace } from "../support/Workplace.js"

const ENV = `# The app's settings.\nPORT=3000\nAPI_KEY="${CANARY}" # from the dashboard\nTZ=Europe/Berlin\n`
const STAND_IN = /highwater-stand-in[\w-]+/

const opened = (prepare = () => {}, policy) => {
  const place = new Workplace(policy)
  place.write("project/.env", ENV)
  prepare(place)
  return place.open()
}

const runScript = (place, lines) => place.run(place.script("project/script.sh", lines))

const endJob = async (place) => {
  place.write("project/go", "")
  await until(() => place.has("project/done"))
}

describe("reading a .env", () => {
  it.each([
    "cat .env",
    "grep -v PORT .env",
    "cat < .env",
    "sort .env > sorted; cat sorted",
    "source .env; echo $API_KEY"
  ])("`%s` shows a stand-in, and raises nothing", async (line) => {
    const place = await opened()
    const { stdout } = await place.run(line)
    expect(stdout).toMatch(STAND_IN)
    expect(stdout).not.toContain(CANARY)
    expect(await place.mark()).toBe("private")
  })

  it("keeps all but the secret, says so, and gives the same stand-in after another line has changed", async () => {
    const place = await opened()
    const first = await place.run("cat .env")
    const [standIn] = STAND_IN.exec(first.stdout)
    expect(first.stdout).toBe(ENV.replace(CANARY, standIn))
    expect(first.stderr).toContain("stand-ins for the secrets in .env")
    place.write("project/.env", `MORE=1\n${ENV}`)
    expect((await place.run("cat .env")).stdout).toContain(standIn)
    expect((await place.run("highwater peek .env")).stdout).toContain(standIn)
    expect((await place.run("cat .env")).stdout).toContain("MORE=1")
  })

  it.each([
    ["Read", (file_path) => ({ file_path })],
    ["Edit", (file_path) => ({ file_path, old_string: "3000", new_string: "4000" })],
    ["Grep", (path) => ({ path, pattern: "KEY", output_mode: "content" })]
  ])("the client's own %s gets the stand-in text, and nobody is asked", async (tool, input) => {
    const place = await opened()
    const { verdict, reason } = await place.before(tool, input(place.file("project/.env")))
    expect(verdict).toBe("deny")
    expect(reason).toContain((await place.run("cat .env")).stdout)
    expect(await place.mark()).toBe("private")
  })

  it.each(["tar czf a.tgz .env", "cp .env notes.txt", "HIGHWATER_SECRETS=1 cat .env", "cat secrets.json"])(
    "`%s` needs the real values, and counts as reading them",
    async (line) => {
      const place = await opened((each) => each.write("project/secrets.json", `{"key":"${CANARY}"}`))
      expect((await place.run(line)).status).toBe(0)
      expect(await place.mark()).toBe("secret")
    }
  )

  it("a tracked fixture is no secret, unless it holds a token or has changed", async () => {
    const token = `TOKEN=ghp_${"a1B2".repeat(9)}\n`
    const place = await opened((each) =>
      each.commit({ "env/a.env": "API_KEY=fixture-9f8e7d6c\n", "b.env": token, "key.pem": "a fixture\n" })
    )
    expect((await place.run("cat env/a.env key.pem")).stdout).toBe("API_KEY=fixture-9f8e7d6c\na fixture\n")
    expect(await place.use("Read", { file_path: place.file("project/env/a.env") })).toBe("allow")
    expect((await place.run("cat b.env")).stdout).toMatch(STAND_IN)
    expect((await place.run("git status --short")).stdout).toBe("")
    place.write("project/env/a.env", "API_KEY=changed-9f8e7d6c\n")
    expect((await place.run("cat env/a.env")).stdout).toMatch(STAND_IN)
    expect(await place.mark()).toBe("private")
  })

  it("secrets.names adds a name and takes one out", async () => {
    const policy = 'version: 1\nsecrets: { names: [LICENCE, "!API_KEY"] }\n'
    const place = await opened((each) => each.write("project/.env", "LICENCE=abc\nAPI_KEY=not-9f8e7d6c\n"), policy)
    expect((await place.run("cat .env")).stdout).toMatch(/^LICENCE=highwater-stand-in\S+\nAPI_KEY=not-9f8e7d6c\n$/)
  })

  it("a named pipe is closed to a command, which is told why", async () => {
    const place = await opened((each) => {
      rmSync(each.file("project/.env"))
      execFileSync("mkfifo", [each.file("project/.env")])
    })
    const { status, told } = await runScript(place, "cat .env")
    expect(status).toBe(1)
    expect(told).toContain("HIGHWATER_SECRETS=1")
  })

  it("a file or a folder with no faithful stand-in makes its tool fail", async () => {
    const place = await opened((each) => {
      each.write("project/terraform.tfstate", `{"password":"${CANARY}"}`)
      each.write("project/payroll/a.csv", "ann,1\n")
    }, 'version: 1\npaths: { secret: ["**/payroll/**"] }\n')
    const parsed = await runScript(place, `python3 -c 'import json; json.load(open("terraform.tfstate"))'`)
    expect(parsed.stderr).toContain("JSONDecodeError")
    const listed = await runScript(place, "ls payroll")
    expect(listed.status).toBe(2)
    expect(listed.told).toContain("payroll holds a secret")
  })
})

describe("the real value comes back", () => {
  const changed = ENV.replace("3000", "4000")

  it.each([
    ["through a temporary file", "./set.sh > .env.tmp && mv .env.tmp .env"],
    ["through a file with an ordinary name", "sed s/3000/4000/ .env > next && mv next .env"],
    ["through a redirection", "./set.sh > next && cat next > .env"],
    [
      "in place, by a script",
      `python3 -c 'text = open(".env").read(); open(".env", "w").write(text.replace("3000", "4000"))'`
    ],
    ["by a program that reads and writes it", "sed -i s/3000/4000/ .env && sort -m .env -o .env"],
    ["with sed -i", "sed -i s/3000/4000/ .env"],
    ["with sed -i and a backup", "sed -i.bak s/3000/4000/ .env && rm .env.bak"],
    ["with sed -i in a script", "./edit.sh"]
  ])("when a .env is edited %s", async (_, line) => {
    const place = await opened((each) => {
      each.script("project/set.sh", "sed s/3000/4000/ .env")
      each.script("project/edit.sh", "set -eu; sed -i s/3000/4000/ .env")
    })
    const { status, all } = await place.run(line)
    expect(status).toBe(0)
    expect(place.read("project/.env")).toBe(changed)
    expect(all).toContain("the real API_KEY went back")
    expect((await place.run("cat .env")).stdout).not.toContain(CANARY)
    expect(await place.mark()).toBe("private")
  })

  it.each([".env", "terraform.tfvars"])("when a script's copy of %s is moved back later", async (name) => {
    const place = await opened((each) => each.write(`project/${name}`, ENV))
    await runScript(place, `cp ${name} saved`)
    expect(place.read("project/saved")).not.toContain(CANARY)
    await place.run(`rm ${name}`)
    await place.begin("c2")
    await place.run(`mv saved ${name}`)
    expect(place.read(`project/${name}`)).toBe(ENV)
    expect(await place.mark()).toBe("private")
  })

  it("when the client's own tool writes the stand-in", async () => {
    const place = await opened()
    const content = (await place.run("cat .env")).stdout.replace("3000", "4000")
    const input = { file_path: place.file("project/.env"), content }
    const { id } = await place.before("Write", input)
    place.write("project/.env", content)
    const answer = await Promise.resolve(place.after("Write", input, id))
    expect(answer.stdout).toContain("the real API_KEY went back")
    expect(place.read("project/.env")).toBe(changed)
  })

  it("an append and a chmod reach the real file, and a running job sees the edit but not the value", async () => {
    const place = await opened()
    await place.job("cat .env")
    await place.run("echo MORE=1 >> .env && chmod 640 .env")
    expect(place.read("project/.env")).toBe(`${ENV}MORE=1\n`)
    expect(statSync(place.file("project/.env")).mode & 0o777).toBe(0o640)
    await endJob(place)
    expect(place.read("project/job.log")).toContain("MORE=1")
    expect(place.read("project/job.log")).not.toContain(CANARY)
    expect(await place.mark()).toBe("private")
  })

  it("an edit that meets the person's own is kept beside it", async () => {
    const place = await opened()
    await place.job("echo MORE=1 >> .env")
    place.write("project/.env", changed)
    await endJob(place)
    await place.run("true")
    const aside = () => readdirSync(place.project).find((name) => name.startsWith(".env.set-aside-"))
    await until(aside)
    expect(place.read("project/.env")).toBe(changed)
    expect(place.read(`project/${aside()}`)).toContain("MORE=1")
  })

  it("a stand-in stays, and is reported, once the home's key is lost", async () => {
    const place = await opened()
    await runScript(place, "cp .env saved")
    rmSync(place.file("home/stand-ins.key"))
    expect((await place.run("mv saved .env.local")).all).toContain("was made with another key")
    expect(place.read("project/.env.local")).toMatch(STAND_IN)
  })

  it("no mask is left in the home once the conversation has ended", async () => {
    const place = await opened()
    await runScript(place, "cat .env")
    expect(readdirSync(place.file("home/run/masks"))).toHaveLength(1)
    await place.exec([process.execPath, BIN, "hook", "claude-code"], place.event("SessionEnd"))
    expect(readdirSync(place.file("home/run/masks"))).toEqual([])
  })
})

describe("restoring is no way of reading", () => {
  const DATABASE = `DATABASE_URL=postgres://app:${CANARY}@db.example/app\n`

  it.each([
    ["another name", ENV, "sed s/API_KEY/PORT/ .env > x.env"],
    ["another host", DATABASE, "sed s/db.example/localhost/ .env > x.env"],
    ["a longer address", DATABASE.replace("/app\n", ""), "printf @localhost >> .env"],
    ["a link", ENV, "cat .env > notes; ln -s notes x.env"],
    ["a hard link", ENV, "cat .env > notes; ln notes x.env"],
    ["a checkout elsewhere", ENV, "git init -q $TMPDIR/x; cat .env > $TMPDIR/x/.env"],
    ["an example", ENV, "cat .env > .env.example"]
  ])("through %s", async (_, content, lines) => {
    const place = await opened((each) => each.write("project/.env", content))
    await runScript(place, lines)
    await place.run("touch $TMPDIR/x/y")
    await place.begin("c2")
    const { all } = await runScript(place, "cat .env* *.env notes $TMPDIR/x/.env | tr a-z A-Z")
    expect(all).toContain("HIGHWATER-STAND-IN")
    expect(all).not.toContain(CANARY.toUpperCase())
  })

  it("a new copy waits for the end of a job that holds it open", async () => {
    const place = await opened()
    place.script(
      "project/hold.sh",
      "cat .env > x.env; exec 9< x.env; until [ -e go ]; do sleep 0.05; done; cat x.env - <&9; touch done"
    )
    const started = await place.run("./hold.sh > job.log 2>&1 &")
    await until(() => place.has("project/x.env"))
    expect(started.all + (await runScript(place, ":")).all).toContain("x.env keeps its stand-ins while a command runs")
    await endJob(place)
    await until(() => place.read("project/x.env") === ENV)
    expect(place.read("project/job.log")).not.toContain(CANARY)
    expect(await place.mark()).toBe("private")
  })

  it("a file that is put back under a running job counts as read, by that job's conversation", async () => {
    const place = await opened()
    await place.job("")
    await place.begin("c2")
    await place.run("cat .env > next && mv next .env")
    expect(place.read("project/.env")).toBe(ENV)
    expect(await place.state("claude-code-c1")).toBe("secret")
    await endJob(place)
  })

  it("a right guess gets another stand-in than the secret has", async () => {
    const place = await opened((each) => each.write("project/.env", "DB_PW=sunshine\n"))
    const { stdout: real } = await place.run("cat .env")
    await runScript(place, "echo DB_PW=sunshine > x.env; printf 'DB_PW=wrong\\nDB_PW=sunshine\\n' > .env")
    const { stdout: together } = await place.run("cat x.env .env")
    await runScript(place, "echo DB_PW=sunshine > .env")
    expect(together + (await place.run("cat .env")).stdout).not.toContain(real)
  })

  it("a link called x.env earns its target no looser rules, and nor does a copy", async () => {
    const place = await opened((each) => {
      each.write("project/secrets.yaml", "region: north-7\n")
      symlinkSync("secrets.yaml", each.file("project/x.env"))
    })
    await place.run("cp secrets.yaml y.env")
    expect((await runScript(place, "cat x.env y.env")).stdout).not.toContain("north-7")
  })

  it("a program that removes a file does not get to show it", async () => {
    const place = await opened()
    const { stdout } = await place.run("bash -c 'rev .env; cat .env; rm .env'")
    expect(stdout.includes(CANARY) ? await place.mark() : "secret").toBe("secret")
  })

  it("a .env in a folder that cannot be listed has its stand-ins too", async () => {
    const place = await opened((each) => chmodSync(each.write("a/b/c/d/.env", ENV).replace(/.env$/, ""), 0o711))
    expect((await place.run("cat ~/a/b/c/d/.env")).stdout).toMatch(STAND_IN)
  })
})

describe("a result that holds a known secret", () => {
  const inHistory = (place) => {
    place.commit({ "old.txt": ENV })
    place.git("rm", "-q", "old.txt")
    place.git("commit", "-qm", "remove")
  }

  it("makes the session secret, and is not kept", async () => {
    const place = await opened(inHistory)
    expect((await runScript(place, "git show HEAD~1:old.txt")).told).toContain("is now secret, because of")
    expect(await place.mark()).toBe("secret")
    const files = readdirSync(place.file("home"), { recursive: true, withFileTypes: true }).filter((each) =>
      each.isFile()
    )
    for (const { parentPath, name } of files)
      expect(readFileSync(`${parentPath}/${name}`, "utf8"), name).not.toContain(CANARY)
  })

  it("does so from any tool, before any command has run", async () => {
    const place = await opened()
    await place.use("Read", { file_path: place.file("project/a.txt") }, `see ${CANARY}`)
    expect(await place.mark()).toBe("secret")
  })

  it("does so for a variable's value, and not for a value that turns up by chance", async () => {
    const place = await opened((each) => each.write("project/.env", "DB_PW=sunshine\n"))
    place.env.MY_TOKEN = CANARY
    await place.run("echo sun''shine")
    expect(await place.mark()).toBe("private")
    await place.use("Read", { file_path: place.file("project/a.txt") }, `see ${CANARY}`)
    expect(await place.mark()).toBe("secret")
  })
})
