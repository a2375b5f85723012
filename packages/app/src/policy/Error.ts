import * as Data from "effect/Data"

export class PolicyError extends Data.TaggedError("PolicyError")<{
  readonly source: string
  readonly line?: number | undefined
  readonly detail: string
}> {
  override get message(): string {
    return `cannot load the policy ${this.source}${this.line === undefined ? "" : `, line ${this.line}`}: ${this.detail}`
  }
}

export interface Problem {
  readonly line?: number | undefined
  readonly detail: string
}
