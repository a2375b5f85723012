import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem"
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as ManagedRuntime from "effect/ManagedRuntime"
import { Gate } from "highwater"
import { openGuard } from "highwater/promise"
import { DirectFileSystem } from "highwater/state"
import { newHome } from "./Caller.js"
import { interleaved, reportRatio, reportValue, timed } from "./measure.js"

const gateWith = (use: ReadonlyArray<string>) =>
  ManagedRuntime.make(
    Gate.layer({ home: newHome(), use }).pipe(
      Layer.provide(DirectFileSystem.layer),
      Layer.provide(NodeFileSystem.layer)
    )
  )

export const promise = async (): Promise<void> => {
  const [name, args] = [{ server: "files", tool: "read_text_file" }, { path: "/srv/notes/today.txt" }]
  const [runtime, guard] = [gateWith([]), await openGuard({ home: newHome() })]
  const gate = await runtime.runPromise(Effect.flatMap(Gate.Gate, (gate) => gate.conversation("c")))
  const direct = () => runtime.runPromise(gate.guard({ ...name, arguments: args }, Effect.succeed("text")))
  const wrapped = guard.conversation("c").wrap(name, (_args: unknown) => "text")
  reportRatio(
    "A call through the Promise API, beside `Gate`",
    "ms",
    await interleaved(
      15,
      () => timed(200, () => wrapped(args)),
      () => timed(200, direct)
    ),
    ["≤", 1.2]
  )
  await Promise.all([runtime.dispose(), guard.close()])
}

const LARGE: ReadonlyArray<readonly [string, string, string, (share: number) => unknown]> = [
  [
    "1 MB of HTML with `../../` links",
    "filesystem",
    "write_file",
    (share) => ({ path: "/srv/a.html", content: '<a href="../../b/c.html">x</a>\n'.repeat(32_258 * share) })
  ],
  [
    "100,000 memory entities",
    "memory",
    "create_entities",
    (share) => ({
      entities: Arr.makeBy(100_000 * share, (n) => ({ name: `e${n}`, entityType: "t", observations: [] }))
    })
  ],
  [
    "A URL of 16,000 characters",
    "fetch",
    "fetch",
    (share) => ({ url: `https://a.example/${"a/".repeat(8000 * share)}` })
  ]
]

export const largeArguments = async (): Promise<void> => {
  for (const [work, ready, tool, argumentsAt] of LARGE) {
    const runtime = gateWith([ready])
    const admit = (args: unknown) => () =>
      timed(1, () =>
        runtime.runPromise(Effect.flatMap(Gate.Gate, (gate) => gate.admit({ server: "s", tool, arguments: args })))
      )
    const growth = await interleaved(5, admit(argumentsAt(1)), admit(argumentsAt(0.5)))
    reportValue(`${work}, decided and recorded`, "ms", growth.ours, ["≤", 500])
    reportRatio("The same, beside half of it", "ms", growth, ["≤", 2.5])
    await runtime.dispose()
  }
}
