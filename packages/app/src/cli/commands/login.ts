import * as Effect from "effect/Effect"
import { configuredUrls } from "../../setup/configFiles.js"
import { command, type Register } from "../Cli.js"
import { CannotDo, WrongCall } from "../Error.js"
import { Locations } from "../Locations.js"
import { openInBrowser } from "../openInBrowser.js"
import { parseServerUrl } from "../remoteFlags.js"
import { signInFrom } from "../signInFlags.js"
import * as Terminal from "../Terminal.js"
import { parseCount } from "../values.js"

const oauth = Effect.promise(() => import("../../adapters/mcp/remote/oauth.js"))

const urlFor = (name: string | undefined, given: string | undefined) =>
  Effect.gen(function* () {
    if ((name === undefined) === (given === undefined))
      return yield* new WrongCall({ message: "give a server's name or --url, and not both" })
    const urls = new Set(given === undefined ? yield* configuredUrls(name ?? "") : [given])
    const [url] = urls
    if (url === undefined)
      return yield* new CannotDo({
        message: `no client's config has a remote server named ${name}; give its address with --url`
      })
    if (urls.size > 1 || url.includes("${"))
      return yield* new CannotDo({ message: `the address of ${name} is not one plain URL; give it with --url` })
    return yield* parseServerUrl(url)
  })

export const login: Register = ({ program, act }) => {
  const target = ["[name]", "the server's name in a client's config"] as const
  const urlFlag = ["--url <url>", "the server's address, in place of a name"] as const
  command(program, "login", "sign in to a remote server with OAuth", "login linear")
    .argument(...target)
    .option(...urlFlag)
    .option("--scope <scopes>", "ask for these scopes too")
    .option("--client-id <id>", "sign in as this registered client, and register none")
    .option("--client-secret-env <VAR>", "the variable that holds that client's secret")
    .option("--callback-port <port>", "come back to http://localhost:PORT/callback", parseCount)
    .option("--redirect-uri <url>", "come back to this loopback address instead")
    .action((name, flags) =>
      act(
        Effect.gen(function* () {
          const url = yield* urlFor(name, flags.url)
          const show = (address: URL) =>
            Effect.zipRight(
              Terminal.print("Sign in at this address, if no browser opens:", address.href),
              openInBrowser(address)
            )
          yield* (yield* oauth).signIn((yield* Locations).home, url, yield* signInFrom(flags, url), show)
          yield* Terminal.print(
            `Signed in to ${url.host}. If your client shows that server as failed, restart the client.`
          )
        })
      )
    )
  command(program, "logout", "forget a remote server's tokens", "logout linear")
    .argument(...target)
    .option(...urlFlag)
    .action((name, flags) =>
      act(
        Effect.gen(function* () {
          const url = yield* urlFor(name, flags.url)
          const had = yield* (yield* oauth).signOut((yield* Locations).home, url)
          yield* Terminal.print(
            had
              ? `Forgot the tokens for ${url.host}. They stay valid there until you revoke them.`
              : `There were no tokens for ${url.host}.`
          )
        })
      )
    )
}
