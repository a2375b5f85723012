/** What the hook and the resident agree on. It imports nothing, since the hook loads it for every event. */

/** Shorter than the timeout that `init` gives the client, which lets the call run when it ends. */
export const DEADLINE_SECONDS = 20

export const LONGEST_EVENT = 64 * 1024 * 1024

/** The flag with which a hook's command says that the client's variables are on this descriptor, and not in its own. */
export const ENVIRONMENT_FLAG = "environment-fd"

/** How the command that `init` writes for a hook begins and ends. */
export const [HOOK_START, HOOK_END] = ["/bin/sh -c ", ` --${ENVIRONMENT_FLAG} 3`]

export interface HookResponse {
  readonly status: 0 | 2
  readonly stdout: string
  readonly stderr: string
}

export const blockedBecause = (problem: string): string =>
  `highwater blocked this, because it cannot guard it: ${problem}. Only the person can mend that; \`highwater doctor\` checks the set-up.`

/** What comes before `confine` and its arguments. The PATH is the last resort, since a sandbox may have written to it. */
export const launcherWords = (binFolder: string, node: string, exists: (path: string) => boolean): Array<string> => [
  exists("/bin/bash") ? "/bin/bash" : "bash",
  "-p",
  `${binFolder}/confine.sh`,
  node
]

/** In a sandbox, this variable names the home that is hidden there. */
export const HIDDEN_HOME = "HIGHWATER_HIDDEN_HOME"

/** The status of a command that could not be confined, or that was stopped. */
export const NOT_RUN = 126

/** How the message about such a command begins. */
export const NOT_CONFINED = "highwater: this command could not be confined"
