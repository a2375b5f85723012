/** What the stand-in of one value holds: its text as it was written, with the dialect and the quotes that give it meaning. */

import { type Dialect, type Quote, QUOTES } from "./Dialect.js"
import { DIALECTS } from "./dialects.js"
import { seal, type Unopened, unseal } from "./seal.js"

export interface SealedValue {
  readonly written: string
  readonly quote: Quote
  readonly dialect: Dialect
}

/** The only name and host under which a stand-in opens. Either may be empty. */
export interface Binding {
  readonly name: string
  readonly host: string
}

const bindingText = ({ name, host }: Binding): string => JSON.stringify([name, host])

export const sealValue = (key: Uint8Array, value: SealedValue, binding: Binding, salt: string): string => {
  const header = DIALECTS.indexOf(value.dialect) * QUOTES.length + QUOTES.indexOf(value.quote)
  return seal(key, Buffer.concat([Buffer.of(header), Buffer.from(value.written, "latin1")]), bindingText(binding), salt)
}

export const unsealValue = (key: Uint8Array, standIn: string, binding: Binding): SealedValue | Unopened => {
  const content = unseal(key, standIn, bindingText(binding))
  if (typeof content === "string") return content
  const header = content.readUInt8(0)
  const [dialect, quote] = [DIALECTS[Math.floor(header / QUOTES.length)], QUOTES[header % QUOTES.length]]
  return dialect === undefined || quote === undefined
    ? "unknown"
    : { dialect, quote, written: content.toString("latin1", 1) }
}
