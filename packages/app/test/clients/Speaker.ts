import { spawnSync } from "node:child_process"
import { Workplace } from "../support/Workplace.js"

export const POLICY = `version: 1
servers:
  notes: { rules: [{ tool: "*", class: secret, untrusted: false, sends: none }] }
  notes-web: { rules: [{ tool: "*", class: public, untrusted: true, sends: public }] }
`

/** A client that sends events in a form of its own, which `form` makes. */
export class Speaker extends Workplace {
  constructor(client, form, entry = client) {
    super(POLICY, client)
    Object.assign(this, { form, entry })
  }

  /** The parsed answer, with its status. */
  async say(name, more, { entry = this.entry, mark = "" } = {}) {
    const text = mark + JSON.stringify({ hook_event_name: name, ...this.form(this), ...more })
    const { status, stdout, stderr } = await this.hook(entry, text)
    return { status, ...(stdout && JSON.parse(stdout)), ...(stderr && { stderr }) }
  }

  /** What a shell that lives on prints for this line and the next. */
  type(line) {
    const input = `${line}\necho still here\n`
    return spawnSync("bash", [], { input, env: this.env, cwd: this.project, encoding: "utf8" }).stdout
  }

  calls() {
    return this.records(this.session).filter(({ type }) => type === "call")
  }
}
