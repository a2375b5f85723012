/** Seatbelt's rules as sandbox-runtime's comments describe them, for the filters that our profiles use. */

import { isWithin } from "../../src/classify/path.js"

const formsIn = (text) => {
  const stack = [[]]
  for (const [token] of text.matchAll(/;.*|#?"(?:[^"\\]|\\.)*"|[()]|[^\s()]+/g)) {
    if (token === "(") stack.push([])
    else if (token === ")") stack.at(-2).push(stack.pop())
    else if (token.startsWith('#"')) stack.at(-1).push(token.slice(2, -1))
    else if (token.startsWith('"')) stack.at(-1).push(token.slice(1, -1).replace(/\\(.)/g, "$1"))
    else if (!token.startsWith(";")) stack.at(-1).push(token)
  }
  if (stack.length !== 1) throw new Error("a bracket is left open")
  return stack[0]
}

/** A target is a path, a service's name, or a protocol with an address. */
const matches = ([name, ...args], target, type) => {
  const [first, second] = args
  if (name === "subpath") return isWithin(target, first)
  if (name === "literal" || name === "global-name" || name === "target") return target === first
  if (name.endsWith("regex")) return new RegExp(first).test(target)
  if (name === "vnode-type") return type === first
  if (name === "fcntl-command") return args.includes(target)
  if (name === "extension") return false
  if (name === "require-all") return args.every((each) => matches(each, target, type))
  if (name !== "remote" && name !== "local") throw new Error(`the filter ${name} is not known`)
  if (first === "unix-socket") return matches(second, target, type)
  return new RegExp(`^${first === "ip" ? "(tcp|udp)" : first} ${second.replaceAll("*", ".*")}$`).test(target)
}

export const readProfile = (text) => {
  const rules = formsIn(text).filter(([verb]) => verb !== "version")
  const verdictOf = (operation, target, type) =>
    rules.findLast((rule) => {
      const filters = rule.filter((each) => Array.isArray(each) && each[0] !== "with")
      return rule.includes(operation) && (filters.length === 0 || filters.some((each) => matches(each, target, type)))
    })?.[0]
  return (operation, target, type = "REGULAR-FILE") =>
    [operation, operation.replace(/-[a-z]+$/, "*"), "default"]
      .map((each) => verdictOf(each, target, type))
      .find(Boolean) === "allow"
}
