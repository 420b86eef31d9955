"""What every forge has, as CI's variables describe it. Nothing in the repository has a say."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple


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


class JobFile(NamedTuple):
    """How a repository gets the job."""

    #: From the top of the repository, and a glob for all files that may have the job already.
    path: str
    pipelines: str
    #: The file with the job in it, from the text that it has so far, and the job's own.
    with_job: Callable[[str, str], str]
    #: What the user must still do.
    to_do: str


class Job(NamedTuple):
    """What a forge's variables say of this run. Each text may be empty."""

    is_running: bool
    #: A fork's pipeline has the fork as its remote, while the Applications name the original.
    repository_url: str
    target_branch: str
    comment_bytes: int
    forge: Callable[[Mapping[str, str]], Forge]
    summary_file: str = ""
