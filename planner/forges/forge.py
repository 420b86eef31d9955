"""What every forge has, as CI's variables describe it. Nothing in the repository has a say."""

from collections.abc import Callable, Mapping
from dataclasses import field
from pathlib import Path
from typing import NamedTuple

from planner.common.records import record
from planner.sources.commits import Login


@record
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


class JobFile(NamedTuple):
    """How a repository gets the job."""

    #: From the top of the repository. The first whose folder exists is taken, or else the first.
    paths: tuple[str, ...]
    #: The file with the job in it, from the text that it has so far, and the job's own.
    with_job: Callable[[str, str], str]
    #: What the user must still do, with `{}` for the file.
    to_do: str

    def pipelines(self, top: Path) -> list[Path]:
        """All files that may have the job already."""
        patterns = (f"{Path(path).parent}/*" if "/" in path else path for path in self.paths)
        return [found for pattern in patterns for found in top.glob(pattern) if found.is_file()]


class Change(NamedTuple):
    """The pull request, or the entry of a merge queue, that the job runs for."""

    target_branch: str = ""
    #: What to plan from.
    base: str = ""
    #: Its last commit, and the ref by which the repository offers that.
    head: str = ""
    head_ref: str = ""
    branch: str = ""
    is_fork: bool = False
    is_queued: bool = False


class Job(NamedTuple):
    """What a forge's variables say of this run. Each text may be empty."""

    is_running: bool
    #: A fork's pipeline has the fork as its remote, while the Applications name the original.
    repository_url: str
    change: Change
    login: Login
    comment_bytes: int
    forge: Callable[[Mapping[str, str]], Forge]
    takes_annotations: bool = False


def token_in(env: Mapping[str, str], *names: str) -> str:
    return next(filter(None, map(env.get, ("PLANNER_TOKEN", *names))), "").strip()
