"""Upgrade guides: finding them, checking them, and choosing the facts that apply."""

import re
import shlex
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from planner.common import versions
from planner.common.errors import PlannerError
from planner.common.shipped import SHIPPED
from planner.kube import pods
from planner.kube.inventory import Inventory
from planner.kube.kinds import Kind
from planner.load import settings_file
from planner.model.guide import (
    Component,
    Fact,
    MoveFact,
    RenameFact,
    StepFact,
    StopFact,
    WrittenFact,
)
from planner.render.helm.values import key_path
from planner.system import files
from planner.yamlio import reader
from planner.yamlio.fields import Body, mapping, mappings, string, strings
from planner.yamlio.places import Place

_CHART_LABEL = re.compile(r"(.+?)-(v?[0-9]+\.[0-9]+\.[0-9]+.*)")


def labelled_charts(objects: Inventory) -> dict[Component, str]:
    """Each chart's version, subcharts included, from the labels that Helm's convention gives."""
    labels = (string(r.labels, "helm.sh/chart") or string(r.labels, "chart") for r in objects)
    matches = filter(None, map(_CHART_LABEL.fullmatch, dict.fromkeys(labels)))
    return {Component("charts", match[1]): match[2] for match in matches}


def load(path: Path) -> Body:
    name = files.shown(path)
    text = reader.quote_versions(files.read_text(path), "from", "to", "version")
    guide = reader.single(text, name)
    settings_file.validate(guide, "guide", text, name)
    for index, fact in enumerate(guide["facts"]):
        for key in ("from", "to"):
            if key in fact and versions.parse_range(fact[key]) is None:
                where = Place(name, text).below("facts", index, key).location
                raise PlannerError(f"{where}: {fact[key]!r} is not a version range")
    return mapping(guide)


@cache
def _shipped() -> list[Body]:
    """The project's tests validate these, so a run need not."""
    return [mapping(files.read_yaml(path)) for path in sorted(SHIPPED.glob("*.yaml"))]


def own_guides(places: Iterable[str]) -> list[Body]:
    found: list[Body] = []
    for place in map(Path, places):
        paths = (
            sorted(p for p in place.iterdir() if p.suffix in (".yaml", ".yml"))
            if place.is_dir()
            else [place]
        )
        found += map(load, paths)
    return found


def facts(
    own: list[Body], components: dict[Component, str], objects: Inventory, urls: str, namespace: str
) -> Iterator[Fact]:
    """What holds for these versions. A user's guide replaces a shipped one of the same project."""
    guides = {guide["project"]: guide for guide in (*(_shipped() if components else ()), *own)}
    images = (image.repository for w in objects.workloads for image in pods.images(w).values())
    home = " ".join([urls, *images])
    for guide in guides.values():
        words = strings(guide, "match", "home")
        if words and not any(word in home for word in words):
            continue
        for component, version in components.items():
            if component.name in strings(guide, "match", component.family):
                for fact in mappings(guide, "facts"):
                    if versions.is_within(version, fact["to"]):
                        yield _fact(fact, component, namespace)
                break


def _fact(fact: Body, component: Component, namespace: str) -> Fact:
    common = (" ".join(fact["why"].split()), fact["source"], component, fact.get("from"))
    if stop := fact.get("stop"):
        return StopFact(*common, stop["version"])
    if move := fact.get("move"):
        return MoveFact(*common, key_path(move["old"]), key_path(move["new"]))
    if written := fact.get("written"):
        return WrittenFact(*common, _kind(written), written["name"], tuple(written["pointers"]))
    if step := fact.get("step"):
        commands = (
            c.replace("{namespace}", shlex.quote(namespace)) for c in strings(step, "commands")
        )
        own = (step["when"], step["severity"], step["title"], tuple(commands))
        return StepFact(*common, *own, step.get("one_way", False), fact.get("to") or "*")
    rename = fact["rename"]
    instance = _kind(rename["instance"]) if "instance" in rename else None
    referrers = tuple((one["kind"], one["name"]) for one in mappings(rename, "holders"))
    names = (rename["old"], rename["new"])
    return RenameFact(*common, ("", rename["kind"]), *names, instance, referrers)


def _kind(entry: Body) -> Kind:
    return entry["group"], entry["kind"]
