/** Whether a statement only reads. It is no parser: whatever could hide a word from it makes it say no. */

const WRITES =
  /\b(insert|update|delete|merge|into|copy|create|alter|drop|truncate|grant|call|do|set|lock|notify|execute)\b/

/** Any other function may be one that sends, as `http_get` and `dblink` do. Keywords stand before brackets too. */
const HARMLESS = new Set(
  `select from where and or not in on as join using by over filter exists any all values with when then else having union
  lateral between explain cast extract interval count sum avg min max abs round floor ceil coalesce nullif greatest least
  lower upper length trim concat substring left right replace split_part position now date date_trunc date_part to_char age
  array array_agg string_agg json_agg jsonb_agg json_build_object jsonb_build_object row_number rank dense_rank lag lead
  unnest generate_series distinct numeric decimal varchar pg_size_pretty pg_total_relation_size`.split(/\s+/)
)

export const onlyReads = (statement: string): boolean => {
  if (/[\\$]|--|\/\*|u&/i.test(statement)) return false
  const bare = statement
    .replace(/'[^']*'|"[^"]*"/g, (quoted) => (quoted.startsWith("'") ? " 0 " : " quoted "))
    .toLowerCase()
    .trim()
  return (
    /^(select|with|show|explain|table)\b[^;'"]*;?$/.test(bare) &&
    !WRITES.test(bare) &&
    [...bare.replace(/\s+/g, " ").matchAll(/(?<![^ (,=<>+*/|:-])([^ (,=<>+*/|:-]+) ?\(/g)].every(([, name = ""]) =>
      HARMLESS.has(name)
    )
  )
}
