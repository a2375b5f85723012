/** Where CI services find what to run when a branch is pushed, from the top of a repository. */
export const WORKFLOW_PLACES: ReadonlyArray<string> = `.github/workflows .github/actions .gitlab-ci.yml .gitlab/ci
  .forgejo/workflows .gitea/workflows .circleci .buildkite .woodpecker .woodpecker.yml .woodpecker.yaml .drone.yml .travis.yml
  .cirrus.yml .semaphore .tekton .appveyor.yml appveyor.yml azure-pipelines.yml bitbucket-pipelines.yml Jenkinsfile`.split(
  /\s+/
)
