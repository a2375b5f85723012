import { onTestFinished } from "vitest"
import { Workplace } from "../support/Workplace.js"
import { Internet, mock } from "./Internet.js"

export const TRUSTING = "version: 1\ntrust: { registries: true, hosts: [docs.example] }\n"

/** An agent on a machine that has the mock internet and no proxy. */
export const online = async ({ policy = TRUSTING, prepare, certificate } = {}) => {
  const [place, web] = [new Workplace(policy), await new Internet().open(certificate)]
  onTestFinished(() => web.close())
  place.env.NODE_EXTRA_CA_CERTS = mock("ca.pem")
  await prepare?.(place, web)
  await place.begin()
  let count = 0
  /** Runs these lines as a script of the project's, which highwater cannot read. `again` is the same command once more. */
  const script = async (lines) => {
    const name = `./script${++count}.sh`
    place.script(`project/${name}`, lines)
    return { ...(await place.run(name)), again: (options) => place.run(name, options) }
  }
  return { place, web, script }
}
