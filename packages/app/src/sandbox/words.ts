/**
 * A request as a shell can write it: some leading words, a number of arguments and those, and the variables as `env -0` prints
 * them. A zero byte ends each word, and one more the request.
 */

import * as Effect from "effect/Effect"
import type { Connection } from "highwater/control"
import { Failed, type Failure } from "../model/causes.js"

export interface Words {
  readonly head: ReadonlyArray<string>
  readonly argv: ReadonlyArray<string>
  readonly environment: Readonly<Record<string, string>>
}

const parse = (bytes: Buffer, leading: number): Words | undefined => {
  const words: Array<string> = []
  for (let at = 0, end; (end = bytes.indexOf(0, at)) >= 0; at = end + 1) {
    const fixed = leading + 1 + (Number(words[leading]) || 0)
    if (end === at && words.length >= fixed) {
      const pairs = words.slice(fixed).flatMap((pair) => (pair.indexOf("=") > 0 ? [pair.split(/=(.*)/s, 2)] : []))
      const [head, argv] = [words.slice(0, leading), words.slice(leading + 1, fixed)]
      return { head, argv, environment: Object.fromEntries(pairs) }
    }
    words.push(bytes.toString("utf8", at, end))
  }
  return undefined
}

export const readWords = (
  { read }: Connection.Connection,
  leading: number,
  mostBytes: number
): Effect.Effect<Words, Failure> =>
  Effect.gen(function* () {
    const chunks: Array<Uint8Array> = []
    for (let size = 0, chunk; (chunk = yield* read) && (size += chunk.length) <= mostBytes;) {
      chunks.push(chunk)
      const words = chunk.at(-1) === 0 ? parse(Buffer.concat(chunks), leading) : undefined
      if (words !== undefined) return words
    }
    return yield* new Failed({ message: `the request is cut short, or longer than ${mostBytes} bytes` })
  })
