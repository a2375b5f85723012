// Loaded into the real GitHub server in place of the network. Every request is noted, so that a test can see what got out.
import { appendFileSync } from "node:fs"

const each = (names, value) => Object.fromEntries(names.split(" ").map((name) => [name, value]))

// The server checks each answer's shape and drops what it does not know, so one object serves for all.
const plain = {
  ...each("url html_url avatar_url git_url ssh_url clone_url diff_url patch_url issue_url", "https://github.example/"),
  ...each("node_id sha ref type name full_name login label email title body description message state", "text"),
  ...each("default_branch date created_at updated_at pushed_at closed_at merged_at merge_commit_sha", "text"),
  ...each("id number", 1),
  ...each("private fork locked truncated", false),
  ...each("parents assignees requested_reviewers labels", [])
}
const branch = { ...plain, user: plain, repo: { ...plain, owner: plain } }
const anything = { ...plain, ...each("object author committer user assignee tree", plain), head: branch, base: branch }

globalThis.fetch = async (url, { method, body }) => {
  const { pathname } = new URL(url)
  appendFileSync(process.env.OUTSIDE, `${method} ${pathname} ${body}\n`)
  if (pathname.includes("/contents/")) return Response.json([])
  return Response.json(pathname.endsWith("/trees") ? { ...anything, tree: [] } : anything)
}
