// Runs its arguments with no variables, in a network of their own, where the hosts of Internet.ts lead to loopback.
import { execFileSync, spawnSync } from "node:child_process"
import { mkdtempSync, rmSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { APART } from "../support/namespaces.js"
import { ROOT } from "../support/paths.js"
import { installTools, TOOLS } from "../workbench/tools.js"
import { ADDRESSES, HOSTS } from "./Internet.js"

if (!process.env.WITHOUT_TOOLS) installTools()

const folder = mkdtempSync("/var/tmp/highwater-network-")
const names = [...HOSTS.map((host) => `DNS:${host}`), ...ADDRESSES.map((address) => `IP:${address}`)]
const newKey = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
const leaf = `-subj /CN=mock -addext subjectAltName=${names.join()} -addext basicConstraints=CA:FALSE`
execFileSync(
  "bash",
  [
    "-ec",
    `${newKey} -subj /CN=company -addext keyUsage=critical,keyCertSign -keyout ca.key -out ca.pem
    ${newKey} ${leaf} -CA ca.pem -CAkey ca.key -keyout server.key -out server.pem
    ${newKey} ${leaf} -keyout forged.key -out forged.pem
    keytool -importcert -noprompt -storetype JKS -storepass secret -keystore ca.jks -file ca.pem
    cat /etc/ssl/certs/ca-certificates.crt ca.pem > bundle.pem; chmod -R a+rX .`
  ],
  { cwd: folder, stdio: "pipe" }
)
writeFileSync(
  join(folder, "hosts"),
  `127.0.0.1 localhost app.test dev.acme.example\n${HOSTS.map((host) => `${ADDRESSES[0]} ${host}\n`).join("")}`
)

const enter = `ip link set lo up; ${ADDRESSES.map((address) => `ip address add ${address} dev lo`).join("; ")}
  mount --bind "$MOCKS/hosts" /etc/hosts; mount --bind "$MOCKS/bundle.pem" /etc/ssl/certs/ca-certificates.crt; "$@"`
const env = {
  PATH: [join(ROOT, "node_modules/.bin"), dirname(process.execPath), "/usr/bin:/bin:/usr/sbin"].join(":"),
  HOME: folder,
  TMPDIR: "/var/tmp",
  MOCKS: folder,
  WORKBENCH_TOOLS: TOOLS
}
const { status } = spawnSync("unshare", [...APART, "bash", "-ec", enter, "bash", ...process.argv.slice(2)], {
  env,
  stdio: "inherit"
})
rmSync(folder, { recursive: true })
process.exit(status ?? 1)
