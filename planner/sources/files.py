"""Manifests from files, folders and standard input."""

import gzip
import os
import re
import sys
import zlib
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from planner import limits
from planner.errors import PlannerError
from planner.kube import yaml_reader
from planner.kube.fields import Body, Json, string
from planner.kube.yaml_reader import Document, LimitError

STDIN = "<stdin>"
MANIFEST_SUFFIXES = (".yaml", ".yml", ".json")
SKIP_MARK = "+argocd:skip-file-rendering"
_HELM_CHATTER = {"Pulled", "Digest"}


def shown(path: Path) -> str:
    """Relative to the working directory where it lies below it."""
    absolute = Path(os.path.normpath(path.absolute()))
    return str(absolute.relative_to(Path.cwd()) if absolute.is_relative_to(Path.cwd()) else path)


def read_bytes(path: Path, name: str = "") -> bytes:
    """One byte past the limit at most, so that decoding can refuse it."""
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            return file.read(limits.INPUT_BYTES + 1)
    except (OSError, EOFError, ValueError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise PlannerError(f"{name or shown(path)}: cannot be read: {cause}") from None


def read_text(path: Path, name: str = "") -> str:
    return yaml_reader.decode(read_bytes(path, name), name or shown(path))


def read_stdin() -> bytes:
    return sys.stdin.buffer.read(limits.INPUT_BYTES + 1)


def read_yaml(path: Path, name: str = "") -> Json:
    return yaml_reader.single(read_text(path, name), name or shown(path))


def quote_versions(text: str, *keys: str) -> str:
    """Keeps `1.10` from becoming the number 1.1, under keys whose value can only be a string."""
    pattern = rf"(?<![\w-])((?:{'|'.join(keys)}):[ \t]+)([0-9][0-9.e]*)(?=[ \t]*(?:[,}}#\r\n]|\Z))"
    return re.sub(pattern, r'\1"\2"', text)


def inside(root: Path, base: Path, relative: str, what: str) -> Path:
    """The path, with links followed, provided that it stays below `root`."""
    try:
        path = (
            root / relative.lstrip("/") if relative.startswith("/") else base / relative
        ).resolve()
    except (OSError, RuntimeError, ValueError):
        raise PlannerError(f"{what} {relative!r} is not a usable path") from None
    if not path.is_relative_to(root.resolve()):
        raise PlannerError(f"{what} {relative!r} leads outside the repository")
    return path


def manifests(text: str, file: str) -> Iterator[Document]:
    """The objects of a stream, with each `List` unpacked."""
    found = 0
    for document in yaml_reader.documents(text, file):
        value = document.value
        if isinstance(value, dict) and value.keys() & _HELM_CHATTER:
            value = {key: item for key, item in value.items() if key not in _HELM_CHATTER} or []
        if isinstance(value, dict) and "items" in value:
            if isinstance(value["items"], list):
                value = value["items"]
            elif value["items"] is None and not value.keys() & {"spec", "status"}:
                continue
        for item in value if isinstance(value, list) else [value]:
            for key in ("kind", "apiVersion"):
                if not string(item, key):
                    raise PlannerError(
                        f"{document.origin}: not a Kubernetes object: it has no `{key}`"
                    )
            check_count(found := found + 1, file)
            yield document._replace(value=item)


def check_count(objects: int, file: str) -> None:
    if objects > limits.OBJECTS:
        raise LimitError(f"{file}: more than the limit of {limits.OBJECTS:,} objects")


def folder_files(folder: Path, options: Body) -> list[Path]:
    """The files that a directory source reads, in Argo CD's order."""
    include, exclude = (_alternatives(string(options, key)) for key in ("include", "exclude"))
    found = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if options.get("recurse") and name != ".git"]
        for path in (Path(parent, name) for name in names):
            relative = path.relative_to(folder).as_posix()
            wanted = not include or any(fnmatchcase(relative, glob) for glob in include)
            unwanted = any(fnmatchcase(relative, glob) for glob in exclude)
            if (
                path.suffix in (*MANIFEST_SUFFIXES, ".jsonnet")
                and wanted
                and not unwanted
                and path.is_file()
            ):
                found.append(path)
    return sorted(found)


def folder_file(path: Path, name: str) -> list[Document]:
    """A file that does not look like a manifest, such as Helm values, is passed over."""
    text = read_text(path, name)
    found: list[Document] = []
    if SKIP_MARK in text:
        return []
    try:
        for document in manifests(text, name):
            found.append(document)
    except LimitError:
        raise
    except PlannerError:
        if found or all(re.search(f'{key}"?:', text) for key in ("apiVersion", "kind", "metadata")):
            raise
    return [
        d for d in found if not string(d.value, "apiVersion").startswith("kustomize.config.k8s.io/")
    ]


def _alternatives(glob: str) -> list[str]:
    """`{a,b}` spelled out."""
    found: list[str] = []
    queue = [glob.strip()] if glob.strip() else []
    while queue and len(found) + len(queue) < 1000:
        text = queue.pop()
        if braces := re.search(r"\{([^{}]*)\}", text):
            queue += [
                text[: braces.start()] + part + text[braces.end() :]
                for part in braces[1].split(",")
            ]
        else:
            found.append(text)
    return found
