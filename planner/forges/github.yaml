# Plans each pull request. Replace OWNER/planner with the repository that you host the planner in.
name: Upgrade plan
on: [pull_request, merge_group]
permissions:
  contents: read
  pull-requests: write
concurrency:
  group: plan-${{ github.event.pull_request.number || github.ref }}
  cancel-in-progress: true
jobs:
  plan:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: OWNER/planner@main
        with:
          fail-on: blocker # or warning, if a green pull request is merged unread
          # To push the proven edits. A push with the job's own token would start no new check.
          # fix: true
          # token: ${{ secrets.PLANNER_TOKEN || github.token }}
