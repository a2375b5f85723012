/** What a yes covers besides its own call. */

import * as Arr from "effect/Array"
import { type Cover, isSameCover } from "../model/Cover.js"
import { type Flow, trustFor } from "../model/Flow.js"

export const isAmong = (covers: ReadonlyArray<Cover> = [], cover: Cover | undefined): boolean =>
  cover !== undefined && covers.some((each) => isSameCover(each, cover))

const coverOf = (flow: Flow): Cover | undefined => (flow.kind === "escape" ? trustFor(flow) : flow.cover)

/** A script that may connect to a place can say anything there, so a plain request to it needs no further yes. */
export const isCovered = (covers: ReadonlyArray<Cover>, flow: Flow): boolean =>
  isAmong(covers, coverOf(flow)) ||
  ((flow.kind === "fetch" || flow.kind === "send") && isAmong(covers, { kind: "connections", to: flow.to }))

/** Earlier releases recorded a yes to a fetch as one for its whole host. */
export const coversLinksOf = (covers: ReadonlyArray<Cover>, host: string): boolean =>
  isAmong(covers, { kind: "links", to: host }) || isAmong(covers, { kind: "fetches", to: host })

export interface Offer {
  /** Without hooks, a yes lets its call pass once, and covers only links and a server's sampling. */
  readonly hasHooks: boolean
  readonly mayFollow: boolean
  readonly mayRemember: boolean
}

/** What a yes to these flows would cover. */
export const coversOffered = (flows: ReadonlyArray<Flow>, { hasHooks, mayFollow, mayRemember }: Offer): Array<Cover> =>
  Arr.dedupeWith(
    flows.flatMap((flow): Array<Cover> => {
      const [own, to] = [coverOf(flow), flow.destination]
      return [
        ...(own !== undefined && (hasHooks || own.kind === "sampling") ? [own] : []),
        ...(mayFollow && flow.isLink && to !== undefined ? [{ kind: "links", to } as const] : []),
        ...(mayRemember && flow.isToOwnRepository && to !== undefined ? [{ kind: "remembered", to } as const] : [])
      ]
    }),
    isSameCover
  )
