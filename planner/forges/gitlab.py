"""GitLab's merge request pipelines."""

from collections.abc import Mapping
from urllib.parse import quote

from planner.common.errors import PlannerError
from planner.forges.forge import Forge, Job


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
