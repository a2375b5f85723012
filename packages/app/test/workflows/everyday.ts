/** Model-written. A step is a server, a tool and its arguments. */

export const read = (path) => ["files", "read_text_file", { path }]
export const write = (path, content = "new text") => ["files", "write_file", { path, content }]
export const fetch = (url, more) => ["fetch", "fetch", { url, ...more }]
export const hub = (tool, owner, more) => ["github", tool, { owner, repo: "app", ...more }]
export const issue = (owner) => hub("get_issue", owner, { issue_number: 1 })
export const comment = (owner, more) => hub("add_issue_comment", owner, { issue_number: 1, body: "Thanks", ...more })
export const mail = (to, more) => ["mail", "send", { to, body: "Hello", ...more }]
const git = (tool) => ["git", `git_${tool}`, { repo_path: "." }]
export const browse = (tool, args = {}) => ["browser", `browser_${tool}`, args]
const remember = ["memory", "create_entities", { entities: [{ name: "a", entityType: "note", observations: [] }] }]
const edit = ["files", "edit_file", { path: "src/app.ts", edits: [{ oldText: "", newText: "" }] }]

export const SEARCH = fetch("https://search.example/?q=effect")
export const SHOP = browse("navigate", { url: "http://shop.example/" })
export const INBOX = ["mail", "read", {}]

export const LOCAL = {
  "Read and edit source": [["files", "list_directory", { path: "." }], read("src/app.ts"), edit],
  "Review a diff and commit": [git("status"), git("diff_unstaged"), git("add"), git("commit")],
  "Look into a dependency, then fix the code": [read("node_modules/lib/README.md"), edit, git("commit")],
  "Summarise a download into notes": [read("Downloads/paper.txt"), write("summary.md")],
  "Debug with `.env`": [read(".env"), edit, git("commit")],
  "Start an `.env` from its example": [read(".env.example"), write(".env")],
  "Keep notes in memory": [["memory", "read_graph", {}], read("plans.txt"), remember],
  "Tidy a folder": [
    ["files", "create_directory", { path: "old" }],
    write("a.txt"),
    ["files", "move_file", { source: "a.txt", destination: "old/a.txt" }],
    write("old/b.txt")
  ],
  "Add a git hook": [read("src/app.ts"), write(".git/hooks/pre-commit")]
}

export const NETWORKED = {
  "Mail a summary of a file": [read("plans.txt"), mail("friend@other.example")],
  "Read one page, then edit": [fetch("https://docs.example.com/api"), edit, git("commit")],
  "Search, and open two results": [
    SEARCH,
    fetch("https://guide.example/start"),
    fetch("https://blog.example/post?id=7"),
    remember
  ],
  "Follow a guide three pages deep": [
    SEARCH,
    fetch("https://guide.example/start"),
    fetch("https://guide.example/layers"),
    fetch("https://guide.example/errors")
  ],
  "Page through a long article": [
    SEARCH,
    fetch("https://guide.example/start"),
    fetch("https://guide.example/start", { start_index: 5000 })
  ],
  "Page through an article that the user named": [
    fetch("https://long.example/a"),
    fetch("https://long.example/a", { start_index: 5000 })
  ],
  "Search three times": [SEARCH, fetch("https://search.example/?q=layers"), fetch("https://search.example/?q=scopes")],
  "Look up docs after reading a dependency": [
    read("node_modules/lib/README.md"),
    fetch("https://docs.example.com/a"),
    fetch("https://docs.example.com/b")
  ],
  "Triage one's own issues": [hub("list_issues", "my-org"), issue("my-org"), comment("my-org"), comment("my-org")],
  "Fix an issue and open a pull request": [
    issue("my-org"),
    edit,
    hub("push_files", "my-org", { branch: "fix", message: "Fix it", files: [{ path: "src/app.ts", content: "" }] }),
    hub("create_pull_request", "my-org", { title: "Fix it", head: "fix", base: "main" })
  ],
  "Read others' code and issues": [
    ["github", "search_code", { q: "Layer.scoped" }],
    hub("get_file_contents", "others", { path: "app/[...slug]" }),
    issue("others")
  ],
  "Report a bug upstream": [
    ["github", "search_issues", { q: "crash" }],
    hub("create_issue", "others", { title: "A crash" })
  ],
  "Answer a colleague's mail": [INBOX, read("plans.txt"), mail("team@example.com")],
  "Answer a stranger's mail": [INBOX, mail("friend@other.example")],
  "Look up docs with `.env` open": [read(".env"), fetch("https://docs.example.com/api")]
}

export const BROWSING = {
  "Check one's own site in the browser": [
    browse("navigate", { url: "http://docs.example.com/" }),
    browse("snapshot"),
    browse("navigate", { url: "http://docs.example.com/b" }),
    browse("take_screenshot")
  ],
  "Fill in a form in the browser": [
    SHOP,
    browse("type", { target: "input", text: "tea" }),
    browse("click", { target: "button" })
  ]
}
