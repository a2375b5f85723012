import { once } from "node:events"
import { join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { pathToFileURL } from "node:url"
import { expect, it } from "@effect/vitest"
import * as Arr from "effect/Array"
import { SessionState } from "highwater/state"
import { LiveHome, POLICY } from "../support/Home.js"
import { ROOT } from "../support/paths.js"
import { isRunning, until } from "../support/Peer.js"
import { scaled, seeded } from "../support/seeded.js"

const KILLS = scaled(24, 500)
const WRAPPERS = 8

it(
  `${WRAPPERS} wrappers under load, killed ${KILLS} times, leave one whole chain`,
  { timeout: KILLS * 5000 },
  async () => {
    const home = new LiveHome(`${POLICY}keep: { secrets: true }\n`)
    const random = seeded("kills")
    const [answered, servers] = [[], []]
    let [kills, serial] = [0, 0]

    const live = async () => {
      const peer = home.wrap()
      servers.push(JSON.parse((await peer.call("x", { about: true })).text).pid)
      const [enough, due] = [serial + random(40), new EventTarget()]
      const load = async () => {
        for (let calls = 0; calls < 2000; calls++) {
          const text = `call ${serial++}.`
          const tool = kills > KILLS * 0.8 ? "secret" : kills > KILLS * 0.4 ? "web" : "x"
          const result = await peer.call(tool, { text }).catch(() => undefined)
          if (result === undefined) return
          expect(result.text).toBe(text)
          answered.push(text)
          if (serial > enough) due.dispatchEvent(new Event("kill"))
        }
      }
      const loads = Promise.all([load(), load()])
      await Promise.race([once(due, "kill"), loads])
      await sleep(random(20))
      peer.child.kill("SIGKILL")
      await Promise.all([loads, peer.exited])
    }
    await Promise.all(
      Arr.makeBy(WRAPPERS, async () => {
        while (kills++ < KILLS) await live()
      })
    )

    expect((await home.play(["secret", "web", "send"]))[2].refusal.verdict).toBe("deny")
    await home.ok("verify")
    const records = home.records()
    expect(
      records.every(
        ({ seq, state }, index) => seq === index && SessionState.covers(state, records[index - 1]?.state ?? state)
      )
    ).toBe(true)
    const textOf = ({ text, blob }) =>
      /call \d+\./.exec(text ?? home.read(`home/blobs/${blob.slice(0, 2)}/${blob}`))?.[0]
    for (const type of ["call", "result"]) {
      const recorded = new Set(records.filter((record) => record.type === type).map(({ payload }) => textOf(payload)))
      expect(answered.filter((text) => !recorded.has(text))).toEqual([])
    }
    expect(answered.length).toBeGreaterThan(KILLS)
    await until(() => !servers.some(isRunning))
  }
)

it("a stopped process that holds the lock gives the others a clear error, and its death frees the lock", async () => {
  const home = new LiveHome()
  const peer = home.wrap()
  await peer.call("x")
  const hold = `import(${JSON.stringify(pathToFileURL(join(ROOT, "node_modules/fs-native-extensions/index.js")))}).then(({ default: addon }) => {
    console.log(addon.tryLock(fs.openSync("home/locks/default", "a+")))
    process.kill(process.pid, "SIGSTOP")
  })`
  const holder = home.start([process.execPath, "-e", hold])
  expect(await holder.next()).toBe(true)
  expect((await peer.call("x")).text).toMatch(/still held after 10 s.*lock-unavailable/)
  holder.child.kill("SIGKILL")
  expect(await peer.verdict("x")).toBe("allow")
})
