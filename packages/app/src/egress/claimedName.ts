/** The host that a connection's first bytes ask for. A front end that many sites share goes by that, and not by its address. */

const [RECORD_HEAD, HANDSHAKE, CLIENT_HELLO] = [5, 0x16, 1]
const LONGEST_HELLO = 64 * 1024

export type Claim = "incomplete" | "malformed" | { readonly name: string | undefined }

/** A field that starts with its length in `width` bytes. It throws if that is not all there. */
const fieldAt = (bytes: Buffer, at: number, width: number): { readonly body: Buffer; readonly end: number } => {
  const end = at + width + bytes.readUIntBE(at, width)
  bytes.readUInt8(end - 1)
  return { body: bytes.subarray(at + width, end), end }
}

const serverNameIn = (hello: Buffer): Claim => {
  // The version and the random bytes, and then the session, the ciphers and the compressions.
  const start = [1, 2, 1].reduce((at, width) => fieldAt(hello, at, width).end, 34)
  const extensions = start === hello.length ? Buffer.alloc(0) : fieldAt(hello, start, 2).body
  const names: Array<string> = []
  for (let at = 0; at < extensions.length;) {
    const { body, end } = fieldAt(extensions, at + 2, 2)
    // A second name in the list becomes part of the first, which then is no host's.
    if (extensions.readUInt16BE(at) === 0) names.push(body.toString("latin1", 5))
    at = end
  }
  return names.length > 1 ? "malformed" : { name: names[0] }
}

/** A hello may be spread over several records. */
const inHandshake = (bytes: Buffer): Claim => {
  const pieces: Array<Buffer> = []
  for (let at = 0; at + RECORD_HEAD <= bytes.length;) {
    if (bytes[at] !== HANDSHAKE) return "malformed"
    const end = at + RECORD_HEAD + bytes.readUInt16BE(at + 3)
    pieces.push(bytes.subarray(at + RECORD_HEAD, end))
    at = end
    const message = pieces.length > 64 ? undefined : Buffer.concat(pieces)
    if (message === undefined || (message[0] ?? CLIENT_HELLO) !== CLIENT_HELLO) return "malformed"
    if (message.length < 4 || message.length < 4 + message.readUIntBE(1, 3)) continue
    try {
      return serverNameIn(fieldAt(message, 1, 3).body)
    } catch {
      return "malformed"
    }
  }
  return bytes.length > LONGEST_HELLO ? "malformed" : "incomplete"
}

export const claimIn = (bytes: Buffer, port: number): Claim => {
  // Elsewhere, another protocol may begin with a length that looks the same.
  if (bytes[0] === HANDSHAKE && (port === 443 || (bytes[1] === 3 && bytes[2] !== 0))) return inHandshake(bytes)
  const head = /^(?!CONNECT )[A-Z]+ \S+ HTTP\/1\.\d\r?\n(?:.+\r?\n)*?host:[ \t]*(\[.*\]|[^\s:]+)/i.exec(
    bytes.toString("latin1", 0, 8192)
  )
  return { name: head?.[1] }
}
