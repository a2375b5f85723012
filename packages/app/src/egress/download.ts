/**
 * Passes a server's bytes on to the client. Node makes a new buffer for each 16 KiB and writes each by itself, which takes
 * several times as long as a large download does. So past its first megabyte one goes through a few buffers of our own.
 */

import type { OnReadOpts, Socket } from "node:net"
import type { Readable, Writable } from "node:stream"

export const LARGE = 1024 * 1024
const [BATCH, MOST_UNDER_WAY] = [256 * 1024, 2]

/** Every socket reads into this, so what it holds must be copied at once. */
const shared = Buffer.allocUnsafeSlow(BATCH)

/** For each socket, what takes its bytes before its stream would. It says whether it has. */
const takers = new WeakMap<Socket, (bytes: Buffer) => boolean>()

/** Makes a socket from which `passOn` can take a large download. It is an ordinary stream until then. */
export const forDownloads = <S extends Socket>(connect: (onread: OnReadOpts) => S): S => {
  const socket: S = connect({
    buffer: shared,
    callback: (count) =>
      takers.get(socket)?.(shared.subarray(0, count)) || socket.push(Buffer.copyBytesFrom(shared, 0, count))
  })
  return socket
}

/** Writes what it is given in batches, and none later than the event loop's next turn. */
const batching = (from: Socket, to: Writable) => {
  const free: Array<Buffer> = []
  let [batch, filled, underWay] = [undefined as Buffer | undefined, 0, 0]
  const flush = (): void => {
    const full = batch
    if (full === undefined) return
    if (++underWay > MOST_UNDER_WAY) from.pause()
    to.write(full.subarray(0, filled), () => {
      free.push(full)
      if (--underWay === MOST_UNDER_WAY) from.resume()
    })
    ;[batch, filled] = [undefined, 0]
  }
  const add = (bytes: Buffer): void => {
    if (filled + bytes.length > BATCH) flush()
    if (batch === undefined) setImmediate(flush)
    filled += bytes.copy((batch ??= free.pop() ?? Buffer.allocUnsafeSlow(BATCH)), filled)
  }
  return { add, end: (): void => (flush(), void to.end()) }
}

/** `body` is the socket itself, or an answer of this length that is read from it. Such a socket serves no further one. */
export const passOn = (socket: Socket, body: Readable, to: Writable, length = Infinity): void => {
  let [passed, direct] = [0, undefined as ReturnType<typeof batching> | undefined]
  body.on("data", (chunk) => (passed += chunk.length)).pipe(to)
  body.on("end", () => (takers.delete(socket), direct?.end()))
  body.on("error", () => passed < length && to.destroy())
  to.on("close", () => passed < length && length < Infinity && socket.destroy())
  takers.set(socket, (bytes) => {
    if (direct === undefined) {
      if (passed < LARGE || length - passed < LARGE || body.readableLength + socket.readableLength > 0) return false
      body.unpipe(to).resume()
      direct = batching(socket, to)
    }
    if (passed === length) return true
    const own = bytes.subarray(0, Math.min(bytes.length, length - passed))
    direct.add(own)
    passed += own.length
    if (passed === length) {
      direct.end()
      socket.destroy()
    }
    return true
  })
}
