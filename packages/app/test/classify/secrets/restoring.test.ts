import { parseEnv } from "node:util"
import { describe, expect, it } from "@effect/vitest"
import { parseXml } from "@rgrove/parse-xml"
import { parseTOML } from "toml-eslint-parser"
import { parse as parseYaml } from "yaml"
import { mask, maskVariables, standInsIn } from "../../../src/classify/secrets/index.js"
import { abridged, KEY, masked, PRIVATE_KEY, RANDOM_WORD, restored, RULE, secretsOf } from "../../support/masking.js"

const standInOf = (text, path) => standInsIn(Buffer.from(masked(text, path)))[0]

describe("a stand-in", () => {
  it("is the same each time", () => expect(masked("TOKEN=a")).toBe(masked("TOKEN=a")))

  it("differs by its salt, so that comparing two cannot confirm a guess", () => {
    const salted = (salt) => mask(".env", Buffer.from("TOKEN=a"), RULE, KEY, () => salt)
    expect(salted("this file")).not.toEqual(salted("that file"))
  })

  it("is as long for a short secret as for a token of 46 characters", () =>
    expect(standInOf("TOKEN=a")).toHaveLength(standInOf(`TOKEN=${"a".repeat(46)}`).length))

  it("stays when its file is masked again, though what was added to it does not", () => {
    const once = masked("TOKEN=a")
    expect(masked(once)).toBe(once)
    expect(abridged(masked(`${once}.sunshine`))).toBe("TOKEN=§§")
  })
})

describe("a script that rewrites the file", () => {
  const FILE = `# a note\nPORT=1\nTOKEN="a b#c"\nSECRET='a"b'\nKEY="${PRIVATE_KEY}"\nPW=plain\nURL="https://me:a#b@a.example/"\n`

  it.each(["", '"', "'"])("with the quotes [%s] gets values back that parse the same", (quote) => {
    const lines = Object.entries(parseEnv(masked(FILE))).map(([name, value]) => `${name}=${quote}${value}${quote}\n`)
    expect(parseEnv(restored(lines.join("")).content)).toEqual(parseEnv(FILE))
  })

  it("may comment a setting out, or in", () => {
    expect(restored(`# ${masked("TOKEN=sunshine")}`).content).toBe("# TOKEN=sunshine")
    expect(restored(masked("# TOKEN=sunshine").slice(2)).content).toBe("TOKEN=sunshine")
  })

  it("may move a value to a file of another dialect, where it stays text", () => {
    const { TOKEN } = maskVariables({ TOKEN: "a $(b) #c" }, RULE, KEY)
    expect(restored(`TOKEN=${TOKEN}`).content).toBe("TOKEN='a $(b) #c'")
    expect(restored(`export ${masked("TOKEN=a;b")}`, ".envrc").content).toBe('export TOKEN="a;b"')
  })
})

describe("a stand-in stays", () => {
  const token = standInOf("TOKEN=sunshine")
  const inUrl = masked("URL=https://me:sunshine@a.example/")
  const inNetrc = masked("machine a.example password sunshine", ".netrc")
  const inMaven = masked("<server><id>a</id><password>sunshine</password></server>", "settings.xml")

  it.each([
    ["under another name", `OTHER_TOKEN=${token}`, "other-name"],
    ["in a URL that it was not made for", `TOKEN=https://me:${token}@a.example/`, "other-name"],
    ["at another host", inUrl.replace("a.example", "b.example"), "other-name"],
    ["at another port", inUrl.replace("a.example", "a.example:8443"), "other-name"],
    ["at a host behind the one that it was made for", inUrl.replace("a.example", "a.example@b.example"), "other-name"],
    ["under another scheme", inUrl.replace("https", "http"), "other-name"],
    ["at another machine", inNetrc.replace("a.example", "b.example"), "other-name", ".netrc"],
    ["at another server", inMaven.replace(">a<", ">b<"), "other-name", "settings.xml"],
    ["in a file that is masked whole", `TOKEN=${token}`, "other-name", "secrets.yaml"],
    ["if it is cut short", `TOKEN=${token.slice(0, -2)}`, "unknown"],
    [
      "if a letter has changed",
      `TOKEN=${token.slice(0, 50)}${token[50] === "c" ? "f" : "c"}${token.slice(51)}`,
      "unknown"
    ],
    ["in a URL's path, where it would be shown", `URL=https://a.example/${standInsIn(Buffer.from(inUrl))[0]}`, "shown"],
    ["once nothing marks it as a secret", masked("A=sunshine\nTOKEN=${A}").split("\n")[0], "shown"],
    ["beside a host on loopback", `DB_HOST=localhost\n${masked("DB_PW=sunshine")}`, "shown"],
    ["in a comment that would show its end", `# ${masked('TOKEN="a\nb"')}`.replace(/"/g, "") + ' "', "shown"]
  ])("%s", (_, text, why, path = ".env") =>
    expect(restored(text, path)).toEqual({ content: text, restored: [], left: [{ name: expect.any(String), why }] })
  )

  it("under another key", () =>
    expect(restored(`TOKEN=${token}`, ".env", RULE, Buffer.alloc(32, 2)).left).toEqual([
      { name: "TOKEN", why: "unknown" }
    ]))

  it("without keeping the others from coming back", () => {
    const result = restored(`DB_HOST=localhost\n${masked(`DB_PW=sunshine\nTOKEN=${RANDOM_WORD}`)}`)
    expect(abridged(result.content)).toBe(`DB_HOST=localhost\nDB_PW=§\nTOKEN=${RANDOM_WORD}`)
    expect(result.restored).toEqual(["TOKEN"])
  })
})

describe("a file that has no faithful stand-in", () => {
  const FILE = 'password = "caf\xE9"\r\n'
  const hidden = masked(FILE, "terraform.tfvars")

  it("says why it is hidden, and what works", () => expect(hidden).toMatch(/holds secrets.*HIGHWATER_SECRETS=1/))

  it.each([
    ["JSON", JSON.parse],
    ["YAML", parseYaml],
    ["TOML", parseTOML],
    ["XML", parseXml]
  ])("is a syntax error in %s", (_, parse) => expect(() => parse(hidden)).toThrow())

  it("comes back wherever it is masked whole again", () =>
    expect(restored(hidden, "old/terraform.tfstate.backup").content).toBe(FILE))

  it("stays in a file that would show some of it", () =>
    expect(restored(hidden, ".env")).toMatchObject({ content: hidden, left: [{ why: "other-name" }] }))

  it("stays if a line was added", () =>
    expect(restored(`${hidden}a = 1\n`, "terraform.tfvars")).toMatchObject({
      restored: [],
      left: [{ why: "other-name" }]
    }))

  it("is not masked twice", () => expect(masked(hidden, "terraform.tfvars")).toBe(hidden))

  it.each([
    ["in UTF-16", Buffer.from("\uFEFFPORT=1", "utf16le").toString("latin1"), RULE],
    ["that the policy names", "PORT=1", { ...RULE, isWhole: true }]
  ])("is what a .env file %s becomes", (_, text, rule) => {
    expect(abridged(masked(text, ".env", rule))).toBe(abridged(hidden))
    expect(restored(masked(text, ".env", rule), ".env", rule).content).toBe(text)
  })

  it("is no secret if it is blank, or holds only certificates", () => {
    expect(secretsOf(" \n", "terraform.tfvars")).toEqual([])
    expect(secretsOf("-----BEGIN CERTIFICATE-----\nFAKE\n-----END CERTIFICATE-----\n", "/p/a.pem")).toEqual([])
  })
})
