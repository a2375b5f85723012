/** A package manager that removes a version's folder at each upgrade also keeps a link to the current one. */
const LINKS: ReadonlyArray<readonly [versioned: RegExp, link: string]> = [
  [/\/Cellar\/([^/]+)\/[^/]+\//, "/opt/$1/"],
  [/\/Cellar\/node\/[^/]+\/bin\//, "/bin/"],
  [/\/snap\/([^/]+)\/x?\d+\//, "/snap/$1/current/"]
]

export const isVersioned = (path: string): boolean => LINKS.some(([versioned]) => versioned.test(path))

/** The path of an installed program that still holds after an upgrade. */
export const lastingPath = (path: string, exists: (path: string) => boolean): string =>
  LINKS.filter(([versioned]) => versioned.test(path))
    .map(([versioned, link]) => path.replace(versioned, link))
    .find((each) => exists(each)) ?? path
