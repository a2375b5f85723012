/** The commands of gh that are known, with their options. One letter means different things to different commands. */

import type { Options } from "../options.js"

const withRepository = (flags: string, values = "", reads = ""): Options => ({
  flags,
  values: `-R --repo ${values}`,
  reads
})

const FORMAT = "-qt --jq --json --template"
const LIST = `${FORMAT} -L --limit`
const BODY_FILE = "-F --body-file"
const NEW = "-ablmpt --assignee --body --label --milestone --project --title"
const EDIT = `-bmt --body --milestone --title --add-assignee --add-label --add-project --remove-assignee --remove-label
  --remove-project`
const FILTER = "-aAlSs --assignee --author --label --search --state --app"
const VIEW = withRepository("-c --comments", FORMAT)
const COMMENT = withRepository("--edit-last", "-b --body", BODY_FILE)
const REOPEN = withRepository("", "-c --comment")
const LABEL = "-cd --color --description"
const RELEASE = "-nt --notes --title --target --discussion-category"
const SEARCH = {
  values: `${LIST} --repo --owner --author --assignee --label --language --state --sort --order --match --created --updated
    --stars --topic --filename --extension`
}

export const GH_OPTIONS: Readonly<Record<string, Options>> = {
  api: {
    flags: "-i --include --paginate --silent --slurp",
    values: "-FfHpqtX --field --raw-field --header --preview --jq --template --method --cache",
    reads: "--input"
  },
  status: { values: "-eo --exclude --org" },
  "auth status": { flags: "-t --show-token", values: "-h --hostname" },
  "auth token": { values: "-h --hostname" },
  "pr view": VIEW,
  "pr list": withRepository("-d --draft", `${LIST} ${FILTER} -BH --base --head`),
  "pr status": withRepository("", FORMAT),
  "pr diff": withRepository("--name-only --patch", "--color"),
  "pr checks": withRepository("--required --watch --fail-fast", `${FORMAT} -i --interval`),
  "pr checkout": withRepository("-f --force --detach", "-b --branch"),
  "pr create": withRepository(
    "-df --draft --fill --no-maintainer-edit",
    `${NEW} -BHr --base --head --reviewer`,
    BODY_FILE
  ),
  "pr edit": withRepository("", `${EDIT} -B --base --add-reviewer --remove-reviewer`, BODY_FILE),
  "pr comment": COMMENT,
  "pr close": withRepository("-d --delete-branch", "-c --comment"),
  "pr reopen": REOPEN,
  "pr merge": withRepository(
    "-dmrs --delete-branch --merge --rebase --squash --admin --auto --disable-auto",
    "-bt --body --subject --match-head-commit",
    BODY_FILE
  ),
  "pr ready": withRepository("--undo"),
  "pr review": withRepository("-acr --approve --comment --request-changes", "-b --body", BODY_FILE),
  "pr update-branch": withRepository("--rebase"),
  "issue view": VIEW,
  "issue list": withRepository("", `${LIST} ${FILTER} -m --milestone --mention`),
  "issue status": withRepository("", FORMAT),
  "issue create": withRepository("", NEW, BODY_FILE),
  "issue edit": withRepository("", EDIT, BODY_FILE),
  "issue comment": COMMENT,
  "issue close": withRepository("", "-cr --comment --reason"),
  "issue reopen": REOPEN,
  "label list": withRepository("", `${LIST} -S --search --sort --order`),
  "label create": withRepository("-f --force", LABEL),
  "label edit": withRepository("", `${LABEL} -n --name`),
  "label delete": withRepository("--yes"),
  "run view": withRepository("-v --verbose --exit-status --log --log-failed", `${FORMAT} -j --job --attempt`),
  "run list": withRepository("", `${LIST} -bcesuw --branch --commit --event --status --user --workflow`),
  "run watch": withRepository("--exit-status --compact", "-i --interval"),
  "run download": withRepository("", "-Dnp --dir --name --pattern"),
  "run rerun": withRepository("-d --debug --failed", "-j --job"),
  "run cancel": withRepository(""),
  "release view": withRepository("", FORMAT),
  "release list": withRepository("--exclude-drafts --exclude-pre-releases", LIST),
  "release download": withRepository("--clobber --skip-existing", "-ADp --archive --dir --pattern"),
  "release create": withRepository(
    "-dp --draft --prerelease --generate-notes --latest --verify-tag",
    `${RELEASE} --notes-start-tag`,
    "-F --notes-file"
  ),
  "release edit": withRepository("--draft --prerelease --latest", `${RELEASE} --tag`, "-F --notes-file"),
  "release upload": withRepository("--clobber"),
  "repo view": { values: `${FORMAT} -b --branch` },
  "repo list": {
    flags: "--archived --no-archived --fork --source",
    values: `${LIST} -l --language --topic --visibility`
  },
  "repo clone": {},
  "workflow list": withRepository("-a --all", LIST),
  "workflow view": withRepository("-y --yaml", "-r --ref"),
  "workflow run": withRepository("", "-fr --raw-field --ref"),
  "secret list": withRepository("", "-eo --env --org"),
  "gist view": { flags: "-r --raw --files", values: "-f --filename" },
  "gist create": { flags: "-p --public", values: "-df --desc --filename" },
  "project list": { values: "-L --limit --owner --format" },
  "search code": SEARCH,
  "search commits": SEARCH,
  "search issues": SEARCH,
  "search prs": SEARCH,
  "search repos": SEARCH
}
