"""Merges the flags with planner.yaml. Nothing below the workflows sees a flag."""

import os
import re
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any, NamedTuple

from planner.argocd.installation import Version
from planner.common.errors import PlannerError
from planner.load import config
from planner.load.config import Config
from planner.load.options import (
    Environment,
    HelmOverrides,
    RepositoryConfig,
    UpgradeRequest,
    kube_version_of,
)
from planner.model.arguments import Arguments
from planner.model.plan import PlanPolicy
from planner.model.review import Shard
from planner.model.verdict import Gate
from planner.sources.git import public
from planner.system import files

#: By the names that `planner.plan` takes.
Flags = Mapping[str, Any]

_PATHS = ("application", "live", "clusters", "values", "guides")
_LISTS = ("values", "set", "guides", "api_versions")
#: In which a printed command has them.
_ORDER = """
    from_ to base source chart path application app clusters release values set live context
    to_again namespace kube_version argocd_version kustomize_build_options api_versions
    always_waves guides no_guides online offline subscription package channel children
    """.split()


class Options(NamedTuple):
    request: UpgradeRequest
    helm: HelmOverrides
    environment: Environment
    repository: RepositoryConfig
    policy: PlanPolicy


class Scope(NamedTuple):
    """Which Applications of a repository a command is for."""

    #: Globs. With none, all of them.
    applications: tuple[str, ...] = ()
    #: Other URLs of the repository.
    urls: tuple[str, ...] = ()
    shard: Shard | None = None

    @property
    def is_whole(self) -> bool:
        return not self.applications and not self.shard


def options_for(flags: Flags, gate: Gate = Gate.PLAN, file: Config | None = None) -> Options:
    """Without a `file`, the planner.yaml of the working directory or above it is read."""
    for flag, name in (("--from", "from_"), ("--to", "to")):
        if flags.get(name) == "":
            raise PlannerError(f"{flag} is empty; give a version or a path")
    if flags.get("context") == "":
        raise PlannerError("--context is empty; give the name of a kubectl context")
    file = file or config.find(Path.cwd())
    merged = {**_merged(flags, file), **vars(file)}
    if [merged.get(name) for name in ("from_", "to", "live", "to_again")].count("-") > 1:
        raise PlannerError("standard input can be read only once")
    if (version := flags.get("kube_version")) is not None:
        merged["kube"] = kube_version_of(version, "--kube-version")
    if flags.get("online") and flags.get("offline"):
        raise PlannerError("give --online or --offline, not both")
    merged["offline"] = flags.get("offline") or os.environ.get("PLANNER_OFFLINE", "0") not in (
        "",
        "0",
    )
    merged["usual_kube_version"] = merged.get("kube_version")
    merged["stated_argocd"] = _argocd_version(merged.get("argocd_version"))
    return Options(
        UpgradeRequest(**_for(UpgradeRequest, merged)),
        HelmOverrides(**_for(HelmOverrides, merged)),
        Environment(**_for(Environment, merged)),
        RepositoryConfig(**_for(RepositoryConfig, merged)),
        PlanPolicy(file.accept, bool(merged.get("always_waves")), gate, file.severity),
    )


def as_arguments(flags: Flags) -> Arguments | None:
    """None where they would show a value, or would need standard input again."""
    if flags.get("set") or "-" in (flags.get("from_"), flags.get("to")):
        return None
    given = Arguments.of(**{name: flags[name] for name in sorted(flags, key=_ORDER.index)})
    return Arguments(tuple((flag, value and public(value)) for flag, value in given.options))


def _merged(flags: Flags, file: Config) -> dict[str, Any]:
    """Flags win over `default`, which wins over the file's top level."""
    asked, merged = UpgradeRequest(**_for(UpgradeRequest, flags)), dict(flags)
    wants_source = asked.has_versions and not (
        asked.source or asked.application or asked.subscription
    )
    if asked.app and "application" not in file.default:
        wants_source = False
    for key, value in {**file.options, **(file.default if wants_source else {})}.items():
        name, items = key.replace("-", "_"), value if isinstance(value, list) else [value]
        if name in _PATHS or (name == "source" and not re.match(r"\w+://|git@", value)):
            items = [files.shown(file.folder / item) for item in items]
        if name == "guides":
            merged[name] = (*items, *flags.get(name, ()))
        elif not flags.get(name):
            merged[name] = tuple(items) if name in _LISTS else items[0]
    return merged


def _for(part: type[Any], given: Flags) -> dict[str, Any]:
    return {
        field.name: given[field.name] for field in fields(part) if given.get(field.name) is not None
    }


def _argocd_version(text: str | None) -> Version | None:
    if text is None:
        return None
    if found := re.fullmatch(r"v?([0-9]{1,3}(?:\.[0-9]{1,3}){1,2})([.+-].*)?", text):
        return tuple(map(int, found[1].split(".")))
    raise PlannerError(f"--argocd-version {text}: expected a version such as 3.5")
