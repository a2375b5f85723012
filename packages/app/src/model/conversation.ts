import { hash } from "node:crypto"
import * as Data from "effect/Data"
import * as Either from "effect/Either"
import { SessionId } from "highwater/state"

export class InvalidConversation extends Data.TaggedError("InvalidConversation") {
  override get message(): string {
    return "a conversation needs an id, which is any string that is not empty"
  }
}

/**
 * `<owner>-<id>`, where the id is safe as a file name and has no "--". Any other id, and so every difference in letter
 * case, goes into a hash after "--". Two different ids therefore never share a session.
 */
export const sessionOfConversation = (owner: string, id: unknown): Either.Either<SessionId, InvalidConversation> => {
  if (typeof id !== "string" || id === "") return Either.left(new InvalidConversation())
  const plain = `${owner}-${id}`
  if (SessionId.is(plain) && !plain.includes("--")) return Either.right(plain)
  const hint = id
    .slice(0, 24)
    .toLowerCase()
    .replace(/[^a-z0-9]/g, "_")
  // As UTF-16, since UTF-8 would make all lone surrogates one.
  return Either.right(SessionId(`${owner}-${hint}--${hash("sha256", Buffer.from(id, "utf16le")).slice(0, 40)}`))
}

/** How a conversation began. A "subagent" is one whose client names no parent for it. */
export type Origin = "new" | "fork" | "subagent" | "unseen"

/** The client of the sessions of `highwater exec`, which no agent is in. */
export const EXEC_CLIENT = "exec"
