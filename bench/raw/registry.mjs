import { hash, randomBytes } from "node:crypto"
// npm's registry with as many small packages as are asked for, and a file of 1 GB on every host.
import { readFileSync } from "node:fs"
import { createServer } from "node:https"
import { Readable, pipeline } from "node:stream"
import { buffer } from "node:stream/consumers"
import { gzipSync } from "node:zlib"
import { pack } from "tar-stream"

const served = new Map()
for (let index = 0; index < Number(process.argv[2]); index++) {
  const [version, tar] = [{ name: `p${index}`, version: "1.0.0" }, pack()]
  tar.entry({ name: "package/package.json" }, JSON.stringify(version))
  for (let file = 0; file < 10; file++)
    tar.entry({ name: `package/${file}.js` }, `// ${randomBytes(2000).toString("hex")}`)
  tar.finalize()
  const [bytes, path] = [gzipSync(await buffer(tar)), `/p${index}/-/p${index}-1.0.0.tgz`]
  const dist = { tarball: `https://registry.npmjs.org${path}`, integrity: `sha512-${hash("sha512", bytes, "base64")}` }
  const listing = { name: version.name, "dist-tags": { latest: "1.0.0" }, versions: { "1.0.0": { ...version, dist } } }
  served.set(path, bytes).set(`/p${index}`, JSON.stringify(listing))
}

const [key, cert] = ["key", "pem"].map((end) => readFileSync(`${process.env.MOCKS}/server.${end}`))
const megabyte = randomBytes(1_000_000)
createServer({ key, cert }, ({ url }, response) => {
  if (url !== "/large") return response.end(served.get(url) ?? "{}")
  response.setHeader("Content-Length", 1000 * megabyte.length)
  pipeline(Readable.from(Array(1000).fill(megabyte)), response, () => {})
}).listen(443, "192.0.3.1", () => console.log("listening"))
