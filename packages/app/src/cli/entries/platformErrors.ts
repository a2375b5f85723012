/** Stands in for `@effect/platform/Error` in the small bundles. That module builds its classes with Schema, which is slow to load. */

import type * as Platform from "@effect/platform/Error"
import * as Data from "effect/Data"

type Fields<Error> = Pick<Error, keyof Error & ("module" | "method" | "description" | "reason" | "pathOrDescriptor")>

const suffix = (description: string | undefined): string => (description ? `: ${description}` : "")

export class BadArgument extends Data.TaggedError("BadArgument")<Fields<Platform.BadArgument>> {
  override get message(): string {
    return `${this.module}.${this.method}${suffix(this.description)}`
  }
}

export class SystemError extends Data.TaggedError("SystemError")<Fields<Platform.SystemError>> {
  override get message(): string {
    return `${this.reason}: ${this.module}.${this.method} (${this.pathOrDescriptor})${suffix(this.description)}`
  }
}
