# Plans each merge request. Set two CI variables: PLANNER_REPOSITORY, the Git URL that you host the
# planner at, and GITLAB_TOKEN, a masked, unprotected project token with the api scope.
upgrade-plan:
  image: condaforge/miniforge3
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0"
  before_script:
    - conda install --yes --quiet kubernetes-helm kustomize
    - pip install --quiet "argocd-upgrade-planner[jsonnet] @ git+$PLANNER_REPOSITORY"
  script:
    # In a merged-results pipeline, HEAD also has what others merged in the meantime.
    # Use --fail-on warning if a green merge request is merged unread.
    - >-
      planner pr --base "$CI_MERGE_REQUEST_DIFF_BASE_SHA" --head "${CI_MERGE_REQUEST_SOURCE_BRANCH_SHA:-HEAD}"
      --comment --fail-on blocker --output plan.md --html plan.html
  artifacts:
    when: always
    paths: [plan.md, plan.html]
