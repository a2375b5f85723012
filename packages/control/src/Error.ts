// No error here holds a frame's text, since a hello carries the token.

import * as Data from "effect/Data"

export class TransportError extends Data.TaggedError("TransportError")<{
  readonly operation: string
  readonly cause: Error
}> {
  override get message(): string {
    return `cannot ${this.operation}: ${this.cause.message}`
  }
}

export class LineTooLong extends Data.TaggedError("LineTooLong")<{ readonly limit: number }> {
  override get message(): string {
    return `a line is longer than the limit of ${this.limit} bytes`
  }
}

export class Malformed extends Data.TaggedError("Malformed")<{ readonly detail: string }> {
  override get message(): string {
    return `malformed control frame: ${this.detail}`
  }
}

export class Flooded extends Data.TaggedError("Flooded")<{ readonly limit: number }> {
  override get message(): string {
    return `the peer sent over ${this.limit} bytes of frames ahead of an answer that it owes`
  }
}

export class ChannelClosed extends Data.TaggedError("ChannelClosed") {
  override get message(): string {
    return "the control channel is closed"
  }
}

export class NotHello extends Data.TaggedError("NotHello")<{ readonly detail: string }> {
  override get message(): string {
    return `the servant's first frame is not a hello: ${this.detail}`
  }
}

/** The caller must kill the child: something that does not know the token has found the address. */
export class BadToken extends Data.TaggedError("BadToken") {
  override get message(): string {
    return "the servant's token is wrong or missing"
  }
}

export class NoCommonVersion extends Data.TaggedError("NoCommonVersion")<{ readonly offered: string }> {
  override get message(): string {
    return `no common control protocol version: the peer offers ${this.offered}`
  }
}

export type HandshakeError = NotHello | BadToken | NoCommonVersion
export type ChannelError = LineTooLong | Malformed | Flooded | TransportError
