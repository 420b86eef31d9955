# Plans each merge request. Set two CI variables: PLANNER_REPOSITORY, the Git URL that you host the
# planner at, and GITLAB_TOKEN, a masked, unprotected project token with the api scope.
upgrade-plan:
  image: python:3.12
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0"
    XDG_CACHE_HOME: $CI_PROJECT_DIR/.planner-cache
    # Use warning if a green merge request is merged unread.
    PLANNER_FAIL_ON: blocker
    # With "true", it pushes the proven edits. The token then needs write_repository too.
    PLANNER_FIX: "false"
  cache:
    key: planner
    paths: [.planner-cache/planner]
    when: always
  before_script:
    - pip install --quiet "argocd-upgrade-planner[jsonnet] @ git+$PLANNER_REPOSITORY"
    - planner tools /tmp/planner-tools
    - export PATH="/tmp/planner-tools:$PATH"
  script:
    - if [ "$PLANNER_FIX" = true ]; then set -- --fix --push; else set --; fi
    # In a merged-results pipeline, HEAD also has what others merged in the meantime.
    - >-
      planner pr --head "${CI_MERGE_REQUEST_SOURCE_BRANCH_SHA:-HEAD}" "$@" --comment
      --fail-on "${PLANNER_FAIL_ON:-blocker}" --output plan.md --html plan.html --verdict plan.env
  artifacts:
    when: always
    paths: [plan.md, plan.html]
    reports:
      dotenv: plan.env
