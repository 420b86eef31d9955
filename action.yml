name: Argo CD upgrade plan
description: Plans every Argo CD Application that a pull request affects, and keeps one comment on it.
inputs:
  base:
    description: The branch or commit that the pull request goes into.
    default: origin/${{ github.base_ref }}
  fail-on:
    description: blocker, warning, or empty to never fail on a finding.
    default: blocker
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
    description: A token with pull-requests write.
    default: ${{ github.token }}
runs:
  using: composite
  steps:
    - uses: actions/setup-python@v6
      id: python
      with:
        python-version: "3.11"
        update-environment: false
    # Away from the checkout, so that Python imports nothing of the pull request.
    - name: Install the planner
      shell: bash
      working-directory: ${{ runner.temp }}
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -m venv planner
        planner/bin/pip install --quiet "${GITHUB_ACTION_PATH}[jsonnet]"
    - name: Plan
      shell: bash
      env:
        BASE: ${{ inputs.base }}
        FAIL_ON: ${{ inputs.fail-on }}
        COMMENT: ${{ inputs.comment }}
        COMMENT_KEY: ${{ inputs.comment-key }}
        SHARD: ${{ inputs.shard }}
        PLANNER_TOKEN: ${{ inputs.token }}
      run: |
        options=("--base=$BASE" --head=HEAD "--comment-key=$COMMENT_KEY" "--output=$RUNNER_TEMP/plan.md")
        options+=("--html=$RUNNER_TEMP/plan.html")
        if [ -n "$FAIL_ON" ]; then options+=("--fail-on=$FAIL_ON"); fi
        if [ -n "$SHARD" ]; then options+=("--shard=$SHARD"); fi
        if [ "$COMMENT" = true ]; then options+=(--comment); fi
        "$RUNNER_TEMP/planner/bin/planner" pr "${options[@]}"
    - name: Keep the report
      if: always()
      uses: actions/upload-artifact@v4
      with:
        name: upgrade-${{ inputs.comment-key }}-${{ strategy.job-index }}
        path: ${{ runner.temp }}/plan.html
        if-no-files-found: ignore
        overwrite: true
