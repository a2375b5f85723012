/** Makes our authority's certificate, and those that it signs. The library is large, so this is loaded at its first use. */

import "reflect-metadata"
import { createPrivateKey, KeyObject, webcrypto } from "node:crypto"
import * as X509 from "@peculiar/x509"

const ALGORITHM = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" }
const DAY = 24 * 60 * 60 * 1000

/** Both as PEM. */
export interface Identity {
  readonly key: string
  readonly cert: string
}

const newKeys = (): Promise<webcrypto.CryptoKeyPair> =>
  webcrypto.subtle.generateKey(ALGORITHM, true, ["sign", "verify"])

const identityOf = ({ privateKey }: webcrypto.CryptoKeyPair, certificate: X509.X509Certificate): Identity => ({
  key: KeyObject.from(privateKey).export({ type: "pkcs8", format: "pem" }).toString(),
  cert: `${certificate.toString("pem")}\n`
})

/** It begins a day early, for a clock that is behind. */
const lasting = (now: number, days: number) => ({
  notBefore: new Date(now - DAY),
  notAfter: new Date(now + days * DAY)
})

export const makeAuthority = async (now: number): Promise<Identity> => {
  const keys = await newKeys()
  const certificate = await X509.X509CertificateGenerator.createSelfSigned({
    name: "CN=highwater (trust it in a sandbox only)",
    keys,
    signingAlgorithm: ALGORITHM,
    ...lasting(now, 30 * 365),
    extensions: [
      new X509.BasicConstraintsExtension(true, 0, true),
      new X509.KeyUsagesExtension(X509.KeyUsageFlags.keyCertSign | X509.KeyUsageFlags.cRLSign, true),
      await X509.SubjectKeyIdentifierExtension.create(keys.publicKey)
    ]
  })
  return identityOf(keys, certificate)
}

export const makeCertificate = async (authority: Identity, host: string, now: number): Promise<Identity> => {
  const [keys, issuer] = [await newKeys(), new X509.X509Certificate(authority.cert)]
  const pkcs8 = createPrivateKey(authority.key).export({ type: "pkcs8", format: "der" })
  const certificate = await X509.X509CertificateGenerator.create({
    subject: "CN=highwater",
    issuer: issuer.subjectName,
    publicKey: keys.publicKey,
    signingKey: await webcrypto.subtle.importKey("pkcs8", pkcs8, ALGORITHM, false, ["sign"]),
    signingAlgorithm: ALGORITHM,
    // Apple's libraries accept none that lasts much over a year.
    ...lasting(now, 360),
    extensions: [
      new X509.BasicConstraintsExtension(false),
      new X509.KeyUsagesExtension(X509.KeyUsageFlags.digitalSignature, true),
      new X509.ExtendedKeyUsageExtension([X509.ExtendedKeyUsage.serverAuth]),
      new X509.SubjectAlternativeNameExtension([
        { type: /^[\d.]+$|^\[/.test(host) ? "ip" : "dns", value: host.replace(/^\[|\]$/g, "") }
      ]),
      await X509.AuthorityKeyIdentifierExtension.create(issuer.publicKey)
    ]
  })
  return identityOf(keys, certificate)
}
