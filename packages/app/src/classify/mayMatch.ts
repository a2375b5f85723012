/** False only if a search for this pattern, as a text or as a regular expression, cannot show a line of the content. */
export const mayMatch = (pattern: string, content: string): boolean => {
  // Groups, classes and these escapes can make any word optional, or spell another.
  if (/[([{]|\\[pPxuU0-9kcNQ]/.test(pattern.replace(/\\[^\w]/g, " "))) return true
  const lower = content.toLowerCase()
  return pattern
    .replaceAll("\\|", "|")
    .replace(/\\.[?*]?|.[?*]/gs, (found) => (found.startsWith("|") ? "|" : " "))
    .toLowerCase()
    .split(/[|\n]/)
    .some((choice) => (choice.match(/\w+/g) ?? []).every((word) => lower.includes(word)))
}
