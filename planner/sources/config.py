"""planner.yaml: defaults for options, and the findings that a team accepts."""

from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from planner.kube import yaml_reader
from planner.kube.fields import Body, mapping, mappings
from planner.sources import files, settings

FILE_NAME = "planner.yaml"


class Acceptance(NamedTuple):
    rule: str
    #: An id, in which `*` stands for any text.
    resource: str
    reason: str

    def covers(self, rule: str, resource: str) -> bool:
        return rule == self.rule and fnmatchcase(resource, self.resource)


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
    text = files.quote_versions(files.read_text(path, name), "kube-version", "argocd-version")
    body = yaml_reader.single(text, name)
    body = {key: v for key, v in body.items() if v is not None} if isinstance(body, dict) else body
    settings.validate({} if body is None else body, "config", text, name)
    options = {
        k: v for k, v in mapping(body).items() if k not in ("format_version", "default", "accept")
    }
    accept = tuple(Acceptance(**entry) for entry in mappings(body, "accept"))
    return Config(path.parent, options, mapping(body, "default"), accept)
