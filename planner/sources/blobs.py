"""What Git stores for a commit: the list of its files, and their contents."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from planner.common import limits
from planner.common.errors import PlannerError
from planner.common.groups import grouped
from planner.sources import git

_BATCH_BYTES = 64 * 2**20
_NEVER_IN_A_PATH = frozenset(["", "..", ".git"])


class Blob(NamedTuple):
    repository: Path
    mode: str
    #: Its hash. For a submodule, that of the commit.
    id: str

    @property
    def is_link(self) -> bool:
        return self.mode == "120000"

    @property
    def is_executable(self) -> bool:
        return self.mode == "100755"

    @property
    def is_submodule(self) -> bool:
        return self.mode == "160000"


def listed(repository: Path, commit: str) -> dict[str, Blob]:
    """By path. No content is read."""
    found = {}
    listing = os.fsdecode(git.output(repository, "ls-tree", "-rz", "--full-tree", commit))
    for line in listing.split("\0")[:-1]:
        head, _, name = line.partition("\t")
        if _NEVER_IN_A_PATH.isdisjoint(name.split("/")):
            mode, _, hashed = head.split()
            found[name] = Blob(repository, mode, hashed)
    return found


def contents(wanted: Iterable[Blob]) -> Iterator[tuple[Blob, bytes]]:
    """Each blob once. Those over the limit of size are left out."""
    for repository, own in grouped(dict.fromkeys(wanted), lambda blob: blob.repository).items():
        for batch in _batches(repository, own):
            data, at = _ask(repository, "--batch", batch), 0
            for blob, size in batch.items():
                at = data.index(b"\n", at) + 1
                yield blob, data[at : at + size]
                at += size + 1


def _batches(repository: Path, blobs: list[Blob]) -> Iterator[dict[Blob, int]]:
    """With the size of each."""
    sizes = _ask(repository, "--batch-check=%(objectsize)", blobs).splitlines()
    batch, total = dict[Blob, int](), 0
    for blob, said in zip(blobs, sizes, strict=True):
        if not said.isdigit():
            raise PlannerError(f"Git lacks the object {blob.id}. In CI, fetch the whole history")
        if (size := int(said)) > limits.INPUT_BYTES:
            continue
        batch[blob] = size
        total += size
        if total >= _BATCH_BYTES:
            yield batch
            batch, total = {}, 0
    if batch:
        yield batch


def _ask(repository: Path, mode: str, blobs: Iterable[Blob]) -> bytes:
    request = "".join(f"{blob.id}\n" for blob in blobs).encode()
    return git.output(repository, "cat-file", mode, "--buffer", stdin=request)
