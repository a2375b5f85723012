/** The command that installs system packages on this distribution. */

import type { Disk } from "../model/Disk.js"

interface Family {
  /** Its names in `ID` or `ID_LIKE` of os-release. */
  readonly ids: RegExp
  readonly command: string
  /** The packages that it does not call as Debian does. */
  readonly names?: Readonly<Record<string, string>>
}

const FAMILIES: ReadonlyArray<Family> = [
  { ids: /^(debian|ubuntu)$/, command: "apt-get install" },
  { ids: /^(fedora|rhel|centos)$/, command: "dnf install", names: { iproute2: "iproute" } },
  { ids: /^arch$/, command: "pacman -S --needed" },
  { ids: /^(open)?suse/, command: "zypper install" },
  { ids: /^alpine$/, command: "apk add", names: { "util-linux": "util-linux-misc setpriv" } },
  { ids: /^void$/, command: "xbps-install" },
  { ids: /^gentoo$/, command: "emerge --noreplace" }
]

/** `packages` have Debian's names. */
export const installCommand = (packages: ReadonlyArray<string>, disk: Disk): string => {
  const release = disk.text("/etc/os-release") || disk.text("/usr/lib/os-release")
  const ids = (release.match(/(?<=^ID(_LIKE)?=).*/gm) ?? []).flatMap((value) => value.match(/[\w.-]+/g) ?? [])
  const family = FAMILIES.find((each) => ids.some((id) => each.ids.test(id)))
  return family === undefined
    ? `install ${packages.join(", ")} with your package manager`
    : `sudo ${family.command} ${packages.map((name) => family.names?.[name] ?? name).join(" ")}`
}
