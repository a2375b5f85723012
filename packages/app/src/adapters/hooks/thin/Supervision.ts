import type { Answers, Ask, Caller } from "../messages.js"

/** What the sandboxes of one supervisor share. */
export interface Supervision {
  readonly caller: Caller
  readonly ask: <Asked extends Ask>(asked: Asked) => Promise<Answers[Asked["kind"]]>
  /** Writes a line to the command's errors. Each line is told once. */
  readonly tell: (line: string) => void
  readonly canTell: () => boolean
  readonly nextJob: () => string
}

export interface Started {
  /** The command's status, once all is said that it gave cause for. */
  readonly ended: Promise<{ readonly status: number; readonly lingers: boolean }>
  /** Settles when nothing of it is left. */
  readonly emptied: Promise<unknown>
  readonly signal: (name: NodeJS.Signals) => void
}
