"""planner.yaml: defaults for options, and the findings that a team accepts."""

import json
import os
from collections.abc import Callable
from dataclasses import field
from pathlib import Path
from typing import NamedTuple

from planner.argocd.plugins import Plugin
from planner.common.errors import PlannerError
from planner.common.records import record
from planner.load import settings_file
from planner.model.findings import Acceptance, Severity
from planner.sources.repositories import Checkout
from planner.system import files
from planner.yamlio import reader
from planner.yamlio.fields import Body, mapping, mappings, string, strings
from planner.yamlio.writer import as_text

FILE_NAME = "planner.yaml"

#: Of the settings, those that no flag has.
PARTS = "roots ignore plugins catalogs generators severity argocd-settings repo-urls".split()
_NOT_OPTIONS = ("format_version", "default", "accept", *PARTS)


class DeclaredRoot(NamedTuple):
    """A chart or a kustomization of Applications. Its paths start at the top of the repository."""

    path: str
    values: tuple[str, ...] = ()
    name: str = ""
    namespace: str = "argocd"


@record
class Config:
    #: Paths in it are relative to this folder.
    folder: Path = Path()
    #: By long option name; for every run.
    options: Body = field(default_factory=dict)
    #: By long option name; used only when versions are given with no source.
    default: Body = field(default_factory=dict)
    accept: tuple[Acceptance, ...] = ()
    roots: tuple[DeclaredRoot, ...] = ()
    #: Globs, from the top of the repository.
    ignore: tuple[str, ...] = ()
    plugins: tuple[Plugin, ...] = ()
    #: The name of a CatalogSource, and its path from the top of the repository.
    catalogs: tuple[tuple[str, str], ...] = ()
    #: The name of an ApplicationSet, and as JSON the rows that stand in for its generator.
    generators: tuple[tuple[str, str], ...] = ()
    severity: tuple[tuple[str, Severity], ...] = ()
    #: Keys of `argocd-cm` and `argocd-cmd-params-cm`.
    argocd_settings: tuple[tuple[str, str], ...] = ()
    repo_urls: tuple[str, ...] = ()


def nearest(start: Path) -> Path | None:
    return next(filter(Path.is_file, (at / FILE_NAME for at in (start, *start.parents))), None)


def find(start: Path) -> Config:
    if (path := nearest(start)) is None:
        return Config()
    checkout = Checkout.around(path.parent)
    return read(path, checkout.root if checkout else path.parent.resolve())


def read(path: Path, top: Path, name: str = "") -> Config:
    """`top` is the root of its repository."""
    name = name or files.shown(path)
    text = reader.quote_versions(files.read_text(path, name), "kube-version", "argocd-version")
    body = reader.single(text, name)
    body = {key: v for key, v in body.items() if v is not None} if isinstance(body, dict) else body
    settings_file.validate({} if body is None else body, "config", text, name)
    options = {key: value for key, value in mapping(body).items() if key not in _NOT_OPTIONS}
    accept = tuple(Acceptance(**entry) for entry in mappings(body, "accept"))

    def placed(written: str) -> str:
        if written.startswith(("ApplicationSet/", "Application ")):
            return written
        found = os.path.relpath(path.parent.resolve() / written.lstrip("/"), top)
        if found.partition("/")[0] == "..":
            raise PlannerError(f"{name}: {written!r} leads outside the repository")
        return found

    generators = mapping(body, "generators").items()
    return Config(
        path.parent,
        options,
        mapping(body, "default"),
        accept,
        tuple(_root(entry, placed) for entry in mappings(body, "roots")),
        tuple(map(placed, strings(body, "ignore"))),
        tuple(_plugin(key, entry, placed) for key, entry in mapping(body, "plugins").items()),
        tuple((key, placed(entry)) for key, entry in mapping(body, "catalogs").items()),
        tuple((key.partition("/")[2], json.dumps(rows)) for key, rows in generators),
        tuple(mapping(body, "severity").items()),
        tuple((key, as_text(value)) for key, value in mapping(body, "argocd-settings").items()),
        tuple(strings(body, "repo-urls")),
    )


def _root(entry: Body, placed: Callable[[str], str]) -> DeclaredRoot:
    values = tuple(map(placed, strings(entry, "values")))
    return DeclaredRoot(**{**entry, "path": placed(entry["path"]), "values": values})


def _plugin(name: str, entry: Body, placed: Callable[[str], str]) -> Plugin:
    command = strings(entry, "command")
    if command and "/" in command[0] and not command[0].startswith("/"):
        command = [f"./{placed(command[0])}", *command[1:]]
    return Plugin(
        name,
        string(entry, "renderer"),
        json.dumps(mapping(entry, "options")),
        string(entry, "build-options"),
        tuple(command),
        tuple(map(placed, strings(entry, "reads"))),
        tuple(strings(entry, "env")),
    )
