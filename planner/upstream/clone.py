"""Two tags of a remote repository. Of its files, only those that are asked for are fetched."""

import os
import threading
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path

from planner.common.errors import PlannerError
from planner.common.text import decode
from planner.sources import blobs, git
from planner.sources.blobs import Blob
from planner.system import process
from planner.upstream.asking import Asking, CutShort

_FETCH = (
    "fetch",
    "--quiet",
    "--no-tags",
    "--no-write-fetch-head",
    "--no-auto-gc",
    "--filter=blob:none",
)
#: For a mirror on the disk, to which the user's `insteadOf` leads. It would send every file.
_WITH_FILTERS = (
    "git -c uploadpack.allowFilter=true -c uploadpack.allowAnySHA1InWant=true upload-pack"
)
_MOST_COMMITS = 20_000


def run_git(folder: Path, asking: Asking, *words: str, stdin: bytes = b"") -> bytes:
    settings = ("-c", "fetch.negotiationAlgorithm=noop") if stdin else ()
    command = ["git", "-C", str(folder), *settings, *words]
    done = process.run(command, stdin=stdin, env=git.ENVIRONMENT, seconds=asking.seconds_left)
    if done.returncode:
        raise PlannerError(f"git {words[0]} failed: {git.public(process.complaint(done))}")
    return done.stdout


class Clone:
    def __init__(self, url: str, old: str, new: str, asking: Asking) -> None:
        self._tags, self._lock = (old, new), threading.Lock()
        self._folder = folder = asking.workspace.folder()
        git.output(folder, "init", "--quiet", "--bare", "--template=")
        git.output(folder, "remote", "add", "--", "origin", url)
        if git.ask(folder, "ls-remote", "--get-url", "origin").startswith(("file:", "/")):
            git.output(folder, "config", "remote.origin.uploadpack", _WITH_FILTERS)
        wanted = (f"+refs/tags/{old}:refs/old", f"+refs/tags/{new}:refs/new")
        run_git(folder, asking, *_FETCH, "--depth=1", "origin", *wanted)
        #: The plain files of each, by path.
        self.old, self.new = (
            {
                name: blob
                for name, blob in blobs.listed(folder, ref).items()
                if blob.mode.startswith("100")
            }
            for ref in ("refs/old", "refs/new")
        )

    @cached_property
    def _missing(self) -> set[str]:
        """None is, if the server knows no filter."""
        words = ("rev-list", "--objects", "--no-walk", "--missing=print", "refs/old", "refs/new")
        lines = os.fsdecode(git.output(self._folder, *words)).splitlines()
        return {line[1:] for line in lines if line.startswith("?")}

    def read(self, wanted: Iterable[Blob], asking: Asking) -> Iterator[tuple[Blob, bytes]]:
        wanted = list(wanted)
        with self._lock:
            if absent := self._missing & {blob.id for blob in wanted}:
                request = "\n".join([*absent, ""]).encode()
                run_git(self._folder, asking, *_FETCH, "origin", "--stdin", stdin=request)
                self._missing.difference_update(absent)
        return blobs.contents(wanted)

    def commits(self, asking: Asking, paths: list[str]) -> Iterator[tuple[str, str]]:
        """The hash and the message of each that the new tag has, and the old one lacks."""
        old, new = (f"refs/tags/{tag}" for tag in self._tags)
        with self._lock:
            try:
                run_git(self._folder, asking, *_FETCH, f"--shallow-exclude={old}", "origin", new)
            except PlannerError as error:
                if "no commits selected" in str(error):
                    return
                raise
        words = (
            "log",
            f"--max-count={_MOST_COMMITS}",
            "-z",
            "--format=%H %B",
            "refs/old..refs/new",
        )
        listed = run_git(self._folder, asking, "--literal-pathspecs", *words, "--", *paths)
        entries = list(filter(None, decode(listed).split("\0")))
        for commit, _, message in (entry.partition(" ") for entry in entries):
            yield commit, message
        if len(entries) == _MOST_COMMITS:
            raise CutShort(f"only the last {_MOST_COMMITS} were read")
