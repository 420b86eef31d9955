"""Renders that are kept between runs, under a key that holds all that decides them."""

import hashlib
import os
import shutil
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from planner.argocd.objects import identify
from planner.kube import secret_fields, secrets
from planner.kube.resource import Resource
from planner.render.helm import program
from planner.system import cache
from planner.system.workspace import Workspace
from planner.yamlio.reader import Document

_LARGEST = 2**21


def content_of(chart: Path, workspace: Workspace) -> str:
    """The same for two folders with the same files. One with a link goes by its path."""
    return workspace.once(("content", chart), partial(_checksum, chart))


def _checksum(chart: Path) -> str:
    total = hashlib.sha256()
    for parent, folders, names in os.walk(chart):
        folders[:] = sorted(name for name in folders if name != ".git")
        for path in (Path(parent, name) for name in (*folders, *sorted(names))):
            if path.is_symlink() or not (path.is_dir() or path.is_file()):
                return str(chart)
            data = path.read_bytes() if path.is_file() else b""
            total.update(b"%s\0%d\0%s" % (bytes(path)[len(bytes(chart)) :], len(data), data))
    return total.hexdigest()


def key_for(chart: Path, given: Sequence[str], workspace: Workspace) -> tuple[str, ...] | None:
    """None if something that is not known could decide the render."""
    helm, content = workspace.once("helm's checksum", _of_helm), content_of(chart, workspace)
    return ("render", helm, content, *given) if helm and content != str(chart) else None


def _of_helm() -> str:
    """Go puts a checksum of the build near the start. A wrapper has none: it may run any Helm."""
    if not program.built_major():
        return ""
    with Path(shutil.which("helm") or "helm").open("rb") as file:
        head, size = file.read(2**16), file.seek(0, os.SEEK_END)
        file.seek(max(size - 2**20, 0))
        return f"{size} {hashlib.sha256(head + file.read()).hexdigest()}"


def find(key: tuple[str, ...]) -> str | None:
    found = cache.answer(key, cache.KEPT_SECONDS)
    return found if isinstance(found, str) else None


def keep(key: tuple[str, ...], text: str, documents: list[Document]) -> None:
    """Never one that has a Secret, or anything that looks like a password."""
    objects = (Resource(identify(one, "", {}), one.value) for one in documents)
    if len(text) <= _LARGEST and not any(
        secrets.is_secret(one.body) or secret_fields.of_object(one).texts for one in objects
    ):
        cache.keep_answer(key, text)
