/** Whether a value is a secret by its name. */

import { isRandom } from "./forms.js"
import { marksCredential, namesPassword, namesQuantity } from "./names.js"

export const isSwitch = (value: string): boolean =>
  /^(?:true|false|yes|no|on|off|[01]|null|nil|none|undefined|enabled?|disabled?|required|optional|auto|\[\]|\{\})$/i.test(
    value
  )

const isQuantity = (name: string, value: string): boolean =>
  (namesQuantity(name) && /^-?\d[\d_,.* ]{0,20}[a-z%]{0,7}$/i.test(value)) ||
  (/^\d{1,3}\.\d{1,6}$/.test(value) && !namesPassword(name)) ||
  (name === "--key" && /^\d[\d.,a-z]{0,5}$/.test(value)) ||
  (/PIN$/i.test(name) && /^\d\d?$/.test(value)) ||
  /^\d{1,4} ?(?:m?s|[mhdw]|(?:sec|second|min|minute|hour|day)s?)$/.test(value)

/** Base64 can start with a slash, and a password can be anything. */
const isPathOfKey = (name: string, value: string): boolean =>
  /^\/run\/secrets\/[\w.-]+$/.test(value) ||
  (!namesPassword(name) &&
    /^(?:\.{0,2}|~|\$\{?\w+\}?)\/[\w./@ -]+$|^[\w./\\:-]+\.(?:json|pem|key|crt|p8|p12|pfx|jks|txt|ya?ml)$/.test(
      value
    ) &&
    (/\.\w{2,4}$/.test(value) || !isRandom(value)))

/** A name marks a credential, but for a switch, a quantity or the path of the file that holds it. */
export const isCredentialByName = (name: string, value: string): boolean =>
  marksCredential(name) && !isSwitch(value) && !isQuantity(name, value) && !isPathOfKey(name, value)
