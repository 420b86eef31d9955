"""A directory source: the files that Argo CD reads in it, and their objects."""

import os
import re
from pathlib import Path

from planner import globs
from planner.errors import PlannerError
from planner.kube import manifests
from planner.sources import files
from planner.yamlio.fields import Body, string
from planner.yamlio.reader import Document, LimitError

SKIP_MARK = "+argocd:skip-file-rendering"


def folder_files(folder: Path, options: Body) -> list[Path]:
    """The files that a directory source reads, in Argo CD's order."""
    include, exclude = (string(options, key).strip() for key in ("include", "exclude"))
    found = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if options.get("recurse") and name != ".git"]
        for path in (Path(parent, name) for name in names):
            relative = path.relative_to(folder).as_posix()
            wanted = not include or globs.matches_included(relative, include)
            unwanted = globs.matches_included(relative, exclude)
            if (
                path.suffix in (*files.MANIFEST_SUFFIXES, ".jsonnet")
                and wanted
                and not unwanted
                and path.is_file()
            ):
                found.append(path)
    return sorted(found)


def folder_file(path: Path, name: str) -> list[Document]:
    """A file that does not look like a manifest, such as Helm values, is passed over."""
    text = files.read_text(path, name)
    found: list[Document] = []
    if SKIP_MARK in text:
        return []
    try:
        for document in manifests.in_file(text, name):
            found.append(document)
    except LimitError:
        raise
    except PlannerError:
        if found or all(re.search(f'{key}"?:', text) for key in ("apiVersion", "kind", "metadata")):
            raise
    return [
        d for d in found if not string(d.value, "apiVersion").startswith("kustomize.config.k8s.io/")
    ]
