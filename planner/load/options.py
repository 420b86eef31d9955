"""What the user asks for: the options of `plan`, completed from planner.yaml."""

import re
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from planner.argocd.installation import DEFAULT_VERSION, Version
from planner.argocd.plugins import Plugin
from planner.common.errors import PlannerError
from planner.load.config import Config, DeclaredRoot
from planner.model.findings import Acceptance
from planner.sources.git import public
from planner.system import files

LATEST = "latest"
_PATHS = ("application", "live", "clusters", "values", "guides")
_LISTS = ("values", "set", "guides", "api_versions")
_ONLY_IN_FILE = ("accept", "roots", "ignore", "plugins", "catalogs")


def kube_minor_of(version: str, what: str) -> int:
    if found := re.fullmatch(r"v?1\.([0-9]{1,3})([.+-].*)?", version):
        return int(found[1])
    raise PlannerError(f"{what} {version}: expected a version such as 1.34")


@dataclass(frozen=True)
class Options:
    """Each field is the long option of the same name, or that part of planner.yaml."""

    to: str = ""
    from_: str | None = None
    base: str | None = None
    source: str | None = None
    chart: str | None = None
    path: str | None = None
    application: str | None = None
    app: str | None = None
    clusters: str | None = None
    release: str | None = None
    values: tuple[str, ...] = ()
    set: tuple[str, ...] = ()
    live: str | None = None
    context: str | None = None
    to_again: str | None = None
    namespace: str | None = None
    kube_version: str | None = None
    argocd_version: str | None = None
    kustomize_build_options: str | None = None
    api_versions: tuple[str, ...] = ()
    always_waves: bool = False
    guides: tuple[str, ...] = ()
    no_guides: bool = False
    subscription: str | None = None
    package: str | None = None
    channel: str | None = None
    children: bool = False
    accept: tuple[Acceptance, ...] = ()
    roots: tuple[DeclaredRoot, ...] = ()
    ignore: tuple[str, ...] = ()
    plugins: tuple[Plugin, ...] = ()
    catalogs: tuple[tuple[str, str], ...] = ()

    @property
    def kube_minor(self) -> int | None:
        given = self.kube_version
        return None if given is None else kube_minor_of(given, "--kube-version")

    @property
    def argocd(self) -> Version:
        if self.argocd_version is None:
            return DEFAULT_VERSION
        numbers = r"v?([0-9]{1,3}(?:\.[0-9]{1,3}){1,2})([.+-].*)?"
        if found := re.fullmatch(numbers, self.argocd_version):
            return tuple(map(int, found[1].split(".")))
        raise PlannerError(
            f"--argocd-version {self.argocd_version}: expected a version such as 3.5"
        )

    def is_path(self, side: str) -> bool:
        """Whether A or B is a path or URL, and not a version of the source."""
        if side == "-" or side.startswith(("http://", "https://", "./", "../", "/")):
            return True
        if self.source and "/" not in side and not side.endswith(files.MANIFEST_SUFFIXES):
            return False
        return side.endswith((*files.MANIFEST_SUFFIXES, ".gz", ".tgz", "/")) or Path(side).exists()

    @property
    def has_versions(self) -> bool:
        return any(side and not self.is_path(side) for side in (self.from_, self.to))

    def completed(self, config: Config) -> "Options":
        """Flags win over `default`, which wins over the file's top level."""
        wants_source = self.has_versions and not (
            self.source or self.application or self.subscription
        )
        given: dict[str, Any] = {}
        for key, value in {**config.options, **(config.default if wants_source else {})}.items():
            name = key.replace("-", "_")
            items = value if isinstance(value, list) else [value]
            if name in _PATHS or (name == "source" and not re.match(r"\w+://|git@", value)):
                items = [files.shown(config.folder / item) for item in items]
            if name == "guides":
                given[name] = (*items, *self.guides)
            elif not getattr(self, name):
                given[name] = tuple(items) if name in _LISTS else items[0]
        return replace(self, **given, **{name: getattr(config, name) for name in _ONLY_IN_FILE})

    def as_arguments(self) -> tuple[str, ...] | None:
        """None where they would show a value, or would need standard input again."""
        if self.set or "-" in (self.from_, self.to):
            return None
        words: list[str] = []
        for option in sorted(fields(self), key=lambda option: option.name != "from_"):
            flag, value = (
                "--" + option.name.rstrip("_").replace("_", "-"),
                getattr(self, option.name),
            )
            if value is True:
                words.append(flag)
            elif value and option.name not in _ONLY_IN_FILE:
                for item in value if isinstance(value, tuple) else [value]:
                    words += [flag, public(item)]
        return tuple(words)
