# Plans each pull request. Replace OWNER/planner with the full URL that you host the planner at.
name: Upgrade plan
on: pull_request
jobs:
  plan:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: OWNER/planner@main
        with:
          fail-on: blocker # or warning, if a green pull request is merged unread
          # To push the proven edits. A push with the job's own token would start no new check.
          # fix: true
          # token: ${{ secrets.PLANNER_TOKEN || github.token }}
