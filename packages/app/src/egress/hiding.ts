/** A server may repeat a key that it was sent, as in an error's text. */

import { Transform } from "node:stream"

/** The text keeps its length, so that a Content-Length stays true. */
export const hide = (text: string, values: ReadonlyArray<string>): string =>
  values.reduce((rest, value) => rest.replaceAll(value, "*".repeat(value.length)), text)

/** The length of the longest end of a text with which a value begins. */
const overlap = (text: string, value: string): number => {
  const end = text.slice(1 - value.length)
  for (let at = end.indexOf(value.charAt(0)); at >= 0; at = end.indexOf(value.charAt(0), at + 1))
    if (value.startsWith(end.slice(at))) return end.length - at
  return 0
}

/** It holds back only what may be the start of a value, so a streamed answer is not delayed. */
export const hiding = (values: ReadonlyArray<string>): Transform => {
  let held = ""
  return new Transform({
    transform: (chunk: Buffer, _, done) => {
      const text = hide(held + chunk.toString("latin1"), values)
      const sure = text.length - Math.max(...values.map((value) => overlap(text, value)))
      held = text.slice(sure)
      done(null, Buffer.from(text.slice(0, sure), "latin1"))
    },
    flush: (done) => done(null, Buffer.from(held, "latin1"))
  })
}
