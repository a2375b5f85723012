/** A SeaweedFS of its own, as S3 on loopback, for the backend tests. */

import { ok } from "node:assert"
import { type ChildProcess, spawn, spawnSync } from "node:child_process"
import { randomUUID } from "node:crypto"
import { once } from "node:events"
import { mkdtempSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { AwsClient } from "aws4fetch"
import { freePort } from "./freePort.js"

export interface SeaweedServer {
  readonly env: Readonly<Record<string, string>>
  /** A signed request, as any other user of the bucket could make. */
  readonly request: (path: string, init?: RequestInit) => Promise<Response>
  readonly stop: () => Promise<void>
  readonly start: () => Promise<void>
  readonly remove: () => Promise<void>
}

export const startSeaweed = async (bucket: string): Promise<SeaweedServer> => {
  ok(
    spawnSync("weed", ["version"]).status === 0,
    "SeaweedFS's weed is not on the PATH; conda-forge has it, as seaweedfs"
  )
  const directory = mkdtempSync(join(tmpdir(), "highwater-s3-"))
  const [accessKey, secretKey] = [randomUUID(), randomUUID()]
  const identity = {
    name: "test",
    credentials: [{ accessKey, secretKey }],
    actions: ["Admin", "Read", "Write", "List"]
  }
  writeFileSync(join(directory, "s3.json"), JSON.stringify({ identities: [identity] }))

  const ports = new Set<number>()
  while (ports.size < 8) ports.add(await freePort())
  const names = ["s3", "master", "volume", "filer"].flatMap((part) => [`${part}.port`, `${part}.port.grpc`])
  // Its defaults would listen beyond loopback, and report telemetry.
  const args = [
    ..."server -dir=. -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false -master.volumeSizeLimitMB=256 -volume.max=40".split(
      " "
    ),
    ..."-s3 -s3.port.iceberg=0 -s3.config=s3.json -filer.localSocket=filer.sock -s3.localSocket=s3.sock".split(" "),
    ...[...ports].map((port, index) => `-${names[index]}=${port}`)
  ]
  const endpoint = `http://127.0.0.1:${[...ports][0]}`
  const client = new AwsClient({
    accessKeyId: accessKey,
    secretAccessKey: secretKey,
    service: "s3",
    region: "us-east-1",
    retries: 0
  })
  const request: SeaweedServer["request"] = (path, init) => client.fetch(`${endpoint}/${bucket}${path}`, init)
  let child: ChildProcess | undefined

  const isReady = async (): Promise<boolean> => {
    await request("", { method: "PUT" })
    return (await request("/ready", { method: "PUT", body: "x".repeat(4096) })).ok
  }
  const start = async (): Promise<void> => {
    child = spawn("weed", args, { cwd: directory, stdio: "ignore" })
    for (let tries = 0; !(await isReady().catch(() => false)); tries++) {
      ok(tries < 400 && child.exitCode === null, "SeaweedFS did not start")
      await sleep(250)
    }
  }
  const stop = async (): Promise<void> => {
    if (child?.kill("SIGKILL")) await once(child, "exit")
  }
  const remove = async (): Promise<void> => {
    await stop()
    rmSync(directory, { recursive: true })
  }

  await start().catch(async (error: unknown) => {
    await remove()
    throw error
  })
  const env = {
    AWS_ENDPOINT_URL: endpoint,
    AWS_ACCESS_KEY_ID: accessKey,
    AWS_SECRET_ACCESS_KEY: secretKey,
    AWS_REGION: "us-east-1"
  }
  return { env, request, stop, start, remove }
}
