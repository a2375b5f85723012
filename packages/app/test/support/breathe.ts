import { setImmediate } from "node:timers/promises"
import { afterEach } from "vitest"

// Tests in memory never reach the event loop, and the runner gives up on a worker that stays silent for a minute.
afterEach(() => setImmediate())
