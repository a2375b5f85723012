/** A server may repeat a key that it was sent, as in an error's text. */

import { Transform } from "node:stream"
import { createBrotliDecompress, createUnzip } from "node:zlib"

/** The text keeps its length, so that a Content-Length stays true. */
export const hide = (text: string, values: ReadonlyArray<string>): string =>
  values.reduce((rest, value) => rest.replaceAll(value, "*".repeat(value.length)), text)

/** The length of the longest end of these bytes with which a value begins. */
const overlap = (bytes: Buffer, value: string): number => {
  const end = bytes.toString("latin1", Math.max(0, bytes.length + 1 - value.length))
  for (let at = end.indexOf(value.charAt(0)); at >= 0; at = end.indexOf(value.charAt(0), at + 1))
    if (value.startsWith(end.slice(at))) return end.length - at
  return 0
}

/** Takes a stream's chunks in turn. It holds back only what may be the start of a value, so a streamed answer is not delayed. */
const searching = (values: ReadonlyArray<string>) => {
  let held: Buffer = Buffer.alloc(0)
  return {
    rest: (): Buffer => held,
    next: (chunk: Buffer): { readonly sure: Buffer; readonly hadValue: boolean } => {
      const given = held.length === 0 ? chunk : Buffer.concat([held, chunk])
      const hadValue = values.some((value) => given.includes(value))
      const bytes = hadValue ? Buffer.from(hide(given.toString("latin1"), values), "latin1") : given
      held = bytes.subarray(bytes.length - Math.max(...values.map((value) => overlap(bytes, value))))
      return { sure: bytes.subarray(0, bytes.length - held.length), hadValue }
    }
  }
}

export const READABLE_ENCODINGS: ReadonlyArray<string> = ["gzip", "deflate", "br"]

/** A client may check a compressed answer's own bytes, so those stay as they are, and the answer ends before a key. */
const endingAtValue = (values: ReadonlyArray<string>, encoding: string): Transform => {
  const [decoder, { next }] = [encoding === "br" ? createBrotliDecompress() : createUnzip(), searching(values)]
  let hadValue = !READABLE_ENCODINGS.includes(encoding)
  const check = new Transform({
    transform: (chunk, _, done) =>
      decoder.write(chunk, () => {
        while (decoder.read() !== null);
        done(hadValue ? new Error("the answer may hold a key") : null, chunk)
      }),
    destroy: (error, done) => (decoder.destroy(), done(error))
  })
  decoder.on("data", (plain) => (hadValue ||= next(plain).hadValue)).on("error", (error) => check.destroy(error))
  return check
}

export const hiding = (values: ReadonlyArray<string>, encoding = "identity"): Transform => {
  if (encoding !== "identity") return endingAtValue(values, encoding)
  const { next, rest } = searching(values)
  return new Transform({
    transform: (chunk, _, done) => done(null, next(chunk).sure),
    flush: (done) => done(null, rest())
  })
}
