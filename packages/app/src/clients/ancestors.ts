import type { Surroundings } from "../model/Disk.js"

export interface Ancestor {
  readonly pid: number
  readonly words: ReadonlyArray<string>
}

const MOST_ANCESTORS = 8

/** The nearest process above the hook that passes the test. Only /proc tells, so elsewhere there is none. */
export const findAncestor = (
  { machine, disk }: Surroundings,
  test: (words: ReadonlyArray<string>) => boolean
): Ancestor | undefined => {
  for (let { pid } = machine, steps = 0; steps < MOST_ANCESTORS; steps++) {
    pid = Number(/^PPid:\s*(\d+)/m.exec(disk.text(`/proc/${pid}/status`))?.[1])
    if (!(pid > 0)) return undefined
    const words = disk.text(`/proc/${pid}/cmdline`).split("\0")
    if (words.length > 1 && test(words)) return { pid, words }
  }
  return undefined
}

/** The values that a flag has on the client's own command line, up to the next flag. */
export const flagValues = (around: Surroundings, flag: string): Array<string> => {
  const words = findAncestor(around, (all) => all.some((word) => word.split("=")[0] === flag))?.words ?? []
  return words
    .flatMap((word, at) => {
      if (word.startsWith(`${flag}=`)) return word.slice(flag.length + 1)
      return word.startsWith("-") || words.slice(0, at).findLast((each) => each.startsWith("-")) !== flag ? [] : word
    })
    .filter(Boolean)
}
