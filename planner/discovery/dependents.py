"""Renders the other Applications that could rely on what an upgrade takes away."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from planner.analysis.diff.removals import (
    is_often_shared,
    narrowed_crds,
    removed_keys,
    removed_labels,
    removed_objects,
    removed_ports,
)
from planner.analysis.policy_checks import fresh_policies
from planner.analysis.states import States
from planner.argocd import objects
from planner.argocd.application import Application, renders
from planner.argocd.objects import Scopes
from planner.common.errors import PlannerError
from planner.discovery.inputs import inputs, is_plain, local_folders, texts_of
from planner.discovery.members import DiscoveredApplication, Fleet
from planner.kube import crds, kinds
from planner.kube.inventory import Inventory
from planner.load.context import RenderContext
from planner.load.releases import objects_of
from planner.load.sides import documents_of
from planner.load.upgrade import LoadedUpgrade
from planner.model.release import OtherApplications
from planner.render.kustomize import kustomization
from planner.sources.repositories import Repositories, root_of
from planner.system.workspace import side_by_side

#: In a file, each means that some of what is rendered comes from elsewhere.
_FROM_ELSEWHERE = ("dependencies:", "helmCharts:")


class _Concern(NamedTuple):
    #: What a manifest must say to rely on it: a kind, or a name.
    word: str
    #: Empty if any namespace can rely on it.
    namespace: str
    #: If there are any, only files that have all of these too can rely on it.
    also: tuple[str, ...] = ()


class Outline(NamedTuple):
    """What is known of an Application without a render."""

    namespace: str
    text: str
    lower: str
    #: It has a chart, a base or a source that is not in `text`.
    is_partial: bool
    #: Its names are written out, not put together by a template or a prefix.
    is_literal: bool


def with_dependents(
    loaded: LoadedUpgrade,
    member: DiscoveredApplication,
    fleet: Fleet,
    context: RenderContext,
    is_whole: bool,
) -> LoadedUpgrade:
    """`fleet` and `context` are of the side after the merge. `is_whole` if no set is missing."""
    upgrade, side = loaded.upgrade, context.repositories
    if not (concerns := list(dict.fromkeys(_concerns(States(upgrade))))):
        return loaded
    near = side.workspace.once(
        ("outlines", root_of(side), member.application.cluster, member.origin),
        partial(_outlines, member, fleet, side),
    )
    others = [pair for pair in near if pair[0].name != member.application.name]
    chosen = [app for app, outline in others if not outline or _may_rely(concerns, outline)]
    rendered = side_by_side(partial(objects_in, context=context, scopes=loaded.scopes), chosen)
    both = list(zip(chosen, rendered, strict=True))
    rest = OtherApplications(
        {app.name: found for app, found in both if found is not None},
        tuple(app.name for app, found in both if found is None),
        len(others),
        is_whole,
    )
    filters = [
        policy
        for own in rest.rendered.values()
        for policy in own.of_kind(kinds.NETWORK_POLICY)
        if policy.id not in upgrade.old.objects and policy.id not in upgrade.new.objects
    ]
    live = Inventory([*filters, *upgrade.cluster.live]) if filters else upgrade.cluster.live
    cluster = replace(upgrade.cluster, rest=rest, live=live)
    return replace(loaded, upgrade=replace(upgrade, cluster=cluster))


def _concerns(states: States) -> Iterator[_Concern]:
    yield from (_Concern(crds.defined_kind(n.old.body)[1], "") for n in narrowed_crds(states))
    dropped = (states.old[key] for key in states.removed if key.type == kinds.CRD)
    yield from (_Concern(crds.defined_kind(crd.body)[1], "") for crd in dropped)
    if fresh_policies(states):
        yield _Concern("", "")
    for key in (*removed_objects(states), *removed_keys(states), *removed_ports(states)):
        is_unnamed = is_often_shared(key) or key.type == kinds.NAMESPACE
        home = key.name if key.type == kinds.NAMESPACE else key.namespace
        yield _Concern(key.name, home, () if is_unnamed else (key.name,))
    for key, label, value in removed_labels(states):
        yield _Concern(value, key.namespace, (label.lower(), "selector"))
    if "FailOnSharedResource=true" in states.policy.options:
        fresh = (r.id for r in states.desired if r.id not in states.old)
        yield from (_Concern(key.name, key.namespace) for key in fresh)


def objects_in(
    application: Application, context: RenderContext, scopes: Scopes
) -> Inventory | None:
    """None if it cannot be rendered."""
    try:
        documents = documents_of(application, context)
        known = {**objects.scopes(documents), **scopes}
        return objects_of(documents, application.namespace or "default", known)
    except PlannerError:
        return None


def mentions(application: Application, side: Repositories, *words: str) -> bool:
    """Whether its own files in the repository have one of the words."""
    text = outline_of(application, side).text
    return any(word in text for word in words)


def _outlines(
    member: DiscoveredApplication, fleet: Fleet, side: Repositories
) -> list[tuple[Application, Outline | None]]:
    """Of the Applications on its cluster. None for one whose files cannot be read."""
    near = [other.application for other in fleet.members if fleet.share_a_cluster(member, other)]
    paths, found = list[str](), dict[int, Outline]()
    for application in near:
        with suppress(PlannerError):
            paths += inputs(application, side)
    side.own_tree.take(*(root_of(side) / path for path in paths))
    for number, application in enumerate(near):
        with suppress(PlannerError):
            found[number] = outline_of(application, side)
    return [(application, found.get(number)) for number, application in enumerate(near)]


def _may_rely(concerns: list[_Concern], outline: Outline) -> bool:
    text, lower, home = outline.text, outline.lower, outline.namespace

    def may_rely(concern: _Concern) -> bool:
        is_there = concern.namespace == home != ""
        if concern.also:
            is_near = is_there or concern.namespace in text or "namespaceselector" in lower
            return is_near and concern.word in text and all(w in lower for w in concern.also)
        return (
            concern.word in text
            or (not concern.namespace and outline.is_partial)
            or (is_there and (not outline.is_literal or concern.word == concern.namespace))
        )

    return any(map(may_rely, concerns))


def outline_of(application: Application, side: Repositories) -> Outline:
    key = ("outline", root_of(side), application.name, repr(application.body))
    return side.workspace.once(key, lambda: _outline(application, side))


def _outline(application: Application, side: Repositories) -> Outline:
    folders = local_folders(application, side)
    texts = texts_of(inputs(application, side), side)
    is_partial = (
        len(folders) < sum(map(renders, application.sources))
        or any(source.get("plugin") is not None for source, _ in folders)
        or any(path.suffix == ".tgz" for path in texts)
        or any(sign in text for text in texts.values() for sign in _FROM_ELSEWHERE)
        or any(
            "://" in text or "?ref=" in text
            for p, text in texts.items()
            if p.name in kustomization.FILE_NAMES
        )
    )
    is_literal = not is_partial and all(
        is_plain(source, folder, side) for source, folder in folders
    )
    text = "\n".join([repr(application.sources), *texts.values()])
    return Outline(application.namespace, text, text.lower(), is_partial, is_literal)
