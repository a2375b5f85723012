/** What the names of variables mean. */

import { marksCredential, namesQuantity } from "../classify/secrets/names.js"
import type { Action } from "../model/Action.js"

export const SECRETS_WANTED = "HIGHWATER_SECRETS=1"
export const REAL_CREDENTIALS: Action = { kind: "credential", what: `the real credentials (${SECRETS_WANTED})` }

/** A program may be given these without running anything else, or sending anywhere else. */
const HARMLESS =
  /^(LANG|LC_\w+|TZ|TERM|CI|NO_COLOR|FORCE_COLOR|CLICOLOR\w*|GIT_(AUTHOR|COMMITTER)_\w+|GIT_(TERMINAL_PROMPT|OPTIONAL_LOCKS)|GH_(PROMPT_DISABLED|FORCE_TTY|NO_\w+)|HIGHWATER_SECRETS)$/
/** Only git's hooks heed these, and a hook gets none of git's grants. */
const OF_HOOKS =
  /^(SKIP|PREK_SKIP|PRE_COMMIT_(ALLOW_NO_CONFIG|COLOR)|HUSKY(_SKIP_HOOKS)?|LEFTHOOK(_EXCLUDE|_OUTPUT|_VERBOSE)?|SKIP_SIMPLE_GIT_HOOKS|OVERCOMMIT_DISABLE)$/
const HELPER = /^((GIT_|GH_)?PAGER|GIT_(SEQUENCE_)?EDITOR|EDITOR|VISUAL)$/

export const isHarmlessSetting = (name: string, value: string): boolean =>
  (HARMLESS.test(name) && !/[/\uE001-\uE003]/.test(name.startsWith("L") ? value : "")) ||
  OF_HOOKS.test(name) ||
  (/^(COLUMNS|LINES)$/.test(name) && /^\d*$/.test(value)) ||
  (HELPER.test(name) && /^(cat|true|:|)$/.test(value)) ||
  (/^(GITHUB|GH)_TOKEN$/.test(name) && value === "")

/** zsh evaluates a value of these as arithmetic, where an index can run a command, or finds code by it. */
const OF_ZSH =
  /^(COLUMNS|LINES|HISTSIZE|SAVEHIST|SHLVL|E?[UG]ID|ERRNO|TRY_BLOCK_\w+|FUNCNEST|KEYTIMEOUT|LISTMAX|(MAIL|LOG)CHECK|ZLE_\w+|(READ)?NULLCMD|STTY|FPATH|fpath|MODULE_PATH|module_path|TMPPREFIX)$/

/** The arrays through which zsh defines code, changes its own rules or writes files. */
export const isShellsTable = (name: string): boolean =>
  /^(\w*(functions|aliases|path)|commands|options|mapfile|nameddirs|dirstack|argv)$/.test(name)

/** The shell itself heeds these, or they may be exported already, so that setting one changes the programs that follow. */
export const steersPrograms = (name: string): boolean =>
  OF_ZSH.test(name) ||
  /^(PATH|path|IFS|HOME|PWD|CDPATH|cdpath|ENV|PS\d|SHELL\w*|GLOBIGNORE|EXECIGNORE|POSIXLY_CORRECT|PROMPT_COMMAND|RANDOM|SRANDOM|SECONDS|OPTIND|HISTCMD|LINENO|PAGER|EDITOR|VISUAL|BROWSER|WGETRC|TAR_OPTIONS|(BASH|LD|DYLD|GIT|GH|CURL|NODE|SSH|SSL|XDG|RIPGREP|GREP|HIGHWATER|CLAUDE|CODEX|GEMINI)_?\w*|\w*(_proxy|_PROXY))$/.test(
    name
  )

/** A database's address may hold its password. */
const CONNECTION = /(^|_)DSN$|^(DATABASE|REDIS|MONGO\w*|POSTGRES\w*)_UR[LI]$/

/** Whether a variable of the environment is likely to hold a credential. A name in small letters is a script's own. */
export const namesCredential = (name: string): boolean =>
  name === name.toUpperCase() && ((marksCredential(name) && !namesQuantity(name)) || CONNECTION.test(name))
