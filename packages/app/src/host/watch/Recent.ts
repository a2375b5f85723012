/** A map that lets go of what was used longest ago, once its values weigh too much. */
export class Recent<A> {
  #weight = 0
  readonly #entries = new Map<string, { readonly value: A; readonly weight: number }>()

  constructor(
    readonly most: number,
    readonly onEvict?: (value: A) => void
  ) {}

  get(key: string): A | undefined {
    const entry = this.#entries.get(key)
    if (entry !== undefined && this.#entries.delete(key)) this.#entries.set(key, entry)
    return entry?.value
  }

  /** The oldest first. */
  *entries(): Generator<readonly [string, A]> {
    for (const [key, { value }] of this.#entries) yield [key, value]
  }

  delete(key: string): void {
    this.#weight -= this.#entries.get(key)?.weight ?? 0
    this.#entries.delete(key)
  }

  set(key: string, value: A, weight = 1): A {
    this.#weight += weight - (this.#entries.get(key)?.weight ?? 0)
    this.#entries.delete(key)
    for (const [oldest, entry] of this.#weight > this.most ? this.#entries : []) {
      if (this.#weight <= this.most) break
      this.#entries.delete(oldest)
      this.#weight -= entry.weight
      this.onEvict?.(entry.value)
    }
    this.#entries.set(key, { value, weight })
    return value
  }
}
