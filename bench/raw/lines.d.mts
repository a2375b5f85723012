import type { Readable } from "node:stream"

export declare const onJsonLines: (stream: Readable, handle: (message: Record<string, unknown>) => void) => void
