"""GitLab's merge request pipelines."""

import json
from collections.abc import Mapping
from urllib.parse import quote

from planner.common.errors import PlannerError
from planner.forges.forge import Forge, Job, JobFile
from planner.yamlio import reader
from planner.yamlio.fields import strings

_FILE = ".gitlab-ci.yml"


def _with_job(text: str, job: str) -> str:
    """A job's stage is `test` unless it names one, and the pipeline must have that stage."""
    pipeline = [document.value for document in reader.documents(text, _FILE)]
    stages = strings(pipeline[-1], "stages") if pipeline else []
    if stages and "test" not in stages:
        job = job.replace("\n  image:", f"\n  stage: {json.dumps(stages[0])}\n  image:")
    newline = "\r\n" if "\r\n" in text else "\n"
    start = text.removesuffix(newline) + newline * 2 if text else ""
    return start + job.replace("\n", newline)


JOB_FILE = JobFile(
    _FILE,
    _FILE,
    _with_job,
    "Set the CI variables `PLANNER_REPOSITORY` and `GITLAB_TOKEN`, as .gitlab-ci.yml says. "
    'See that any `workflow` rules allow merge request pipelines, and turn on "Pipelines must '
    'succeed".',
)


def job(env: Mapping[str, str]) -> Job:
    url, branch = (
        env.get(f"CI_MERGE_REQUEST_{key}", "") for key in ("PROJECT_URL", "TARGET_BRANCH_NAME")
    )
    return Job(bool(env.get("GITLAB_CI")), url, branch, 1_000_000, _forge)


def _forge(env: Mapping[str, str]) -> Forge:
    names = ("CI_API_V4_URL", "CI_MERGE_REQUEST_PROJECT_ID", "CI_MERGE_REQUEST_IID")
    if missing := [name for name in names if not env.get(name)]:
        raise PlannerError(
            f"--comment: {missing[0]} is not set; run this job in a merge request pipeline"
        )
    api, project, number = (env[name] for name in names)
    notes = f"/projects/{quote(project, safe='')}/merge_requests/{quote(number)}/notes"
    return Forge(
        api.rstrip("/"),
        notes,
        notes,
        "PUT",
        ("author", "username"),
        env.get("PLANNER_AUTHOR", ""),
        "GITLAB_TOKEN",
        (env.get("PLANNER_TOKEN") or env.get("GITLAB_TOKEN") or "").strip(),
        ca_file=env.get("CI_SERVER_TLS_CA_FILE"),
    )
