/** Runs in the Windows build of Node, with no test runner, and prints each check's outcome as a line of JSON. */

import { deepStrictEqual, match, ok, strictEqual } from "node:assert"
import { execFileSync } from "node:child_process"
import { once } from "node:events"
import { mkdtempSync, writeFileSync } from "node:fs"
import * as Net from "node:net"
import { join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Layer from "effect/Layer"
import { Gate } from "highwater"
import { Conformance, FileBackend } from "highwater/blobs"
import { Host, Transport } from "highwater/control"
import { Label, SessionId, SessionLock, SessionState, StateStore } from "highwater/state"
import koffi from "koffi"
import { privatePipe } from "../../../control/src/privatePipe.js"
import { checks as controlChecks } from "../../../control/test/conformance.js"
import { checks as stateChecks } from "../../../state/test/conformance.js"
import { checks as ledgerChecks } from "../ledger/ledgerConformance.js"
import { Peer, until } from "../support/Peer.js"

const [bin, scripted] = process.argv.slice(2)
const fresh = () => mkdtempSync(join(process.cwd(), "Some Folder "))
const run =
  (effect, layer = Layer.empty) =>
  () =>
    Effect.runPromise(effect.pipe(Effect.scoped, Effect.provide(Layer.provideMerge(layer, NodeFileSystem.layer))))
const suite = (title, checks, makeLayer) =>
  Object.entries(checks).map(([name, check]) => [`${title}: ${name}`, run(check, Layer.suspend(makeLayer))])

const [kernel32, advapi32] = [koffi.load("kernel32.dll"), koffi.load("advapi32.dll")]

/** Through other calls than those that set it. */
const daclOf = (address) => {
  const pipe = kernel32.func("intptr CreateFileW(str16, uint32, uint32, void*, uint32, uint32, intptr)")(
    address,
    0x20000,
    0,
    null,
    3,
    0,
    0
  )
  const [descriptor, text] = [Buffer.alloc(4096), [null]]
  ok(
    advapi32.func("int GetKernelObjectSecurity(intptr, uint32, void*, uint32, _Out_ uint32*)")(
      pipe,
      4,
      descriptor,
      descriptor.length,
      [0]
    )
  )
  ok(
    advapi32.func(
      "int ConvertSecurityDescriptorToStringSecurityDescriptorW(void*, uint32, uint32, _Out_ str16*, void*)"
    )(descriptor, 1, 4, text, null)
  )
  kernel32.func("int CloseHandle(intptr)")(pipe)
  return text[0]
}

const ownSid = () => {
  const [sid, domain, text] = [Buffer.alloc(256), Buffer.alloc(512), [null]]
  const lookUp = advapi32.func(
    "int LookupAccountNameW(void*, str16, void*, _Inout_ uint32*, void*, _Inout_ uint32*, _Out_ uint32*)"
  )
  ok(lookUp(null, process.env.USERNAME, sid, [256], domain, [256], [0]))
  ok(advapi32.func("int ConvertSidToStringSidW(void*, _Out_ str16*)")(sid, text))
  return text[0]
}

const isAlive = (pid) => Either.isRight(Either.try(() => process.kill(pid, 0)))

const wrap = (home, server, session = "nul") =>
  new Peer([process.execPath, bin, "run", "--home", home, "--name", "a", "--session", session, "--", ...server])
const cli = (...args) => execFileSync(process.execPath, [bin, ...args], { encoding: "utf8" })

const CHECKS = [
  ...suite("state", stateChecks, () =>
    Layer.merge(StateStore.layerFileSystem(fresh()), SessionLock.layerFileSystem(fresh()))
  ),
  ...suite("control", controlChecks, () => Transport.layerNode),
  ...Conformance.checks.map((check) => [
    `blobs: ${check.name}`,
    run(
      Effect.flatMap(
        Effect.suspend(() => FileBackend.make(fresh())),
        check.run
      )
    )
  ]),
  ...suite("ledger", ledgerChecks, () => Gate.layer({ home: fresh() })),
  [
    "the pipe's DACL admits the current user and SYSTEM, and nobody else",
    run(
      Effect.map(Host.make, ({ address }) => {
        match(address, /^\\\\\.\\pipe\\agentweave-\d+-[0-9a-f]{32}$/)
        const entries = [...daclOf(address).matchAll(/\((\w+);.*?;([\w-]+)\)/g)].map(
          ([, kind, who]) => `${kind} ${who}`
        )
        deepStrictEqual(entries, [`A ${ownSid()}`, "A SY"])
      }),
      Transport.layerNode
    )
  ],
  [
    "a pipe whose DACL cannot be set does not listen",
    async () => {
      const server = Net.createServer()
      const error = await Effect.runPromise(Effect.flip(privatePipe(server, () => Promise.reject(new Error("denied")))))
      deepStrictEqual([error.message, server.listening], ["the pipe's DACL cannot be set: denied", false])
    }
  ],
  [
    "a raise waits for a reader that keeps the state from being replaced",
    run(
      Effect.gen(function* () {
        const [store, id] = [yield* StateStore.make(fresh()), SessionId("s")]
        yield* store.raise(id, SessionState.initial, Label.lowest)
        const reader = kernel32.func("intptr CreateFileW(str16, uint32, uint32, void*, uint32, uint32, intptr)")(
          store.path(id),
          0x80000000,
          1,
          null,
          3,
          0,
          0
        )
        setTimeout(() => kernel32.func("int CloseHandle(intptr)")(reader), 200)
        yield* store.raise(id, SessionState.initial, Label.highest)
        strictEqual((yield* store.read(id)).taint, "secret")
      })
    )
  ],
  [
    "calls are guarded by paths in any spelling, in a session named as a device",
    async () => {
      const home = fresh()
      const rules = "[{ any: { args: path, path: 'C:\\Payroll\\**' }, class: secret }, { tool: read, sends: none }]"
      writeFileSync(join(home, "policy.yaml"), `version: 1\r\nservers: { a: { rules: ${rules} } }\r\n`)
      const [reader, sender] = [wrap(home, [process.execPath, scripted]), wrap(home, [process.execPath, scripted])]
      strictEqual(
        await reader.verdict("read", { path: `${home.toUpperCase().replaceAll("\\", "/")}./policy.yaml` }),
        "deny"
      )
      strictEqual(await reader.verdict("read", { path: "c:/PAYROLL/may.xlsx" }), "allow")
      strictEqual(await sender.verdict("send"), "deny")
      deepStrictEqual(await Promise.all([reader.end(), sender.end()]), [0, 0])
      match(cli("verify", "--home", home), /^nul: ok; 6 records/)
    }
  ],
  [
    "a .cmd shim gets its arguments intact, and its whole tree ends with the wrapper",
    async () => {
      const shim = join(fresh(), "server.cmd")
      writeFileSync(shim, `@"${process.execPath}" "${scripted}" %*\r\n`)
      const words = ["-y", "@scope/name@^1.2", "C:\\My Files\\", "a&b", "https://a.example/?x=1&y=(2)", "é"]
      const peer = wrap(fresh(), [shim, ...words])
      const { argv, pid, helper } = JSON.parse((await peer.call("x", { about: true, stay: true, helper: true })).text)
      peer.child.stdin.end()
      await once(peer.child, "exit")
      deepStrictEqual(argv, words)
      await until(() => !isAlive(pid) && !isAlive(helper))
    }
  ]
]

strictEqual(process.platform, "win32")
console.log(JSON.stringify({ planned: CHECKS.length }))
for (const [name, check] of CHECKS) {
  const late = sleep(60_000).then(() => Promise.reject(new Error("it did not finish")))
  const failure = await Promise.race([check(), late]).then(
    () => undefined,
    (error) => String(error?.stack ?? error)
  )
  late.catch(() => {})
  console.log(JSON.stringify({ name, failure }))
}
process.exit()
