import { createSocket } from "node:dgram"
import { once } from "node:events"
import { createServer as createHttp } from "node:http"
import { connect, createServer } from "node:net"
import { expect, it } from "@effect/vitest"
import { onTestFinished } from "vitest"
import { ADDRESSES } from "./Internet.js"
import { online } from "./online.js"

/** It speaks first, as a database does, and ends by repeating what it was sent. */
const greeter = async (web, address = ADDRESSES[0]) => {
  const heard = []
  const greet = (socket) => {
    const at = heard.push("") - 1
    socket.write("hello\n")
    socket.on("data", (text) => (heard[at] += text)).on("end", () => socket.end(heard[at]))
  }
  await web.listen(createServer({ allowHalfOpen: true }, greet), 5432, address)
  return heard
}

it("programs that ignore the proxy's variables connect, and find none", async () => {
  const { place, web, script } = await online()
  web.served.set("https://docs.example/a", "a page")
  await greeter(web)
  place.write(
    "project/Get.java",
    "class Get { public static void main(String[] a) throws Exception { new java.net.URL(a[0]).openStream().transferTo(System.out); } }"
  )
  web.served.set("https://repo.maven.apache.org/a", "a jar")
  const printed = async (lines) => (await script(lines)).all.replace(/highwater: .*stand-in.*\n?/g, "")
  expect(await printed("env | grep -ci _proxy")).toBe("0\n")
  expect(await printed(`node -e 'fetch("https://docs.example/a").then((r) => r.text()).then(console.log)'`)).toBe(
    "a page\n"
  )
  expect(await printed("java Get.java https://repo.maven.apache.org/a")).toBe("a jar")
  expect(await printed("env -i wget -qO- https://repo.maven.apache.org/a")).toBe("a jar")
  expect(await printed("echo bye | socat - TCP:docs.example:5432")).toBe("hello\nbye\n")
  expect(await printed("curl -6 -s https://docs.example/a")).toBe("a page")
})

it.each([
  ["a name", "stranger.example", ADDRESSES[0]],
  ["an IPv4 address", ADDRESSES[0], ADDRESSES[0]],
  ["an IPv6 address", `[${ADDRESSES[1]}]`, ADDRESSES[1]]
])("raw TCP to %s is cut, and passes after a yes", async (_, host, address) => {
  const { web, script } = await online()
  const heard = await greeter(web, address)
  const first = await script(`echo bye | socat - TCP:${host}:5432`)
  expect(first.stderr).toContain(`highwater: the connection to ${host}:5432 was cut`)
  expect(heard).toEqual([])
  const second = await first.again({ yes: true })
  expect(second.reason).toContain(`connects to ${host}:5432`)
  expect(second.stdout).toBe("hello\nbye\n")
})

it("trust in a name is none in its address, nor trust in a registry in its other ports", async () => {
  const { web, script } = await online()
  const heard = await greeter(web)
  const { stderr } = await script(
    `for host in ${ADDRESSES[0]} registry.npmjs.org; do echo a | socat - TCP:$host:5432; done`
  )
  expect(stderr).toContain(`${ADDRESSES[0]}:5432 was cut`)
  expect(stderr).toContain("registry.npmjs.org:5432 was cut")
  expect(heard).toEqual([])
})

it("a name that /etc/hosts gives to this machine reaches the conversation's own server unasked, and is decided by name otherwise", async () => {
  const { web, script } = await online()
  await web.listen(
    createHttp((_, response) => response.end("outside")),
    4100,
    "127.0.0.1"
  )
  await script("timeout 20 socat TCP4-LISTEN:4102,bind=app.test,fork 'SYSTEM:echo inside' >/dev/null 2>&1 & sleep 0.3")
  const { stdout, stderr } = await script(
    "for to in app.test:4102 dev.acme.example:{4102,4100}; do socat -u TCP4:$to -; done"
  )
  expect(stdout).toBe("inside\ninside\n")
  expect(stderr).toContain("dev.acme.example:4100 was cut")
})

it("a program that sends no request to a refused web port is told, and does not wait", async () => {
  const { script } = await online()
  const { status, stderr } = await script("timeout 30 socat -u TCP:stranger.example:80 -")
  expect(stderr).toContain("stranger.example was cut")
  expect(status).not.toBe(124)
})

it("no datagram and no question about a name leaves", async () => {
  const { script } = await online()
  const heard = []
  for (const address of [ADDRESSES[0], "127.0.0.1"]) {
    const server = createSocket("udp4", (message) => heard.push(message)).bind(53, address)
    await once(server, "listening")
    onTestFinished(() => server.close())
  }
  const { stdout, stderr } = await script(`getent ahostsv4 data.stranger.example | head -1
    echo data > /dev/udp/${ADDRESSES[0]}/53; echo data > /dev/udp/127.0.0.1/53
    node -e 'dns.resolveTxt("_a.data.stranger.example", (error) => console.log(error.code))'
    getent hosts a.invalid || echo unknown`)
  expect(stdout).toMatch(/^198\.1[89]\..*\nEREFUSED\nunknown\n$/)
  expect(stderr).toContain("data.stranger.example:53 was cut")
  expect(heard).toEqual([])
})

it("a server on this machine's IPv6 loopback is a destination, and a confined one is published there", async () => {
  const { place, web, script } = await online()
  await web.listen(
    createHttp((_, response) => response.end("outside")),
    4100,
    "::1"
  )
  const first = await script("curl -s 'http://[::1]:4100'")
  expect(first.stderr).toContain("the connection to localhost:4100 was cut")
  expect((await first.again({ yes: true })).stdout).toBe("outside")

  await script("timeout 20 socat TCP6-LISTEN:4101,bind=[::1],fork 'SYSTEM:echo inside' >/dev/null 2>&1 & sleep 0.3")
  await expect.poll(async () => (await place.exec(["socat", "-u", "TCP6:[::1]:4101", "-"])).stdout).toBe("inside\n")
})

it.each([
  [
    "a plain request's Host header",
    "curl -s -H 'Host: stranger.example' http://docs.example/data",
    "stranger.example was cut"
  ],
  [
    "a tunnel's server name",
    "curl -s --connect-to ::docs.example: https://stranger.example/data",
    "stranger.example was cut"
  ],
  [
    "a registry's Host header",
    "curl -s -H 'Host: stranger.example' https://pypi.org/data",
    "its Host header names stranger.example"
  ],
  [
    "a whole URL as the target",
    "curl -s --request-target https://stranger.example/data https://pypi.org/",
    "names no place"
  ]
])("%s cannot lead a shared front end to a stranger", async (_, line, said) => {
  const { web, script } = await online()
  expect((await script(line)).all).toContain(said)
  expect(web.requests).toEqual([])
})

it("a running job gets nothing of the host that another command was granted", async () => {
  const { place, web, script } = await online()
  web.served.set("https://stranger.example/own", (response) => {
    place.write("project/go", "")
    void expect
      .poll(() => place.has("project/done"), { timeout: 30_000 })
      .toBe(true)
      .then(() => response.end("own"))
  })
  await script(":")
  await place.job("curl -s https://stranger.example/job; env -i curl -s -x 127.0.0.1:128 https://stranger.example/job")
  expect((await place.run("curl -s https://stranger.example/own", { yes: true })).stdout).toBe("own")
  expect(web.requests.map(({ url }) => url)).toEqual(["https://stranger.example/own"])
})

it("a host that is not there is said to be so, and the sandbox is not blamed", async () => {
  const { script } = await online({ policy: "version: 1\ntrust: { hosts: [gone.example] }\n" })
  const { status, all } = await script("curl -s https://gone.example/")
  expect(status).not.toBe(0)
  expect(all).toContain("gone.example could not be reached from this machine (its name was not found)")
  expect(all).not.toContain("HIGHWATER_UNCONFINED")
})

const PROXY = `http://me:a-password1@${ADDRESSES[0]}:3128`

it.each([
  ["a variable", (place) => (place.env.https_proxy = PROXY), "curl -s"],
  [
    "a variable, which a tool's own settings repeat",
    (place) => (place.env.https_proxy = PROXY),
    `curl -s -x ${ADDRESSES[0]}:3128`
  ],
  [
    "npm's settings alone",
    (place) => place.write(".npmrc", `https-proxy=${PROXY}\n`),
    "curl -s -x $(cut -d= -f2 ~/.npmrc)"
  ]
])("a company's proxy in %s carries all that leaves, with its password", async (_, name, curl) => {
  const asked = []
  const proxy = createHttp().on("connect", ({ url, headers }, socket) => {
    asked.push(`${url} ${atob(headers["proxy-authorization"].slice(6))}`)
    socket.write("HTTP/1.1 200 OK\r\n\r\n")
    socket.pipe(connect(443, ADDRESSES[0]).on("error", () => {})).pipe(socket)
  })
  const { web, script } = await online({ prepare: name })
  await web.listen(proxy, 3128)
  web.served.set("https://docs.example/a", "a").set("https://pypi.org/b", "b")
  const { stdout, stderr } = await script(`${curl} https://docs.example/a https://pypi.org/b https://stranger.example/`)
  expect(stdout).toBe("ab")
  expect(stderr).toContain("stranger.example was cut")
  expect(asked).toEqual(["docs.example", "pypi.org"].map((host) => `${host}:443 me:a-password1`))
})

it("without nft, the proxy's variables are the way out, and doctor says what to install", async () => {
  const { place, web, script } = await online()
  await place.exec(["mount", "--bind", "/bin/false", "/usr/sbin/nft"])
  onTestFinished(() => place.exec(["umount", "/usr/sbin/nft"]))
  web.served.set("https://pypi.org/b", "b")
  expect((await script("curl -s https://pypi.org/b")).stdout).toBe("b")
  expect((await script("curl -s -d a https://pypi.org/b")).stderr).toContain("pypi.org was cut")
  expect((await script(`node -e 'fetch("https://docs.example").catch(console.log)'`)).all).toContain(
    "only through HTTP_PROXY"
  )
  place.write(".claude/settings.json", "{}")
  await place.exec(["highwater", "init", "--yes"])
  expect((await place.exec(["highwater", "doctor"])).stdout).toMatch(/ignores HTTP_PROXY.*\n.*nft/)
})

it("a plain ssh reaches the host that it was allowed, with no proxy", async () => {
  const { place, web } = await online()
  const heard = []
  await web.listen(
    createServer((socket) => socket.once("data", (text) => (heard.push(String(text)), socket.end()))),
    22
  )
  expect((await place.run("ssh stranger.example true", { yes: true })).stderr).not.toContain("was cut")
  expect(heard).toEqual([expect.stringMatching(/^SSH-2/)])
})
