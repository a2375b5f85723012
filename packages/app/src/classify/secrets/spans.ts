/** Ranges of a text, and replacing them. */

export interface Span {
  readonly start: number
  readonly end: number
}

export const spanOf = ({ index, 0: text }: RegExpExecArray): Span => ({ start: index, end: index + text.length })

export const spansOf = (text: string, pattern: RegExp): Array<Span> => Array.from(text.matchAll(pattern), spanOf)

export const textOf = (text: string, { start, end }: Span): string => text.slice(start, end)

export const shifted = <S extends Span>(spans: ReadonlyArray<S>, by: number): Array<S> =>
  spans.map((span) => ({ ...span, start: span.start + by, end: span.end + by }))

/** In order, with those that overlap or touch made one, which keeps the other fields of the first. */
export const merged = <S extends Span>(spans: ReadonlyArray<S>): Array<S> => {
  const result: Array<S> = []
  for (const span of [...spans].sort((a, b) => a.start - b.start)) {
    const last = result.at(-1)
    if (last === undefined || last.end < span.start) result.push(span)
    else result[result.length - 1] = { ...last, end: Math.max(last.end, span.end) }
  }
  return result
}

/** The one that holds all of `inner`, among spans that are in order and apart. */
export const enclosing = <S extends Span>(spans: ReadonlyArray<S>, inner: Span): S | undefined => {
  let [low, high] = [0, spans.length]
  while (low < high) {
    const middle = (low + high) >> 1
    if ((spans[middle]?.start ?? 0) <= inner.start) low = middle + 1
    else high = middle
  }
  const span = spans[low - 1]
  return span !== undefined && inner.end <= span.end ? span : undefined
}

/** What lies before, between and after spans that are in order and apart. */
export const gapsBetween = (spans: ReadonlyArray<Span>, length: number): Array<Span> =>
  [...spans, { start: length, end: length }]
    .map(({ start }, index) => ({ start: spans[index - 1]?.end ?? 0, end: start }))
    .filter(({ start, end }) => start < end)

export interface Edit extends Span {
  readonly text: string
}

/** Applies edits that are in order and apart, and says where each one's text now lies. */
export const edited = <E extends Edit>(text: string, edits: ReadonlyArray<E>): { text: string; edits: Array<E> } => {
  let [result, from] = ["", 0]
  const moved = edits.map((edit) => {
    result += text.slice(from, edit.start) + edit.text
    from = edit.end
    return { ...edit, start: result.length - edit.text.length, end: result.length }
  })
  return { text: result + text.slice(from), edits: moved }
}
