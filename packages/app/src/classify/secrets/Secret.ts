/** What decides which values are secrets. */
export interface SecretRule {
  /** The policy's `secrets.names`: true adds a name, and false takes it out. */
  readonly names: (name: string) => boolean | undefined
  /** The texts of tracked example files. The value that one gives for a name is no secret, unless it has a token's form. */
  readonly examples?: ReadonlyArray<string>
  /** The whole content is the secret, whatever the file's name. */
  readonly isWhole?: boolean
}

export interface Secret {
  readonly name: string
  /** As a program would get it. */
  readonly value: string
  /** The URL's scheme, host and port, or the server that the file gives it for. */
  readonly host?: string
  /** The value is a whole file's content. */
  readonly isWhole?: boolean
  /** The masked file shows the same text elsewhere, as when a password is also the database's name. */
  readonly isShownElsewhere?: boolean
}
