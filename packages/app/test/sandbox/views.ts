/** It shows the whole machine, read-only. */
export const EMPTY_VIEW = {
  ...Object.fromEntries(
    "writable readOnly emptied private links folders hidden closed standIns redacted placeholders sockets agents offered"
      .split(" ")
      .map((key) => [key, []])
  ),
  readable: ["/"]
}
