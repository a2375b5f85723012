/** What a guard must wait for before it closes. */

/** Once the guard is closing, a stream whose reader has not asked for more in this time is ended. */
const PATIENCE_MILLIS = 5000

export interface UnderWay {
  readonly track: <A>(start: () => Promise<A>) => Promise<A>
  readonly trackStream: <A>(start: () => Promise<AsyncIterable<A>>) => AsyncIterable<A>
  /** Lets nothing new begin, and settles when all has ended. */
  readonly finish: () => Promise<unknown>
}

export const makeUnderWay = (): UnderWay => {
  const running = new Set<Promise<unknown>>()
  /** For each stream that waits for its reader: what starts the wait's limit. */
  const paused = new Set<() => void>()
  let isClosing = false

  const track: UnderWay["track"] = async (start) => {
    if (isClosing) throw new Error("this guard is closed")
    const work = start()
    running.add(work)
    return work.finally(() => running.delete(work))
  }

  return {
    track,
    trackStream: async function* (start) {
      if (isClosing) throw new Error("this guard is closed")
      let end = (): void => {}
      void track(() => new Promise<void>((resolve) => (end = resolve)))
      let timer: NodeJS.Timeout | undefined
      let wasLeft = false
      try {
        const chunks = (await start())[Symbol.asyncIterator]()
        const leave = (): void => {
          wasLeft = true
          void chunks.return?.().then(end, end)
        }
        const limit = (): void => void (timer = setTimeout(leave, PATIENCE_MILLIS))
        for await (const chunk of { [Symbol.asyncIterator]: () => chunks }) {
          if (isClosing) limit()
          else paused.add(limit)
          try {
            yield chunk
          } finally {
            paused.delete(limit)
            clearTimeout(timer)
          }
          if (wasLeft) throw new Error("this guard was closed while the stream was not being read")
        }
      } finally {
        end()
      }
    },
    finish: () => {
      isClosing = true
      for (const limit of paused) limit()
      return Promise.allSettled(running)
    }
  }
}
