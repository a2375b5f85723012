/** What a mail address is. Whatever two parsers might read differently is not read at all. */

import emailAddresses from "email-addresses"

const LONGEST_FIELD = 16 * 1024

/** Every address in a field, in lower case. */
export const readEmails = (text: string): ReadonlyArray<string> | undefined => {
  // Nested comments make the parser's time explode, and a line break could start another header.
  if (text.length > LONGEST_FIELD || /\([^)]*\(|\p{Cc}/u.test(text)) return undefined
  const parsed = emailAddresses.parseAddressList({ input: text, rfc6532: true, commaInDisplayName: false })
  const mailboxes = (parsed ?? []).flatMap((each) => (each.type === "group" ? each.addresses : [each]))
  // A spare @ sits in a name or a comment, where a careless server would find it. Mail relays route by % and !.
  const plain =
    text.split("@").length === mailboxes.length + 1 && mailboxes.every(({ local }) => !/[%!@\s,]/.test(local))
  return mailboxes.length > 0 && plain ? mailboxes.map(({ address }) => address.toLowerCase()) : undefined
}
