"""What a program that is written in Go says of its own build, read without starting it."""

import hashlib
import mmap
import shutil
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

#: Go writes the path of the main package near the end of the program. Its major version follows.
_BUILT_FROM = {
    "helm": b"path\thelm.sh/helm/v",
    "kustomize": b"path\tsigs.k8s.io/kustomize/kustomize/v",
}


class Build(NamedTuple):
    major: str = ""
    #: Go puts a checksum of the build near the start, so the two ends tell builds apart.
    checksum: str = ""


def build_of(name: str) -> Build:
    """Empty if what is on PATH is not that program itself. A wrapper may run any build."""
    with (
        suppress(OSError, ValueError),
        Path(shutil.which(name) or name).open("rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as program,
    ):
        if (at := program.rfind(_BUILT_FROM[name])) >= 0:
            ends = hashlib.sha256(program[: 2**16] + program[-(2**20) :]).hexdigest()
            return Build(chr(program[at + len(_BUILT_FROM[name])]), f"{len(program)} {ends}")
    return Build()
