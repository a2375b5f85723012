/** Calls back with each chunk's whole lines, as one buffer that ends in LF. */
export const onWholeLines = (stream, handle) => {
  let held = []
  stream.on("data", (chunk) => {
    const end = chunk.lastIndexOf(10) + 1
    if (end > 0) {
      handle(held.length === 0 ? chunk.subarray(0, end) : Buffer.concat([...held, chunk.subarray(0, end)]))
      held = []
    }
    if (end < chunk.length) held.push(chunk.subarray(end))
  })
}

export const onJsonLines = (stream, handle) =>
  onWholeLines(stream, (lines) => {
    for (const line of lines.toString().slice(0, -1).split("\n")) handle(JSON.parse(line))
  })
