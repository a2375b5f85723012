type Attributes = Readonly<Record<string, string | number>>
type Child = Node | string

/** A string becomes a text node, so nothing from a tool is ever parsed as markup. */
const fill = <E extends Element>(element: E, attributes: Attributes, children: ReadonlyArray<Child>): E => {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value))
  for (const child of children) element.append(child)
  return element
}

export const html = <Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Attributes,
  ...children: ReadonlyArray<Child>
): HTMLElementTagNameMap[Tag] => fill(document.createElement(tag), attributes, children)

export const svg = (tag: string, attributes: Attributes, ...children: ReadonlyArray<Child>): SVGElement =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children)
