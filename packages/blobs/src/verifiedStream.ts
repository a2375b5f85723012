import { createCipheriv, createHash, randomBytes } from "node:crypto"
import * as Effect from "effect/Effect"
import * as Stream from "effect/Stream"
import { Digest } from "./Digest.js"
import { Backend, type BlobError, Corrupt } from "./Error.js"

const BLOCK_BYTES = 1024 * 1024

/** Cuts a stream at fixed offsets, however it was chunked, and hands each block's pieces to `onPiece`. */
const forEachPiece = (
  bytes: Uint8Array,
  offset: number,
  onPiece: (piece: Uint8Array, endsBlock: boolean) => void
): void => {
  for (let start = 0; start < bytes.length;) {
    const room = BLOCK_BYTES - ((offset + start) % BLOCK_BYTES)
    const piece = bytes.subarray(start, start + room)
    onPiece(piece, piece.length === room)
    start += piece.length
  }
}

/**
 * Tags blocks with GMAC under a key that never leaves this read. Nobody can craft a block to match a tag, and it
 * costs a fraction of a second SHA-256.
 */
const makeTagger = (key: Uint8Array): { add: (piece: Uint8Array) => void; finish: () => string } => {
  const start = (index: number) => createCipheriv("aes-128-gcm", key, Buffer.from(String(index).padStart(12)))
  let index = 0
  let cipher = start(index)
  return {
    add: (piece) => void cipher.setAAD(piece),
    finish: () => {
      cipher.final()
      const tag = cipher.getAuthTag().toString("latin1")
      cipher = start(++index)
      return tag
    }
  }
}

/**
 * Reads `source` twice. The first pass checks the whole against the digest and tags each block; the second emits
 * a block only if its tag is the same. `explain` tells what became of a blob that changed in between.
 */
export const verifiedStream = (
  expected: Digest,
  source: Stream.Stream<Uint8Array, BlobError>,
  explain: Effect.Effect<unknown, BlobError>,
  borrow: boolean
): Stream.Stream<Uint8Array, BlobError> =>
  Effect.gen(function* () {
    const key = randomBytes(16)
    const tags: Array<string> = []
    const hash = createHash("sha256")
    const first = makeTagger(key)
    const size = yield* Stream.runFold(source, 0, (offset, bytes) => {
      hash.update(bytes)
      forEachPiece(bytes, offset, (piece, endsBlock) => {
        first.add(piece)
        if (endsBlock) tags.push(first.finish())
      })
      return offset + bytes.length
    })
    tags.push(first.finish())
    const actual = Digest(hash.digest("hex"))
    if (actual !== expected) return yield* new Corrupt({ expected, actual })

    const changed = Effect.zipRight(
      explain,
      new Backend({ operation: "read", cause: new Error(`blob ${expected} changed while it was being read`) })
    )
    const second = makeTagger(key)
    let offset = 0
    let index = 0
    let block = Buffer.allocUnsafe(Math.min(size, BLOCK_BYTES))
    let spare: Buffer<ArrayBuffer> | undefined
    let lent = 0
    const release = (): Effect.Effect<Uint8Array, BlobError> => {
      const whole = block
      const intact = second.finish() === tags[index++]
      const length = Math.max(0, Math.min(size - index * BLOCK_BYTES, BLOCK_BYTES))
      // The block before this one is free again, unless it came from the same chunk and has yet to be emitted.
      const reusable = borrow && lent === 0 ? spare : undefined
      block = reusable?.subarray(0, length) ?? Buffer.allocUnsafe(length)
      spare = whole
      lent++
      return intact ? Effect.succeed(whole) : changed
    }
    const collect = (bytes: Uint8Array): Array<Effect.Effect<Uint8Array, BlobError>> => {
      if (offset + bytes.length > size) return [changed]
      lent = 0
      const finished: Array<Effect.Effect<Uint8Array, BlobError>> = []
      forEachPiece(bytes, offset, (piece, endsBlock) => {
        block.set(piece, offset % BLOCK_BYTES)
        offset += piece.length
        second.add(piece)
        if (endsBlock) finished.push(release())
      })
      return finished
    }
    return Stream.mapConcatEffect(source, (bytes) => Effect.all(collect(bytes))).pipe(
      Stream.concat(Stream.fromEffect(Effect.suspend(release))),
      Stream.filter((bytes) => bytes.length > 0)
    )
  }).pipe(Stream.unwrap)
