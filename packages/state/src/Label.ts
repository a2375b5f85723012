export type DataClass = "public" | "private" | "secret"

const ascending = ["public", "private", "secret"] as const

export const DataClass = {
  all: ascending,
  max: <A extends DataClass, B extends DataClass>(a: A, b: B): A | B =>
    ascending.indexOf(a) >= ascending.indexOf(b) ? a : b
}

/** How sensitive a piece of data is, and whether a stranger may have written it. */
export interface Label {
  readonly class: DataClass
  readonly untrusted: boolean
}

const lowest: Label = { class: "public", untrusted: false }
const highest: Label = { class: "secret", untrusted: true }

export const Label = {
  lowest,
  highest,
  /** The label of something made from both. */
  join: (a: Label, b: Label): Label => ({
    class: DataClass.max(a.class, b.class),
    untrusted: a.untrusted || b.untrusted
  })
}
