"""Upgrade guides: finding them, checking them, and choosing the facts that apply."""

import re
import shlex
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from planner.errors import PlannerError
from planner.kube import pods, yaml_reader
from planner.kube.fields import Body, mapping, mappings, string, strings
from planner.kube.inventory import Inventory
from planner.model.guide import Fact, RenameFact, StepFact, StopFact, WrittenFact
from planner.sources import files, settings, versions

_PACKAGE = Path(__file__).parents[1]
#: Inside the package when installed from a wheel, and beside it in a checkout.
SHIPPED = (
    _PACKAGE / "upgrades" if (_PACKAGE / "upgrades").is_dir() else _PACKAGE.parent / "upgrades"
)
_CHART_LABEL = re.compile(r"(.+?)-(v?[0-9]+\.[0-9]+\.[0-9]+.*)")


class Release(NamedTuple):
    #: `charts` or `packages`.
    family: str
    name: str


def labelled_charts(objects: Inventory) -> dict[Release, str]:
    """Each chart's version, subcharts included, from the labels that Helm's convention gives."""
    labels = (string(r.labels, "helm.sh/chart") or string(r.labels, "chart") for r in objects)
    matches = filter(None, map(_CHART_LABEL.fullmatch, dict.fromkeys(labels)))
    return {Release("charts", match[1]): match[2] for match in matches}


def load(path: Path) -> Body:
    name = files.shown(path)
    text = files.quote_versions(files.read_text(path), "from", "to", "version")
    guide = yaml_reader.single(text, name)
    settings.validate(guide, "guide", text, name)
    for index, fact in enumerate(guide["facts"]):
        for key in ("from", "to"):
            if key in fact and versions.parse_range(fact[key]) is None:
                line = settings.line_of(text, ("facts", index, key))
                raise PlannerError(f"{name}:{line}: {fact[key]!r} is not a version range")
    return mapping(guide)


@cache
def _shipped() -> list[Body]:
    """The project's tests validate these, so a run need not."""
    return [mapping(files.read_yaml(path)) for path in sorted(SHIPPED.glob("*.yaml"))]


def own_guides(places: Iterable[Path]) -> list[Body]:
    found: list[Body] = []
    for place in places:
        paths = (
            sorted(p for p in place.iterdir() if p.suffix in (".yaml", ".yml"))
            if place.is_dir()
            else [place]
        )
        found += map(load, paths)
    return found


def facts(
    own: list[Body],
    old: dict[Release, str],
    new: dict[Release, str],
    objects: Inventory,
    urls: str,
    namespace: str,
) -> Iterator[Fact]:
    """A user's guide replaces a shipped one of the same project."""
    guides = {guide["project"]: guide for guide in (*(_shipped() if new else ()), *own)}
    images = (
        string(c, "image") for w in objects.workloads for c in pods.containers(pods.pod_spec(w))
    )
    home = " ".join([urls, *images])
    for guide in guides.values():
        words = strings(guide, "match", "home")
        for release, version in new.items():
            if release.name in strings(guide, "match", release.family) and (
                not words or any(w in home for w in words)
            ):
                applying = (
                    f for f in mappings(guide, "facts") if _applies(f, old.get(release), version)
                )
                yield from (_fact(fact, namespace) for fact in applying)
                break


def _applies(fact: Body, old: str | None, new: str) -> bool:
    def within(version: str, wanted: str) -> bool:
        return versions.satisfies(version, wanted) or versions.satisfies(
            version.partition("-")[0], wanted
        )

    if not within(new, fact["to"]) or ("from" in fact and not (old and within(old, fact["from"]))):
        return False
    return "stop" not in fact or bool(old and versions.between(old, new, [fact["stop"]["version"]]))


def _fact(fact: Body, namespace: str) -> Fact:
    common = (" ".join(fact["why"].split()), fact["source"])
    if stop := fact.get("stop"):
        return StopFact(*common, stop["version"])
    if written := fact.get("written"):
        return WrittenFact(
            *common,
            (written["group"], written["kind"]),
            written["name"],
            tuple(written["pointers"]),
        )
    if step := fact.get("step"):
        commands = (
            c.replace("{namespace}", shlex.quote(namespace)) for c in strings(step, "commands")
        )
        return StepFact(*common, step["when"], step["severity"], step["title"], tuple(commands))
    rename = fact["rename"]
    instance = (
        (rename["instance"]["group"], rename["instance"]["kind"]) if "instance" in rename else None
    )
    holders = tuple((holder["kind"], holder["name"]) for holder in mappings(rename, "holders"))
    return RenameFact(
        *common, ("", rename["kind"]), rename["old"], rename["new"], instance, holders
    )
