import { parseXml, XmlElement } from "@rgrove/parse-xml"
import * as Either from "effect/Either"

/** A document's root, if the text is whole XML and the root has this name. */
export const rootOf = (xml: string, name: string): XmlElement | undefined => {
  const root = Either.getOrUndefined(Either.try(() => parseXml(xml).root))
  return root?.name === name ? root : undefined
}

export const childrenOf = (parent: XmlElement | undefined, name: string): Array<XmlElement> =>
  (parent?.children ?? []).flatMap((child) => (child instanceof XmlElement && child.name === name ? [child] : []))

export const textOf = (parent: XmlElement | undefined, name: string): string | undefined =>
  childrenOf(parent, name)[0]?.text
