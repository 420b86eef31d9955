"""planner.yaml: defaults for options, and the findings that a team accepts."""

from dataclasses import dataclass, field
from pathlib import Path

from planner.load import settings_file
from planner.model.findings import Acceptance
from planner.sources import files
from planner.yamlio import reader
from planner.yamlio.fields import Body, mapping, mappings

FILE_NAME = "planner.yaml"


@dataclass(frozen=True)
class Config:
    #: Paths in it are relative to this folder.
    folder: Path = Path()
    #: By long option name; for every run.
    options: Body = field(default_factory=dict)
    #: By long option name; used only when versions are given with no source.
    default: Body = field(default_factory=dict)
    accept: tuple[Acceptance, ...] = ()


def find(start: Path) -> Config:
    for folder in (start, *start.parents):
        if (folder / FILE_NAME).is_file():
            return read(folder / FILE_NAME)
    return Config()


def read(path: Path, name: str = "") -> Config:
    name = name or files.shown(path)
    text = reader.quote_versions(files.read_text(path, name), "kube-version", "argocd-version")
    body = reader.single(text, name)
    body = {key: v for key, v in body.items() if v is not None} if isinstance(body, dict) else body
    settings_file.validate({} if body is None else body, "config", text, name)
    options = {
        k: v for k, v in mapping(body).items() if k not in ("format_version", "default", "accept")
    }
    accept = tuple(Acceptance(**entry) for entry in mappings(body, "accept"))
    return Config(path.parent, options, mapping(body, "default"), accept)
