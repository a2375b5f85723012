import { printable } from "../model/printable.js"

/** Rows as lines, with each column but the last padded to one width. */
export const table = (rows: ReadonlyArray<ReadonlyArray<string>>): Array<string> => {
  const cells = rows.map((row) => row.map(printable))
  const widths = (cells[0] ?? []).map((_, column) =>
    cells.reduce((width, row) => Math.max(width, row[column]?.length ?? 0), 0)
  )
  return cells.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join("  ")
      .trimEnd()
  )
}
