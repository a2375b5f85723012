import { alias } from "./scripts/sourceAliases.js"

const project = (name: string, include: string): object => ({
  resolve: { alias },
  test: {
    name,
    include: [include],
    globalSetup: name === "clients" ? ["packages/app/test/clients/install.ts"] : [],
    setupFiles: ["packages/app/test/support/breathe.ts"],
    testTimeout: 120_000,
    hookTimeout: 180_000
  }
})

export default [
  ...["state", "control", "blobs", "app"].map((name) => project(name, `packages/${name}/test/**/*.test.ts`)),
  // These need more than Node, so `npm test` leaves them out.
  ...["package", "compat", "confinement", "workbench", "network", "clients", "browser", "backends", "windows"].map(
    (name) => project(name, `packages/app/test/${name}/*.check.ts`)
  )
]
