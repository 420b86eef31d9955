"""The table of forges, and what the one that runs this job says."""

import os
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

from planner.common.errors import PlannerError
from planner.forges import github, gitlab
from planner.forges.forge import Forge, Job

#: The first that is running is taken. Outside CI, a comment must fit the last.
_FORGES = (gitlab.job, github.job)
#: Each has its job in a YAML file of its name here.
JOB_FILES = {"github": github.JOB_FILE, "gitlab": gitlab.JOB_FILE}


def _jobs() -> list[Job]:
    return [job(os.environ) for job in _FORGES]


def _running() -> Job:
    return next((job for job in _jobs() if job.is_running), _jobs()[-1])


def urls() -> list[str]:
    return [job.repository_url for job in _jobs() if job.repository_url]


def target_branch() -> str:
    return next((job.target_branch for job in _jobs() if job.target_branch), "")


def comment_bytes() -> int:
    return _running().comment_bytes


def summary_file() -> Path | None:
    return next((Path(job.summary_file) for job in _jobs() if job.summary_file), None)


def forge() -> Forge:
    if not _running().is_running:
        raise PlannerError(
            "--comment needs the variables of GitHub Actions or of a GitLab merge request pipeline"
        )
    return _running().forge(os.environ)


def likely_forge(root: Path, remotes: Sequence[str]) -> str:
    """By the remote's name, or else by the pipelines that the repository has."""
    named = (name for url in remotes for name in JOB_FILES if name in url.rpartition("/")[0])
    in_use = (name for name, own in JOB_FILES.items() if any(root.glob(own.pipelines)))
    return next(chain(named, in_use, JOB_FILES))


def job_text(name: str) -> str:
    return Path(__file__).with_name(f"{name}.yaml").read_text()
