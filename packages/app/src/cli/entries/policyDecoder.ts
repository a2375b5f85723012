/** A bundle of its own, which a hook loads only for a policy that it has not seen before. Plain values cross over. */

import * as Either from "effect/Either"
import type { Decoded } from "../../policy/compile.js"
import type { Problem } from "../../policy/Error.js"
import { decodePolicy } from "../../policy/readYaml.js"

export const decodeToJson = (text: string): Decoded | Problem => Either.merge(decodePolicy(text))
