import * as Brand from "effect/Brand"

/** A session's name, safe to use as a file name. */
export type SessionId = string & Brand.Brand<"SessionId">

const onWindows = process.platform === "win32"

/** Windows takes these names for devices, whatever their extension. */
const DEVICE = /^(con|prn|aux|nul|com\d|lpt\d)(\.|$)/

const RULE = "1 to 128 of a-z 0-9 . _ -, starting with a letter or digit"

const refined = Brand.refined<SessionId>(
  (text) => typeof text === "string" && /^[a-z0-9][a-z0-9._-]{0,127}$/.test(text),
  () => Brand.error(`expected ${RULE}`)
)

export const SessionId = Object.assign(
  // Brand's own constructor throws an array, which has no message and no stack.
  (text: string): SessionId => {
    if (refined.is(text)) return text
    throw new TypeError(`a session's id must be ${RULE}`)
  },
  refined,
  {
    /** The id itself, except where Windows would see a device or drop a final dot. No id starts with _ or holds ~. */
    toFileName: (id: SessionId): string => (onWindows ? id.replace(DEVICE, "_$&").replace(/\.$/, ".~") : id),
    fromFileName: (name: string): string => (onWindows ? name.replace(/^_|~$/g, "") : name)
  }
)
