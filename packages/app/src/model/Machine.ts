/** What is known of the machine and the process that a call or a command comes from. */

import * as Path from "node:path"

/** Enough to read a path. */
export interface System {
  readonly platform: NodeJS.Platform
  readonly userHome: string
}

export type Environment = Readonly<Record<string, string | undefined>>

export interface Machine extends System {
  readonly cwd: string
  readonly environment: Environment
  readonly pid: number
  readonly user: string
  readonly host: string
  /** The path of Node itself. */
  readonly node: string
  /** The folder that highwater is installed in. */
  readonly packageRoot: string
}

export const inPackage = ({ packageRoot }: Pick<Machine, "packageRoot">, path: string): string =>
  Path.join(packageRoot, path)

export const binOf = (machine: Pick<Machine, "packageRoot">): string => inPackage(machine, "dist/bin/highwater.cjs")
