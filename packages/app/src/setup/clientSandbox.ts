/** The person's choice between a client's own sandbox and ours. */

import * as Either from "effect/Either"
import type { Finding, SandboxSwitch } from "../clients/Client.js"
import type { Surroundings } from "../model/Disk.js"
import { field, textField } from "../model/json.js"
import type { Edit } from "./ConfigText.js"
import { edited, without } from "./editSettings.js"

/** `init` is the command that mends what init can. */
export const choiceOfSandbox = ({ onIn, loss }: SandboxSwitch, init: string, around: Surroundings): Finding | false => {
  const on = onIn(around)
  return (
    on !== undefined && {
      problem: `the client's own sandbox is on in ${on.file}. highwater cannot confine a command inside it, so opaque ones ask, and programs read the real secrets`,
      mend:
        on.overruledIn === undefined
          ? "only whoever gives it that setting can turn it off"
          : `keep it and accept the questions, or run \`${init} --replace-sandbox\` to turn it off. Then ${loss}, and highwater confines commands as its policy says`
    }
  )
}

export const switchedOff =
  ({ key, noteKey }: SandboxSwitch): Edit =>
  (config) =>
    Either.flatMap(edited(config, [...noteKey], JSON.stringify(field(config.data, ...key) ?? null)), (noted) =>
      edited(noted, [...key], false)
    )

export const switchedBack =
  ({ key, noteKey }: SandboxSwitch): Edit =>
  (config) => {
    const was = textField(config.data, ...noteKey)
    if (was === undefined) return Either.right(config)
    return Either.flatMap(without(config, [...noteKey]), (rest) => {
      if (field(rest.data, ...key) !== false) return Either.right(rest)
      return was === "true" ? edited(rest, [...key], true) : without(rest, [...key])
    })
  }
