import * as Crypto from "node:crypto"
import * as Path from "node:path"
import type { PlatformError } from "@effect/platform/Error"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Option from "effect/Option"
import { DurableFile } from "highwater/state"
import { causeText } from "../model/causes.js"
import { publicKeyText, toPem } from "./Signature.js"

export class KeyError extends Data.TaggedError("KeyError")<{ readonly path: string; readonly detail: string }> {
  override get message(): string {
    return `cannot use the key ${this.path}: ${this.detail}`
  }
}

type Loading<A> = Effect.Effect<A, KeyError, FileSystem.FileSystem>

const homeKeyPath = (home: string): string => Path.join(home, "seal.key")

export const keyError =
  (path: string) =>
  (error: PlatformError): KeyError =>
    new KeyError({ path, detail: causeText(error) })

export const parseKey = (pem: string, kind: "private" | "public"): Option.Option<Crypto.KeyObject> =>
  Either.try(() => (kind === "private" ? Crypto.createPrivateKey(pem) : Crypto.createPublicKey(pem))).pipe(
    Option.getRight,
    Option.filter((key) => key.asymmetricKeyType === "ed25519")
  )

const readPem = (path: string, kind: "private" | "public"): Loading<Crypto.KeyObject> =>
  Effect.flatMap(FileSystem.FileSystem, (fs) => Effect.mapError(fs.readFileString(path), keyError(path))).pipe(
    Effect.flatMap((pem) =>
      Either.fromOption(
        parseKey(pem, kind),
        () => new KeyError({ path, detail: `it is no Ed25519 ${kind} key in PEM form` })
      )
    )
  )

export const readPrivateKey = (path: string): Loading<Crypto.KeyObject> => readPem(path, "private")

export const readPublicKey = (path: string): Loading<string> => Effect.map(readPem(path, "public"), publicKeyText)

/** Says whether this call made the file. A link fails if the name is taken, so of two first uses one key wins, whole. */
export const createOnce = (
  fs: FileSystem.FileSystem,
  path: string,
  key: Uint8Array
): Effect.Effect<boolean, PlatformError> =>
  Effect.gen(function* () {
    const draft = `${path}.${Crypto.randomUUID()}`
    yield* DurableFile.replace(fs, draft, key)
    const linked = yield* Effect.either(Effect.ensuring(fs.link(draft, path), Effect.ignore(fs.remove(draft))))
    if (Either.isLeft(linked) && !(yield* fs.exists(path))) return yield* linked.left
    yield* DurableFile.syncDirectory(fs, Path.dirname(path))
    return Either.isRight(linked)
  })

/** The home's key, made at first use, with its public half beside it in `seal.pub`. */
export const homeKey = (home: string): Loading<Crypto.KeyObject> =>
  Effect.gen(function* () {
    const fs = yield* FileSystem.FileSystem
    const path = homeKeyPath(home)
    const create = Effect.gen(function* () {
      const { privateKey } = Crypto.generateKeyPairSync("ed25519")
      if (!(yield* createOnce(fs, path, Buffer.from(privateKey.export({ type: "pkcs8", format: "pem" }))))) return
      yield* DurableFile.replace(fs, Path.join(home, "seal.pub"), Buffer.from(toPem(publicKeyText(privateKey))))
    })
    yield* Effect.mapError(Effect.unlessEffect(create, fs.exists(path)), keyError(path))
    return yield* readPrivateKey(path)
  })

export const signingKey = (home: string, file: string | undefined): Loading<Crypto.KeyObject> =>
  file === undefined ? homeKey(home) : readPrivateKey(file)

/** The home's public key, if it has one. Creates nothing. */
export const homePublicKey = (home: string): Effect.Effect<string | undefined, never, FileSystem.FileSystem> =>
  Effect.orElseSucceed(readPublicKey(homeKeyPath(home)), () => undefined)
