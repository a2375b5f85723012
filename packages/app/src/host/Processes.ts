import * as Context from "effect/Context"
import * as Either from "effect/Either"

/** The machine's own, unless a test gives others. */
export class Processes extends Context.Reference<Processes>()("highwater/Processes", {
  defaultValue: () => ({ isAlive: (pid: number): boolean => Either.isRight(Either.try(() => process.kill(pid, 0))) })
}) {}
