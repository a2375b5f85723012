/** The secrets that a conversation's commands may borrow, each with its host. */

import * as Path from "node:path"
import * as Effect from "effect/Effect"
import { isWritablePlace, type Places } from "../classify/guarded.js"
import { homesOf } from "../classify/lentKeys.js"
import {
  asSetting,
  isManager,
  type Manager,
  managerOfVariable,
  MANAGERS,
  registriesOf,
  type Settings,
  type Token
} from "../classify/registries.js"
import { isDotenv, secretsInVariables } from "../classify/secrets/index.js"
import { redacted } from "../classify/secrets/redacted.js"
import type { Loan } from "../egress/lending.js"
import { isUnchangedSince } from "../host/changeTime.js"
import { lookAround } from "../host/consult.js"
import { CurrentMachine, machineKey } from "../host/CurrentMachine.js"
import { remember } from "../host/watch/Workspace.js"
import type { Surroundings } from "../model/Disk.js"
import type { Policy } from "../policy/Policy.js"
import { type Cover, currentCovers, isByValue } from "../sandbox/standIns/covers.js"
import type { AllowList } from "../workspace/allowList.js"
import type { Context, Staging } from "./Context.js"
import { allowListFor } from "./plan/allowed.js"

interface Held extends Token {
  readonly source?: string
}

const managerOfFile = (path: string): Manager | undefined =>
  path.endsWith(".npmrc") ? "npm" : /(settings\.xml|gradle\.properties)$/.test(path) ? "jvm" : undefined

const asVariable = (secret: Token): Token => ({ ...secret, manager: managerOfVariable(secret.name) })

/** What sandboxes find replaced, and the settings that say where it belongs. */
const gather = (
  policy: Policy,
  places: Places,
  covers: ReadonlyArray<Cover>,
  allowed: AllowList,
  { disk, machine: { environment, cwd } }: Surroundings
): { readonly held: Array<Held>; readonly settings: Array<Settings> } => {
  const byValue = covers.filter(isByValue)
  const ofProject = [...new Set([cwd, ...places.projects])].flatMap((folder) =>
    Object.keys(MANAGERS)
      .filter(isManager)
      .flatMap((use) =>
        (MANAGERS[use].files.match(/\S+/g) ?? []).map((name) => ({ path: Path.join(folder, name), use }))
      )
  )
  const files = [...allowed.settings, ...ofProject].flatMap(({ path, use, ...more }) => {
    if (!isManager(use) || /[._]netrc$/.test(path) || disk.link(path) !== undefined) return []
    const [text, isPersons] = [disk.text(path), !isWritablePlace(path, places)]
    const isSealed = byValue.some(({ real }) => real === path) || (use === "jvm" && !isPersons)
    return {
      path,
      manager: use,
      isPersons,
      ...(isSealed ? { text, secrets: [] } : redacted(path, text, "holdsLogins" in more && more.holdsLogins))
    }
  })
  return {
    held: [
      ...secretsInVariables(environment, { names: policy.secretNames }).map(asVariable),
      ...byValue.flatMap(({ path, real, file }) =>
        file.secrets.map((secret) => ({
          ...(isDotenv(path) ? asVariable(secret) : { ...secret, manager: managerOfFile(path) }),
          isOfNetrc: /[._]netrc$/.test(path),
          source: real
        }))
      ),
      ...files.flatMap(({ path, manager, secrets }) => secrets.map((secret) => ({ ...secret, manager, source: path })))
    ],
    settings: [
      ...files,
      ...Object.entries(environment).flatMap(([name, value = ""]) => {
        const manager = managerOfVariable(name)
        return manager === undefined ? [] : { manager, text: asSetting(name, value), isPersons: true }
      })
    ]
  }
}

const loansOf = (policy: Policy, held: Held, settings: ReadonlyArray<Settings>, isPersons: boolean): Array<Loan> => {
  const own = { secret: held, source: held.source }
  const homes = [held.name, ...(held.mark === undefined ? [] : [held.section ?? ""])].flatMap(homesOf)
  return [
    ...(policy.lent.get(held.name) ?? []).map((host): Loan => ({ ...own, host, use: "anything", isListed: isPersons })),
    ...registriesOf(held, settings).map((registry): Loan => ({
      ...own,
      host: registry.host,
      use: "packages",
      isListed: isPersons && registry.isPersons
    })),
    ...homes.map((home): Loan => ({ ...own, ...home, isListed: isPersons && home.use === "packages" }))
  ].sort((a, b) => Number(b.isListed) - Number(a.isListed))
}

/** A value in a file that a command may have written in this conversation could be a stranger's, so the person is asked. */
export const loansFor = (context: Context): Staging<ReadonlyArray<Loan>> =>
  Effect.gen(function* () {
    const { gate, session, settings } = context
    const [machine, { policy }, { confinement }] = [yield* CurrentMachine, yield* gate.policy, gate]
    const places = yield* confinement.placesFor(session, machine.cwd, [])
    const own = yield* confinement.resolve([settings.home, settings.blobs])
    const covers = yield* currentCovers(policy, (yield* confinement.survey(places, { named: [], own })).secrets)
    const [allowed, { ts = "" } = {}] = [yield* allowListFor(context, places), yield* confinement.openingOf(session)]
    const find = lookAround((around) => {
      const found = gather(policy, places, covers, allowed, around)
      const isPersons = ({ source }: Held): boolean =>
        source === undefined || !isWritablePlace(source, places) || isUnchangedSince(source, Date.parse(ts))
      return found.held.flatMap((held) => loansOf(policy, held, found.settings, isPersons(held)))
    })
    return yield* remember(["loans", policy, covers, allowed, ts, machine.cwd, machineKey(machine)], find)
  })
