/** The policy file's shape. Decoding and the JSON Schema for editors both come from here. */

import * as Schema from "@effect/schema/Schema"
import { DataClass } from "highwater/state"
import { Mode, Sends, Verdict } from "../model/Record.js"
import { KINDS, LOCKABLE } from "./names.js"
import { READY_NAMES } from "./ready.js"

const oneOrMore = <A, I>(item: Schema.Schema<A, I>) => Schema.Union(item, Schema.NonEmptyArray(item))
const described = <A, I>(schema: Schema.Schema<A, I>, description: string) =>
  Schema.optional(schema).annotations({ description })

const words = oneOrMore(Schema.NonEmptyString.pipe(Schema.maxLength(1024)))

const bound = Schema.optional(Schema.JsonNumber)

const Condition = Schema.Struct({
  args: described(
    words,
    "The arguments to read. Without them, email and host read only the destinations that a program gives."
  ),
  optional: described(Schema.Boolean, "In all: it also holds when there is no value."),
  path: described(words, "Globs for paths. They match dot files."),
  host: described(words, "Globs for the host of a URL."),
  email: described(words, "Globs for each mail address in the field."),
  glob: described(words, "Globs for plain text."),
  number: described(
    Schema.Struct({ min: bound, max: bound, above: bound, below: bound }),
    "Bounds for a number. min and max include their value, and above and below do not."
  ),
  is: described(Schema.Literal(...KINDS), "What the value is, by the ready lists and the top-level paths and trust.")
})
export type Condition = typeof Condition.Type

const hint = Schema.optional(Schema.Boolean)

const Rule = Schema.Struct({
  tool: described(words, "Globs for the tool's name. Selects tools/call only."),
  method: described(words, "Globs for the MCP method."),
  hints: described(
    Schema.Struct({ readOnlyHint: hint, destructiveHint: hint, idempotentHint: hint, openWorldHint: hint }),
    "Selects tools that the server annotates so."
  ),
  when: described(
    oneOrMore(Schema.Literal("untrusted", "secret")),
    "Holds once the session is in that state. Such a rule sets only sends and verdict."
  ),
  any: described(oneOrMore(Condition), "Holds when some value matches, or cannot be read. Use it to tighten."),
  all: described(oneOrMore(Condition), "Holds when there is a value and every one matches. Use it to loosen."),
  class: described(Schema.Literal(...DataClass.all), "How sensitive the result is."),
  untrusted: described(Schema.Boolean, "Whether a stranger may have written the result."),
  sends: described(Sends, "Where the arguments go."),
  verdict: described(Verdict, "Replaces the table's verdict."),
  reason: described(
    Schema.NonEmptyString.pipe(Schema.maxLength(200)),
    'Words the question or the refusal that the rule causes, as in "it deletes a file".'
  ),
  follow: described(Schema.NonEmptyString, "The argument whose URL passes if a public page already held it."),
  shows: described(
    Schema.Literal("files"),
    "The result is a diff or a search, and takes the label of each file that it shows."
  ),
  copies: described(
    Schema.Struct({ from: Schema.NonEmptyString, to: Schema.NonEmptyString }),
    "The arguments between which a file's label moves."
  ),
  require: described(words, "Signals that the servant must report as passing.")
})
export type Rule = typeof Rule.Type

const Server = Schema.Struct({
  use: described(oneOrMore(Schema.Literal(...READY_NAMES)), "Ready policies, whose rules come after these."),
  rules: described(Schema.NullOr(Schema.Array(Rule)), "For each value, the first matching rule that sets it wins.")
})

const cell = Schema.optional(Verdict)
const row = Schema.optional(Schema.Struct({ none: cell, trusted: cell, public: cell }))

const word = Schema.NonEmptyString.pipe(Schema.maxLength(1024))
const globs = Schema.optional(Schema.NullOr(Schema.Union(word, Schema.Array(word))))
const section = <Fields extends Schema.Struct.Fields>(fields: Fields) => Schema.NullOr(Schema.Struct(fields))

export const PolicyFile = Schema.Struct({
  version: Schema.Literal(1),
  base: described(
    Schema.NonEmptyString,
    "A team's policy that applies below this one. A relative path starts at this file."
  ),
  locked: described(
    oneOrMore(Schema.Literal(...LOCKABLE)),
    "In a base: keys under which a member may only be stricter."
  ),
  mode: described(Mode, "observe records verdicts without acting on them."),
  paths: described(
    section({ secret: globs, untrusted: globs, readable: globs, writable: globs }),
    'Globs that are added to the ready lists of files, where "!" takes out, and more folders that a sandbox may read or write.'
  ),
  secrets: described(
    section({
      names: globs,
      lend: Schema.optional(Schema.NullOr(Schema.Record({ key: Schema.String, value: words })))
    }),
    'Globs for the names of settings and variables whose values are secrets, where "!" takes out, and the hosts to which each named secret is lent.'
  ),
  trust: described(
    section({
      hosts: globs,
      sockets: globs,
      programs: globs,
      repositories: globs,
      registries: Schema.optional(Schema.Boolean)
    }),
    "Destinations that may see private data."
  ),
  confine: described(
    Schema.Literal("always", "never", "raised"),
    "Whether commands run confined. raised is an older word for always."
  ),
  approvals: described(
    section({ covers: Schema.optional(Schema.Literal("destination", "call")) }),
    "What a yes covers."
  ),
  keep: described(
    section({ days: Schema.optional(Schema.Int.pipe(Schema.positive())), secrets: Schema.optional(Schema.Boolean) }),
    "Sessions are removed so many days after their last record. Unless secrets is true, a result that may hold a secret is recorded by its digest and size only."
  ),
  servers: described(
    Schema.NullOr(Schema.Record({ key: Schema.String, value: Schema.NullOr(Server) })),
    "By the name of each server, or a glob. A client's own tools are builtin."
  ),
  verdicts: described(
    Schema.Struct({ private: row, "private-untrusted": row, secret: row, "secret-untrusted": row }),
    "Overrides cells of the verdict table, with hooks and without."
  ),
  maxFollows: described(Schema.Int.pipe(Schema.nonNegative()), "How many links a session may follow without asking.")
})
export type PolicyFile = typeof PolicyFile.Type
