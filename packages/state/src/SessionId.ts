import * as Brand from "effect/Brand"

/** A session's name, safe to use as a file name. */
export type SessionId = string & Brand.Brand<"SessionId">

const onWindows = process.platform === "win32"

/** Windows takes these names for devices, whatever their extension. */
const DEVICE = /^(con|prn|aux|nul|com\d|lpt\d)(\.|$)/

export const SessionId = Object.assign(
  Brand.refined<SessionId>(
    (text) => /^[a-z0-9][a-z0-9._-]{0,127}$/.test(text),
    () => Brand.error("expected 1 to 128 of a-z 0-9 . _ -, starting with a letter or digit")
  ),
  {
    /** The id itself, except where Windows would see a device or drop a final dot. No id starts with _ or holds ~. */
    toFileName: (id: SessionId): string => (onWindows ? id.replace(DEVICE, "_$&").replace(/\.$/, ".~") : id),
    fromFileName: (name: string): string => (onWindows ? name.replace(/^_|~$/g, "") : name)
  }
)
