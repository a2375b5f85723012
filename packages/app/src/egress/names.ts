/**
 * A sandbox's resolver. It asks nobody, and gives each name an address of its own, which a later connection turns back into
 * the name.
 */

import { hash } from "node:crypto"
import { resolveMx, resolveSrv, resolveTxt } from "node:dns/promises"
import * as Dns from "dns-packet"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import ipaddr from "ipaddr.js"
import { isLocal, isLoopback, readHost } from "../classify/host.js"
import type { Caller } from "./Egress.js"

/** 198.18.0.0/15 is kept for benchmarks, so no real host has such an address. The IPv6 ones end in the same 32 bits. */
const [FIRST, COUNT, PREFIX] = [0xc6_12_00_00, 2 ** 17, "fd68:6967:6877::"]
const MOST_NAMES = 100_000
const [SERVER_FAILURE, NO_SUCH_NAME, REFUSED] = [2, 3, 5]

const addressOf = (index: number, type: "A" | "AAAA"): string => {
  const bytes = Buffer.alloc(4)
  bytes.writeUInt32BE(FIRST + index)
  return type === "A" ? bytes.join(".") : `${PREFIX}${bytes.toString("hex", 0, 2)}:${bytes.toString("hex", 2)}`
}

export const SOME_ADDRESSES: ReadonlyArray<string> = [addressOf(1, "A"), addressOf(1, "AAAA")]

/** Only these records can come from nowhere but the real servers. A driver such as MongoDB's finds its hosts by them. */
const LOOK_UPS: Readonly<Record<string, (name: string) => Promise<Array<Dns.Answer>>>> = {
  SRV: async (name) =>
    (await resolveSrv(name)).map((data) => ({ type: "SRV", name, data: { ...data, target: data.name } })),
  TXT: async (name) => (await resolveTxt(name)).map((data) => ({ type: "TXT", name, data })),
  MX: async (name) =>
    (await resolveMx(name)).map(({ exchange, priority }) => ({
      type: "MX",
      name,
      data: { exchange, preference: priority }
    }))
}

export interface Names {
  /** Undefined for what is no query. */
  readonly answer: (query: Buffer, caller: () => Caller | undefined) => Effect.Effect<Buffer | undefined>
  /** The host that a connection to this address means. Undefined for one of ours that no name has. */
  readonly hostAt: (address: string) => string | undefined
}

export const makeNames = (hasIpv6: boolean): Names => {
  const names = new Map<number, string>()

  /** It comes from the name, so that an address which a program has kept means the same to the next resident. */
  const indexOf = (name: string): number | undefined => {
    let index = hash("sha256", name, "buffer").readUInt32BE() % COUNT
    while ((names.get(index) ?? name) !== name) index = (index + 1) % COUNT
    return names.has(index) || names.size < MOST_NAMES ? (names.set(index, name), index) : undefined
  }

  const recordsFor = Effect.fnUntraced(function* ({ type, name }: Dns.Question, caller: () => Caller | undefined) {
    const host = name.toLowerCase()
    if (readHost(host) !== host || /(^|\.)(invalid|arpa)$/.test(host)) return NO_SUCH_NAME
    if (type === "A" || (type === "AAAA" && hasIpv6)) {
      if (/(^|\.)localhost$/.test(host)) return [{ type, name, data: type === "A" ? "127.0.0.1" : "::1" }]
      const index = indexOf(host)
      return index === undefined ? SERVER_FAILURE : [{ type, name, data: addressOf(index, type) }]
    }
    const lookUp = LOOK_UPS[type]
    if (lookUp === undefined) return []
    // That host's own servers read the question.
    const asker = caller()
    const admission = asker && (yield* asker.admit({ host: host.replace(/^(_[^.]*\.)+/, ""), port: 53 }))
    return admission?._tag === "Passage"
      ? yield* Effect.promise(() =>
          lookUp(name).catch(({ code }) =>
            code === "ENODATA" ? [] : code === "ENOTFOUND" ? NO_SUCH_NAME : SERVER_FAILURE
          )
        )
      : REFUSED
  })

  return {
    answer: Effect.fnUntraced(function* (query, caller) {
      const {
        id,
        type,
        questions = []
      } = Either.getOrElse(
        Either.try(() => Dns.decode(query)),
        (): Dns.Packet => ({})
      )
      if (type !== "query" || questions[0] === undefined) return undefined
      const found = yield* recordsFor(questions[0], caller)
      const flags = Dns.RECURSION_DESIRED | Dns.RECURSION_AVAILABLE | (typeof found === "number" ? found : 0)
      const answers = typeof found === "number" ? [] : found
      return Either.getOrUndefined(Either.try(() => Dns.encode({ id, type: "response", flags, questions, answers })))
    }),
    hostAt: (text) => {
      const address = ipaddr.process(text)
      const index = Buffer.from(address.toByteArray().slice(-4)).readUInt32BE() - FIRST
      const isOurs = index >= 0 && index < COUNT && (address.kind() === "ipv4" || text.startsWith(PREFIX))
      const host = isOurs ? names.get(index) : readHost(address.toString())
      return host !== undefined && isLoopback(host) ? "localhost" : host
    }
  }
}

/** With no search list, since every name has an address here. The look-up outside applies the person's own. */
export const RESOLVER_SETTINGS = "nameserver 127.0.0.1\n"

/** The names that /etc/hosts gives to this machine's loopback, each with its address. */
export const loopbackNames = (hosts: string): Array<readonly [address: string, name: string]> =>
  hosts.split("\n").flatMap((line) => {
    const [address = "", ...names] = line.replace(/#.*/s, "").trim().split(/\s+/)
    return isLoopback(readHost(address) ?? "") ? names.map((name) => [address, name.toLowerCase()] as const) : []
  })

/**
 * A sandbox's /etc/hosts. A name that is not in it is decided by that name. It keeps those that only a developer's own machine
 * has, such as `app.test`, since a server may be told to listen on one.
 */
export const hostsFile = (hosts: string, hostname: string): string =>
  [
    ["127.0.0.1", "localhost"],
    ...loopbackNames(hosts).filter(([, name]) => isLocal(name) || name.endsWith(".test")),
    ["127.0.0.1", hostname]
  ]
    .map((line) => `${line.join(" ")}\n`)
    .join("")
