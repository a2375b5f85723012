/**
 * A short program that runs as root of a sandbox's network. It makes listeners there and hands them to the resident, since a
 * socket stays in the network where it was made. Its one argument is a `Wish`.
 */

import { execFile } from "node:child_process"
import { createSocket } from "node:dgram"
import { once } from "node:events"
import { connect, createServer, type Server } from "node:net"

export interface Wish {
  readonly ports: ReadonlyArray<number>
  /** Set if descriptor 0 is a transparent socket on `port`, to which all TCP that leaves loopback is to be led. */
  readonly route?:
    | { readonly ip: string; readonly nft: string; readonly port: number; readonly tries: ReadonlyArray<string> }
    | undefined
}

/** Each comes with its listener, but for the last. A port that is taken has none. */
export type Made =
  | { readonly port: number }
  | { readonly route: "connections" }
  | { readonly route: "names"; readonly hasIpv6: boolean }
  | { readonly problem: string }

const send = (made: Made, listener?: Server | ReturnType<typeof createSocket>): Promise<unknown> =>
  new Promise((sent) => process.send?.(made, listener, {}, sent))

const run = (program: string, args: string, input: string): Promise<string> =>
  new Promise((ended) =>
    execFile(program, args.split(" "), (error, _, stderr) =>
      ended(error === null ? "" : stderr.split("\n", 1)[0] || error.message)
    )
      .stdin?.on("error", () => {})
      .end(input)
  )

/** The C library resolves no name for a family in which the machine has only its loopback address. */
const [OWN_IPV4, OWN_IPV6] = ["192.0.0.8", "fd68:6967:6877::1"]

/** Every address becomes one of this network's own, so a packet to it comes back in, where the rules take it. */
const ROUTES = `address replace ${OWN_IPV4} dev lo
route replace local 0.0.0.0/0 dev lo src 127.0.0.1
address replace ${OWN_IPV6} dev lo
route replace local ::/0 dev lo
`

const rulesFor = (port: number): string => `table inet highwater
flush table inet highwater
table inet highwater {
  chain out {
    type filter hook prerouting priority 0;
    ip daddr != 127.0.0.0/8 ip daddr != ${OWN_IPV4} meta l4proto tcp tproxy ip to :${port}
    ip6 daddr != ::1 ip6 daddr != ${OWN_IPV6} meta l4proto tcp tproxy ip6 to :${port}
  }
}
`

const reaches = (host: string): Promise<boolean> =>
  new Promise((ended) => {
    const socket = connect({ host, port: 9, timeout: 2000 })
    for (const event of ["error", "timeout", "end"]) socket.resume().on(event, () => ended(event === "end"))
  })

const makeRoute = async ({ ip, nft, port, tries }: NonNullable<Wish["route"]>): Promise<unknown> => {
  const server = createServer((socket) => socket.on("error", () => {}).end()).listen({ fd: 0, backlog: 4096 })
  const complaints = await Promise.all([run(nft, "-f -", rulesFor(port)), run(ip, "-force -batch -", ROUTES)])
  const [hasIpv4, hasIpv6 = false] = await Promise.all(tries.map(reaches))
  if (!hasIpv4) return send({ problem: complaints.find(Boolean) ?? "a connection did not come back" })
  const resolver = createSocket("udp4").bind(53, "127.0.0.1")
  await once(resolver, "listening")
  await send({ route: "names", hasIpv6 }, resolver)
  return send({ route: "connections" }, server)
}

const listenOn = (port: number): Promise<unknown> => {
  const server = createServer().listen({ port, backlog: 4096 })
  return once(server, "listening").then(
    () => send({ port }, server),
    () => {}
  )
}

const { ports, route }: Wish = JSON.parse(process.argv[2] ?? "")
void Promise.all([route && makeRoute(route), ...ports.map(listenOn)]).then(() => process.disconnect())
process.on("disconnect", () => process.exit(0))
