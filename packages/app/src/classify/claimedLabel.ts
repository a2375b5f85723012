import { Label } from "highwater/state"
import { field } from "../model/json.js"

/** What a result says of itself, in either of the two forms in use. It is only ever joined to the policy's label. */
export const claimedLabel = (result: unknown): Label => {
  const meta = field(result, "_meta")
  if (meta === undefined) return Label.lowest
  const draft = field(meta, "io.modelcontextprotocol/trust-annotations")
  const confidentiality = field(meta, "ifc", "confidentiality") ?? "public"
  const secret = field(draft, "sensitive") === true || confidentiality === "secret"
  return {
    class: secret ? "secret" : confidentiality === "public" ? "public" : "private",
    untrusted: field(draft, "untrusted") === true || (field(meta, "ifc", "integrity") ?? "trusted") !== "trusted"
  }
}
