/** Readers for the values of flags and arguments. Each throws as commander expects. */

import * as Path from "node:path"
import { InvalidArgumentError } from "@commander-js/extra-typings"
import * as Option from "effect/Option"
import { Digest } from "highwater/blobs"
import { SessionId } from "highwater/state"
import { expandHome } from "../classify/path.js"
import type { Machine } from "../model/Machine.js"
import { isReady, READY_NAMES } from "../policy/ready.js"

const reject = (expected: string): never => {
  throw new InvalidArgumentError(`Expected ${expected}.`)
}

export const ID_RULE = "1 to 128 of a-z 0-9 . _ -, starting with a letter or digit"

export const foldId = (text: string): string => text.replace(/[A-Z]/g, (letter) => letter.toLowerCase())

export const parseSessionId = (text: string): SessionId =>
  Option.getOrElse(SessionId.option(foldId(text)), () => reject(ID_RULE))

/** A client's pointer is written through `<name>.tmp`, which must not be another client's. */
export const parseClient = (text: string): SessionId =>
  /\.tmp$/i.test(text) ? reject("a name that does not end in .tmp") : parseSessionId(text)

export const parseServerName = (text: string): string =>
  /^\P{Cc}{1,64}$/u.test(text) ? text : reject("a name of 1 to 64 characters")

export const parseDigest = (text: string): Digest =>
  Option.getOrElse(Digest.option(text.toLowerCase()), () => reject("a SHA-256 hash: 64 hex digits"))

export interface PathReaders {
  readonly parsePath: (text: string) => string
  readonly parsePaths: (text: string, before?: ReadonlyArray<string>) => Array<string>
}

/** A client's config passes "~" on as it is. */
export const pathReaders = (machine: Machine): PathReaders => {
  const parsePath = (text: string): string => {
    const path = text === "" ? reject("a path") : expandHome(text, machine.userHome)
    // A full path works even where the working directory is gone.
    return Path.isAbsolute(path) ? Path.resolve(path) : Path.resolve(machine.cwd, path)
  }
  return { parsePath, parsePaths: (text, before = []) => [...before, parsePath(text)] }
}

export const parseWebAddress = (text: string): URL =>
  /^https?:\/\//.test(text) && URL.canParse(text) ? new URL(text) : reject("a URL that starts with https:// or http://")

export const parseCount = (text: string): number => (/^\d{1,15}$/.test(text) ? Number(text) : reject("a whole number"))

export const parseBytes =
  (least: number, most: number) =>
  (text: string): number => {
    const [, count, unit = ""] = /^(\d+) ?(?:([km])i?)?b?$/i.exec(text) ?? []
    const bytes = Number(count) * 1024 ** ["", "k", "m"].indexOf(unit.toLowerCase())
    return bytes >= least && bytes <= most
      ? bytes
      : reject(`a size from ${least} to ${most} bytes, such as 4096 or 16KiB`)
  }

const UNIT_MILLIS: Readonly<Record<string, number>> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 }

/** A moment, given what the time is now. */
export const parseSince = (text: string): ((now: number) => number) => {
  const [, count, unit = ""] = /^(\d+)([smhd])$/.exec(text) ?? []
  if (count !== undefined) return (now) => now - Number(count) * (UNIT_MILLIS[unit] ?? 0)
  const moment = /^\d{4}-\d\d-\d\d/.test(text) ? Date.parse(text) : NaN
  return Number.isNaN(moment)
    ? reject("a time such as 2026-03-01T09:00Z, or an age such as 30m, 2h or 7d")
    : () => moment
}

export const parseReady = (text: string, before: ReadonlyArray<string> = []): Array<string> =>
  isReady(text) ? [...before, text] : reject(`one of ${READY_NAMES.join(", ")}`)

export const repeated = (text: string, before: ReadonlyArray<string> = []): Array<string> => [...before, text]
