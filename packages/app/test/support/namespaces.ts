/** The options with which `unshare` gives a program a network and processes of its own. */
export const APART = [
  ...(process.getuid() === 0 ? [] : ["-r"]),
  "--net",
  "--pid",
  "--fork",
  "--kill-child",
  "--mount-proc"
]
