"""The table of forges, and what the one that runs this job says."""

import os
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

from planner.common.errors import PlannerError
from planner.forges import gitea, github, gitlab
from planner.forges.forge import Forge, Job

#: The first that is running is taken. Outside CI, a comment must fit the last.
_FORGES = (gitlab.job, gitea.job, github.job)
#: Each with the YAML file here that has its job.
JOB_FILES = {
    "github": (github.JOB_FILE, "github.yaml"),
    "gitlab": (gitlab.JOB_FILE, "gitlab.yaml"),
    "gitea": (gitea.JOB_FILE, "gitea.yaml"),
    "forgejo": (gitea.FORGEJO_JOB_FILE, "gitea.yaml"),
}


def job() -> Job:
    """Outside CI, it is not running, and has only what the user's variables say."""
    jobs = [read(os.environ) for read in _FORGES]
    told = (one for one in reversed(jobs) if one.repository_url or one.change.target_branch)
    return next(chain((one for one in jobs if one.is_running), told), jobs[-1])


def summary_file() -> Path | None:
    return Path(name) if (name := os.environ.get("GITHUB_STEP_SUMMARY")) else None


def forge() -> Forge:
    if not (running := job()).is_running:
        raise PlannerError(
            "--comment needs the variables of GitHub Actions, of Gitea's or Forgejo's, "
            "or of a GitLab merge request pipeline"
        )
    return running.forge(os.environ)


def likely_forge(root: Path, remotes: Sequence[str]) -> str:
    """By the remote's name, or else by the pipelines that the repository has."""
    hosts = [url.rpartition("/")[0].replace("codeberg.org", "forgejo") for url in remotes]
    named = (name for host in hosts for name in JOB_FILES if name in host)
    own = ((name, file._replace(paths=file.paths[:1])) for name, (file, _) in JOB_FILES.items())
    return next(chain(named, (name for name, file in own if file.pipelines(root)), JOB_FILES))


def job_text(name: str) -> str:
    return Path(__file__).with_name(JOB_FILES[name][1]).read_text()
