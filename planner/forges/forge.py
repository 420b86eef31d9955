"""GitHub and GitLab, as CI's variables describe them. Nothing in the repository has a say."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote

from planner.common.errors import PlannerError
from planner.yamlio.fields import integer

GITHUB_BYTES = 65_536
GITLAB_BYTES = 1_000_000


@dataclass(frozen=True)
class Forge:
    api: str
    #: Below `api`: where comments are listed and created, and where one is updated.
    comments: str
    comment: str
    update_method: str
    #: The key of a comment's author, and of the author's name.
    author: tuple[str, str]
    #: Who comments when the token cannot ask who it is.
    default_author: str
    token_variable: str
    token: str = field(repr=False)
    headers: Mapping[str, str] = field(default_factory=dict)
    ca_file: str | None = None


def comment_limit(env: Mapping[str, str]) -> int:
    return GITLAB_BYTES if env.get("GITLAB_CI") else GITHUB_BYTES


def from_environment(env: Mapping[str, str]) -> Forge:
    if env.get("GITLAB_CI"):
        return _gitlab(env)
    if env.get("GITHUB_REPOSITORY"):
        return _github(env)
    raise PlannerError(
        "--comment needs the variables of GitHub Actions or of a GitLab merge request pipeline"
    )


def _github(env: Mapping[str, str]) -> Forge:
    try:
        event = json.loads(Path(env["GITHUB_EVENT_PATH"]).read_bytes())
    except (KeyError, OSError, ValueError):
        event = {}
    from_ref = re.fullmatch(r"refs/pull/([0-9]+)/\w+", env.get("GITHUB_REF", ""))
    places = (("pull_request", "number"), ("issue", "number"), ("number",))
    number = next(
        filter(None, (integer(event, *at) for at in places)), from_ref[1] if from_ref else None
    )
    if not number:
        raise PlannerError("--comment: this workflow was not started by a pull request")
    issues = f"/repos/{quote(env['GITHUB_REPOSITORY'])}/issues"
    return Forge(
        env.get("GITHUB_API_URL", "https://api.github.com").rstrip("/"),
        f"{issues}/{number}/comments",
        f"{issues}/comments",
        "PATCH",
        ("user", "login"),
        env.get("PLANNER_AUTHOR") or "github-actions[bot]",
        "GITHUB_TOKEN",
        (env.get("PLANNER_TOKEN") or env.get("GITHUB_TOKEN") or env.get("GH_TOKEN") or "").strip(),
        {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"},
    )


def _gitlab(env: Mapping[str, str]) -> Forge:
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
