/** What a secret is, and how a file or a variable is masked and restored. All of it is pure. */

export { hasSettings, isDotenv } from "./dialects.js"
export { maskVariables, secretsInVariables } from "./environment.js"
export { holdsToken } from "./forms.js"
export { mask, restore, secretsIn } from "./masking.js"
export type { Secret, SecretRule } from "./Secret.js"
export { holdsStandIn, STAND_IN, standInsIn } from "./standIn.js"
export { telltales } from "./telltales.js"
