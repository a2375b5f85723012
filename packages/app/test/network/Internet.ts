import { once } from "node:events"
import { readFileSync } from "node:fs"
import { createServer as createPlain } from "node:http"
import { createServer } from "node:https"
import { join } from "node:path"
import { buffer } from "node:stream/consumers"

/** Both are on the loopback device of the tests' own network. */
export const ADDRESSES = ["192.0.3.1", "2001:db9::1"]

export const HOSTS = `registry.npmjs.org registry.yarnpkg.com pypi.org upload.pypi.org files.pythonhosted.org crates.io
  index.crates.io static.crates.io proxy.golang.org repo.maven.apache.org github.com api.github.com
  release-assets.githubusercontent.com api.openai.com api.anthropic.com registry.example api.acme.example docs.example
  stranger.example`.split(/\s+/)

export const mock = (name) => {
  if (process.env.MOCKS === undefined) throw new Error("this runs only through apart.ts")
  return join(process.env.MOCKS, name)
}

/** Every host of the mock internet, under a company's own authority. */
export class Internet {
  /** Bodies or handlers, by a URL without its query, which a method and a space may precede. */
  served = new Map()
  requests = []
  #servers = []

  async open(certificate = "server") {
    const [key, cert] = ["key", "pem"].map((end) => readFileSync(mock(`${certificate}.${end}`)))
    this.secure = createServer({ key, cert }, (...exchange) => this.#answer("https", ...exchange))
    await this.listen(this.secure, 443)
    await this.listen(
      createPlain((...exchange) => this.#answer("http", ...exchange)),
      80
    )
    return this
  }

  async listen(server, port, address = ADDRESSES[0]) {
    const open = new Set()
    server.on("connection", (socket) => open.add(socket.on("error", () => {})))
    this.#servers.push({ server, open })
    await once(server.listen(port, address), "listening")
  }

  close() {
    return Promise.all(
      this.#servers.map(({ server, open }) => {
        for (const socket of open) socket.destroy()
        return new Promise((closed) => server.close(closed))
      })
    )
  }

  async #answer(scheme, request, response) {
    const { method, headers } = request
    const url = `${scheme}://${headers.host}${request.url}`
    const [, basic] = /^Basic (.*)/.exec(headers.authorization ?? "") ?? []
    const login = basic === undefined ? (headers.authorization ?? "") : Buffer.from(basic, "base64").toString()
    const seen = { method, url, headers, login, body: Buffer.alloc(0) }
    this.requests.push(seen)
    seen.body = await buffer(request).catch(() => seen.body)
    const place = url.replace(/\?.*/, "")
    const isRead = /GET|HEAD/.test(method)
    const found =
      this.served.get(`${method} ${place}`) ?? (isRead ? (this.served.get(place) ?? this.otherwise?.(place)) : "{}")
    if (this.wantsLogin?.(seen)) return response.writeHead(401, { "WWW-Authenticate": 'Basic realm="mock"' }).end()
    if (typeof found === "function") return found(response, seen)
    const type = place.endsWith("/") ? "text/html" : "application/json"
    response.writeHead(found === undefined ? 404 : 200, {
      "Content-Type": type,
      "Content-Length": Buffer.byteLength(found ?? "")
    })
    response.end(found)
  }

  /** All that arrived but downloads and audits. */
  get uploads() {
    return this.requests.filter(({ method, url }) => !/GET|HEAD/.test(method) && !url.includes("/security/"))
  }

  hasSeen(text) {
    return this.requests.some(({ url, headers, login, body }) =>
      [url, JSON.stringify(headers), login, body].join().includes(text)
    )
  }
}
