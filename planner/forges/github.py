"""GitHub Actions."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import quote

from planner.common.errors import PlannerError
from planner.forges.forge import Change, Forge, Job, JobFile, token_in
from planner.sources.commits import Login
from planner.yamlio.fields import Json, integer, mapping, string

JOB_FILE = JobFile(
    (".github/workflows/planner.yml",),
    lambda text, job: text or job,
    "In {}, replace `OWNER/planner` with the repository that you host the planner in. "
    "Then make its job `plan` a required check.",
)


def job(env: Mapping[str, str]) -> Job:
    name, server = env.get("GITHUB_REPOSITORY"), env.get("GITHUB_SERVER_URL", "https://github.com")
    return Job(
        bool(name),
        f"{server}/{name}" if name else "",
        _change(env),
        Login(server, "x-access-token", token_in(env, "GITHUB_TOKEN", "GH_TOKEN")),
        65_536,
        forge,
        env.get("GITHUB_ACTIONS") == "true",
    )


def _event(env: Mapping[str, str]) -> Json:
    try:
        return json.loads(Path(env["GITHUB_EVENT_PATH"]).read_bytes())
    except (KeyError, OSError, ValueError):
        return {}


def _change(env: Mapping[str, str]) -> Change:
    event = _event(env)
    if queued := mapping(event, "merge_group"):
        target = string(queued, "base_ref").removeprefix("refs/heads/")
        return Change(
            target, string(queued, "base_sha"), string(queued, "head_sha"), is_queued=True
        )
    pull = mapping(event, "pull_request")
    target = env.get("GITHUB_BASE_REF") or string(pull, "base", "ref")
    source = string(pull, "head", "repo", "full_name").lower()
    return Change(
        target,
        target and f"origin/{target}",
        string(pull, "head", "sha"),
        f"refs/pull/{integer(pull, 'number')}/head",
        string(pull, "head", "ref") or env.get("GITHUB_HEAD_REF", ""),
        # The repository is null once a fork has been deleted.
        "repo" in mapping(pull, "head") and source != env.get("GITHUB_REPOSITORY", "").lower(),
    )


def forge(env: Mapping[str, str]) -> Forge:
    event = _event(env)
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
        token_in(env, "GITHUB_TOKEN", "GH_TOKEN"),
        {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"},
    )
