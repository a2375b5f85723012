import type { Guard, GuardOptions } from "./api.js"
import { open } from "./open.js"

export type {
  ApproveOptions,
  CallOptions,
  Checked,
  Conversation,
  Destination,
  Guard,
  GuardOptions,
  Pending,
  Refusal,
  ToolCall,
  ToolName,
  WrapOptions,
  Wrapped
} from "./api.js"
export { Refused } from "./api.js"

/** With `home`, sessions are kept on disk and sealed. With `policy`, they last as long as the guard. */
export const openGuard = (options: GuardOptions): Promise<Guard> => open(options)
