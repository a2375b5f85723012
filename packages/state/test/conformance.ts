import { deepStrictEqual, strictEqual } from "node:assert"
import * as Effect from "effect/Effect"
import { Label, SessionId, SessionLock, SessionState, StateStore } from "highwater/state"

const id = SessionId("s1")

/** What any pair of a StateStore and a SessionLock must do. */
export const checks = {
  "a session with no file is private and trusted": Effect.gen(function* () {
    deepStrictEqual(yield* (yield* StateStore.StateStore).read(id), { taint: "private", untrusted: false })
  }),

  "a raise is read back, and a lower label leaves it": Effect.gen(function* () {
    const store = yield* StateStore.StateStore
    const high = yield* store.raise(id, SessionState.initial, Label.highest)
    deepStrictEqual(yield* store.raise(id, high, Label.lowest), { taint: "secret", untrusted: true })
    deepStrictEqual(yield* store.read(id), { taint: "secret", untrusted: true })
    deepStrictEqual(yield* store.read(SessionId("s2")), SessionState.initial)
  }),

  "ids that Windows takes for devices are sessions like any other": Effect.gen(function* () {
    const [store, lock] = [yield* StateStore.StateStore, yield* SessionLock.SessionLock]
    for (const name of ["nul", "con.1", "aux", "a.", "a"].map((text) => SessionId(text))) {
      deepStrictEqual(yield* store.read(name), SessionState.initial)
      yield* lock.withLock(name)(store.raise(name, SessionState.initial, Label.highest))
      strictEqual((yield* store.read(name)).taint, "secret")
    }
  }),

  "one fiber holds the lock at a time": Effect.gen(function* () {
    const lock = yield* SessionLock.SessionLock
    let count = 0
    const increment = Effect.suspend(() => {
      const seen = count
      return Effect.map(Effect.sleep(1), () => (count = seen + 1))
    })
    yield* Effect.all(Effect.replicate(lock.withLock(id)(increment), 20), { concurrency: "unbounded" })
    strictEqual(count, 20)
  }),

  "a wait can be interrupted, other sessions go on, and a failure frees the lock": Effect.gen(function* () {
    const lock = yield* SessionLock.SessionLock
    const whileHeld = Effect.gen(function* () {
      strictEqual((yield* Effect.timeoutOption(lock.withLock(id)(Effect.void), 50))._tag, "None")
      yield* lock.withLock(SessionId("s2"))(Effect.void)
      return yield* Effect.fail("done")
    })
    strictEqual(yield* Effect.flip(lock.withLock(id)(whileHeld)), "done")
    strictEqual(yield* lock.withLock(id)(Effect.succeed("free")), "free")
  }),

  "shared holders keep out only an exclusive one": Effect.scoped(
    Effect.gen(function* () {
      const lock = yield* SessionLock.SessionLock
      yield* lock.acquire(id, { shared: true })
      yield* lock.acquire(id, { shared: true })
      strictEqual((yield* Effect.timeoutOption(lock.withLock(id)(Effect.void), 50))._tag, "None")
    })
  )
}
