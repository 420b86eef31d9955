"""GitLab's merge request pipelines."""

import json
from collections.abc import Mapping
from urllib.parse import quote

from planner.common.errors import PlannerError
from planner.forges.forge import Change, Forge, Job, JobFile, token_in
from planner.sources.commits import Login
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
    (_FILE,),
    _with_job,
    "Set the CI variables `PLANNER_REPOSITORY` and `GITLAB_TOKEN`, as {} says. "
    'See that any `workflow` rules allow merge request pipelines, and turn on "Pipelines must '
    'succeed".',
)


def job(env: Mapping[str, str]) -> Job:
    def of_request(key: str) -> str:
        return env.get(f"CI_MERGE_REQUEST_{key}", "")

    change = Change(
        of_request("TARGET_BRANCH_NAME"),
        of_request("DIFF_BASE_SHA"),
        of_request("SOURCE_BRANCH_SHA"),
        f"refs/merge-requests/{of_request('IID')}/head",
        of_request("SOURCE_BRANCH_NAME"),
        of_request("SOURCE_PROJECT_ID") not in ("", of_request("PROJECT_ID")),
    )
    login = Login(env.get("CI_SERVER_URL", ""), "oauth2", token_in(env, "GITLAB_TOKEN"))
    return Job(
        bool(env.get("GITLAB_CI")), of_request("PROJECT_URL"), change, login, 1_000_000, _forge
    )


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
        token_in(env, "GITLAB_TOKEN"),
        ca_file=env.get("CI_SERVER_TLS_CA_FILE"),
    )
