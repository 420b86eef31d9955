"""GitHub Actions."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import quote

from planner.common.errors import PlannerError
from planner.forges.forge import Forge, Job, JobFile
from planner.yamlio.fields import integer

JOB_FILE = JobFile(
    ".github/workflows/planner.yml",
    ".github/workflows/*",
    lambda text, job: text or job,
    "In .github/workflows/planner.yml, replace `OWNER/planner` with the repository that you "
    "host the planner in. Then make its job `plan` a required check.",
)


def job(env: Mapping[str, str]) -> Job:
    name, server = env.get("GITHUB_REPOSITORY"), env.get("GITHUB_SERVER_URL", "https://github.com")
    url, summary = f"{server}/{name}" if name else "", env.get("GITHUB_STEP_SUMMARY", "")
    return Job(bool(name), url, env.get("GITHUB_BASE_REF", ""), 65_536, _forge, summary)


def _forge(env: Mapping[str, str]) -> Forge:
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
