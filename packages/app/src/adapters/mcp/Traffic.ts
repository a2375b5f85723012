/** What is open between the two ends: requests in flight each way, tasks, and rounds that await more input. */

import { Label, type SessionId } from "highwater/state"
import { fromFileUrl } from "../../classify/path.js"
import type { Ticket } from "../../gate/Ticket.js"
import type { Id } from "./Message.js"

/** A client's request that the server has been given. */
export interface Pending {
  readonly id: Id
  readonly method: string
  /** Set if it is a call. */
  readonly ticket: Ticket | undefined
  /** The task that it asks about. */
  readonly taskId: string | undefined
  readonly firstPage: boolean
  /** What a servant has said of its result. */
  raised: Label
  cancelled: boolean
}

export const MAX_IN_FLIGHT = 4096
const MAX_REMEMBERED = 10_000
const MAX_ROOTS = 64

/** Both SDKs take "7" for 7, so ids that a client may confuse share a key. */
const keyOf = (id: Id | null): string => (id !== null && Number.isFinite(Number(id)) ? `${Number(id)}` : `"${id}`)

/** Adds an entry, and gives the oldest if that had to make room. */
export const remember = <K, V>(map: Map<K, V>, key: K, value: V, most = MAX_REMEMBERED): V | undefined => {
  map.set(key, value)
  if (map.size <= most) return undefined
  for (const [oldest, evicted] of map) return map.delete(oldest) ? evicted : undefined
  return undefined
}

export const labelOf = (tickets: ReadonlyArray<Ticket>): Label =>
  tickets.map(({ label }) => label).reduce(Label.join, Label.lowest)

export class Traffic {
  readonly #byKey = new Map<string, Array<Pending>>()
  /** A cancelled request may be answered late or never, so only so many are kept. */
  readonly #cancelled = new Map<Pending, Pending>()
  readonly #open = new Set<Pending>()
  readonly #questions = new Map<string, string>()
  readonly #tasks = new Map<string, Ticket>()
  readonly #runningTasks = new Map<string, Ticket>()
  readonly #rounds = new Map<string, Ticket>()
  readonly #roots = new Set<string>()
  /** The label of the cancelled calls that were forgotten. */
  forgotten: Label = Label.lowest

  /** The requests that are still owed an answer. */
  get open(): ReadonlySet<Pending> {
    return this.#open
  }

  get roots(): ReadonlyArray<string> {
    return [...this.#roots]
  }

  depart(pending: Pending): void {
    const key = keyOf(pending.id)
    this.#byKey.set(key, [...(this.#byKey.get(key) ?? []), pending])
    this.#open.add(pending)
  }

  cancel(id: Id): void {
    const pending = this.#byKey.get(keyOf(id))?.find((each) => each.id === id && !each.cancelled)
    if (pending === undefined) return
    pending.cancelled = true
    this.#open.delete(pending)
    const evicted = remember(this.#cancelled, pending, pending, MAX_IN_FLIGHT)
    if (evicted === undefined) return
    this.#remove(evicted)
    this.forgotten = Label.join(this.forgotten, Label.join(evicted.raised, evicted.ticket?.label ?? Label.lowest))
  }

  /** Takes the request that a response answers. It is `certain` only if no other could be meant. */
  land(id: Id | null): { readonly pending: Pending; readonly certain: boolean } | undefined {
    const candidates = id === null ? [] : (this.#byKey.get(keyOf(id)) ?? [])
    const pending = candidates.find((each) => each.id === id) ?? candidates[0]
    if (pending === undefined) return undefined
    this.#remove(pending)
    return { pending, certain: candidates.length === 1 && pending.id === id }
  }

  #remove(pending: Pending): void {
    const key = keyOf(pending.id)
    const rest = this.#byKey.get(key)?.filter((each) => each !== pending) ?? []
    if (rest.length === 0) this.#byKey.delete(key)
    else this.#byKey.set(key, rest)
    this.#open.delete(pending)
    this.#cancelled.delete(pending)
  }

  /** The calls that the server may be speaking of now, with their label and their sessions. */
  inFlight(): { readonly label: Label; readonly sessions: ReadonlyArray<SessionId> } {
    const requests = [...this.#open, ...this.#cancelled.keys()]
    const tickets = [...requests.flatMap(({ ticket }) => ticket ?? []), ...this.#runningTasks.values()]
    return {
      label: requests.map(({ raised }) => raised).reduce(Label.join, labelOf(tickets)),
      sessions: [...new Set(tickets.map(({ session }) => session))]
    }
  }

  /** The call in flight, if there is exactly one. */
  get onlyCall(): Ticket | undefined {
    const [flight] = this.#open
    return this.#open.size === 1 ? flight?.ticket : undefined
  }

  /** A servant's label may be about any call in flight, and must go with its result if the session is switched. */
  raiseAll(label: Label): void {
    for (const pending of [...this.#open, ...this.#cancelled.keys()]) pending.raised = Label.join(pending.raised, label)
    for (const [id, ticket] of this.#runningTasks)
      this.startTask(id, { ...ticket, label: Label.join(ticket.label, label) })
  }

  /** Notes a server's request. Under an id that is open already, its answer could be to either. */
  ask(id: Id, method: string): void {
    const before = this.#questions.get(keyOf(id)) ?? method
    remember(this.#questions, keyOf(id), before === method ? method : "ambiguous")
  }

  /** The method of the server's request that this answers. */
  answer(id: Id | null): string | undefined {
    const method = this.#questions.get(keyOf(id))
    this.#questions.delete(keyOf(id))
    return method
  }

  startTask(id: string, ticket: Ticket): void {
    const joined = { ...ticket, label: labelOf([ticket, this.#tasks.get(id) ?? ticket]) }
    remember(this.#tasks, id, joined)
    remember(this.#runningTasks, id, joined)
  }

  endTask(id: string): void {
    this.#runningTasks.delete(id)
  }

  task(id: string): Ticket | undefined {
    return this.#tasks.get(id)
  }

  /** An approved call may be repeated once for each time that the server asks for more input. */
  expectRound(ticket: Ticket, requestState: unknown): void {
    const fingerprint = ticket.pass?.fingerprint ?? (ticket.named ? "" : undefined)
    if (fingerprint !== undefined) remember(this.#rounds, JSON.stringify([fingerprint, requestState]), ticket, 256)
  }

  takeRound(fingerprint: string, requestState: unknown): Ticket | undefined {
    const own = JSON.stringify([fingerprint, requestState])
    const key = this.#rounds.has(own) ? own : JSON.stringify(["", requestState])
    const ticket = this.#rounds.get(key)
    this.#rounds.delete(key)
    return ticket
  }

  /** Earlier roots stay, since the server may not have dropped them. */
  addRoots(uris: ReadonlyArray<string>): void {
    for (const path of uris.flatMap((uri) => fromFileUrl(uri) ?? [])) {
      this.#roots.delete(path)
      this.#roots.add(path)
    }
    for (const oldest of this.#roots) if (this.#roots.size > MAX_ROOTS) this.#roots.delete(oldest)
  }
}
