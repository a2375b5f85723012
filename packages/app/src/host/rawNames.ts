/**
 * A link's target may be bytes that are no text, and the kernel follows it all the same. While a path is walked, each such
 * byte stands as a lone surrogate, which no text holds.
 */

import { isUtf8 } from "node:buffer"

const RAW_BYTE = /([\udc80-\udcff])/u

export const fromBytes = (name: Buffer): string =>
  isUtf8(name)
    ? name.toString()
    : String.fromCharCode(...Array.from(name, (byte) => (byte < 0x80 ? byte : 0xdc00 | byte)))

export const forDisk = (path: string): string | Buffer =>
  path.isWellFormed()
    ? path
    : Buffer.concat(
        path
          .split(RAW_BYTE)
          .map((part, at) => (at % 2 === 0 ? Buffer.from(part) : Buffer.of(part.charCodeAt(0) & 0xff)))
      )
