name: Argo CD upgrade plan
description: Plans every Argo CD Application that a pull request affects, and keeps one comment on it.
inputs:
  base:
    description: The branch or commit that the pull request goes into. By default, that of the event.
    default: ""
  fail-on:
    description: blocker, warning, or empty to never fail on a finding.
    default: blocker
  fix:
    description: Whether to push the proven edits to the branch, as one commit.
    default: "false"
  comment:
    description: Whether to keep a comment on the pull request.
    default: "true"
  comment-key:
    description: Tells apart the comments of several jobs.
    default: plan
  shard:
    description: K/N, to share a large fleet among the jobs of a matrix.
    default: ""
  token:
    description: A token with pull-requests write, and for fix with contents write.
    default: ${{ github.token }}
outputs:
  verdict:
    description: safe, review, blocked, or not planned.
    value: ${{ steps.plan.outputs.verdict || 'not planned' }}
  report:
    description: The path of the HTML report.
    value: ${{ runner.temp }}/plan.html
runs:
  using: composite
  steps:
    # These run away from the checkout, so that Python imports nothing of the pull request.
    - name: Look for Python
      id: found
      shell: bash
      working-directory: ${{ runner.temp }}
      run: |
        if python3 -I -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
          echo "python=$(command -v python3)" >>"$GITHUB_OUTPUT"
        fi
    - uses: actions/setup-python@v5
      id: python
      if: ${{ !steps.found.outputs.python }}
      with:
        python-version: "3.11"
        update-environment: false
    - name: Install the planner
      shell: bash
      working-directory: ${{ runner.temp }}
      env:
        PYTHON: ${{ steps.found.outputs.python || steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -m venv planner
        planner/bin/pip install --quiet "${GITHUB_ACTION_PATH}[jsonnet]"
    - uses: actions/cache/restore@v4
      continue-on-error: true
      with:
        path: ${{ runner.temp }}/planner-cache
        key: planner-${{ runner.os }}-${{ github.run_id }}-${{ github.run_attempt }}-${{ strategy.job-index }}
        restore-keys: planner-${{ runner.os }}-
    - name: Get Helm and Kustomize
      shell: bash
      run: |
        XDG_CACHE_HOME=$RUNNER_TEMP/planner-cache "$RUNNER_TEMP/planner/bin/planner" tools "$RUNNER_TEMP/planner-tools"
    - name: Plan
      id: plan
      shell: bash
      env:
        BASE: ${{ inputs.base }}
        FAIL_ON: ${{ inputs.fail-on }}
        FIX: ${{ inputs.fix }}
        COMMENT: ${{ inputs.comment }}
        COMMENT_KEY: ${{ inputs.comment-key }}
        SHARD: ${{ inputs.shard }}
        PLANNER_TOKEN: ${{ inputs.token }}
      run: |
        export XDG_CACHE_HOME=$RUNNER_TEMP/planner-cache PATH=$RUNNER_TEMP/planner-tools:$PATH
        options=(--head=HEAD "--comment-key=$COMMENT_KEY" "--verdict=${GITHUB_OUTPUT:-/dev/null}")
        options+=("--output=$RUNNER_TEMP/plan.md" "--html=$RUNNER_TEMP/plan.html")
        if [ -n "$BASE" ]; then options+=("--base=$BASE"); fi
        if [ -n "$FAIL_ON" ]; then options+=("--fail-on=$FAIL_ON"); fi
        if [ -n "$SHARD" ]; then options+=("--shard=$SHARD"); fi
        if [ "$FIX" = true ]; then options+=(--fix --push); fi
        if [ "$COMMENT" = true ]; then options+=(--comment); fi
        "$RUNNER_TEMP/planner/bin/planner" pr "${options[@]}"
    # What pull_request_target saves belongs to the base branch, and any fork could read it.
    - uses: actions/cache/save@v4
      if: always() && github.event_name != 'pull_request_target'
      continue-on-error: true
      with:
        path: ${{ runner.temp }}/planner-cache
        key: planner-${{ runner.os }}-${{ github.run_id }}-${{ github.run_attempt }}-${{ strategy.job-index }}
    # This version of the upload works on no other server. There, use the output `report`.
    - name: Keep the report
      if: always() && (github.server_url == 'https://github.com' || endsWith(github.server_url, '.ghe.com'))
      uses: actions/upload-artifact@v4
      with:
        name: upgrade-${{ inputs.comment-key }}-${{ strategy.job-index }}
        path: ${{ runner.temp }}/plan.html
        if-no-files-found: ignore
        overwrite: true
