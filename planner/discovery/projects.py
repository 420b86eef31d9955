"""The AppProjects that a repository defines, in plain files or through a render."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from planner.common.errors import PlannerError
from planner.common.groups import grouped
from planner.discovery.changed import Changed
from planner.discovery.inputs import inputs
from planner.discovery.members import Fleet, origin_of
from planner.discovery.plain_files import maps_in
from planner.discovery.roots import is_test_data
from planner.discovery.scan import scan
from planner.kube import kinds
from planner.load.context import RenderContext
from planner.load.sides import documents_of
from planner.sources.repositories import root_of
from planner.yamlio.fields import Body, string


def is_project(body: Body) -> bool:
    group = string(body, "apiVersion").partition("/")[0]
    return (group, body.get("kind")) == kinds.APP_PROJECT and "spec" in body


def projects_in_checkout(context: RenderContext) -> tuple[Body, ...]:
    """Without looking for Applications, so only those of plain files."""
    assert context.repositories.checkout is not None
    side = replace(context.repositories, side=context.repositories.checkout.work_tree)
    return projects_for("", Fleet(), replace(context, repositories=side))


def projects_for(origin: str, fleet: Fleet, context: RenderContext) -> tuple[Body, ...]:
    """Where several Argo CDs have a project of one name, that of this origin counts.

    If that leaves two that differ, the project is not known.
    """

    def choose() -> Iterator[Body]:
        for namesakes in _by_name(fleet, context).values():
            own = [body for source, body in namesakes if source == origin]
            first, *others = own or [body for _, body in namesakes]
            if all(other["spec"] == first["spec"] for other in others):
                yield first

    key = ("projects", root_of(context.repositories), bool(fleet.members), origin)
    return context.workspace.once(key, lambda: tuple(choose()))


def is_defined(name: str, fleet: Fleet, context: RenderContext) -> bool:
    """Or may be, by a file that was not rendered."""
    signs = scan(context.repositories.own_tree, context.workspace)
    found = [body for text in signs.projects.values() for body in maps_in(text) or [{}]]
    written = {string(body, "metadata", "name") for body in found if not body or is_project(body)}
    is_unknown = signs.has_global_projects or not written.isdisjoint([name, ""])
    return is_unknown or name in _by_name(fleet, context)


def _by_name(fleet: Fleet, context: RenderContext) -> dict[str, list[tuple[str, Body]]]:
    key = ("projects", root_of(context.repositories), bool(fleet.members))
    return context.workspace.once(key, lambda: _find(fleet, context))


def _find(fleet: Fleet, context: RenderContext) -> dict[str, list[tuple[str, Body]]]:
    signs = scan(context.repositories.own_tree, context.workspace)
    if signs.has_global_projects and "globalProjects" not in dict(
        context.environment.argocd_settings
    ):
        return {}  # What they add to a project is not known.
    found = [*fleet.rendered_beside, *_of_files(signs.projects, signs.buildable, fleet, context)]
    projects = (one for one in found if is_project(one[1]))
    return grouped(projects, lambda one: string(one[1], "metadata", "name"))


def _of_files(
    texts: dict[str, str], buildable: list[str], fleet: Fleet, context: RenderContext
) -> Iterator[tuple[str, Body]]:
    """A file counts as it is written only if no Application or kustomization may change it."""
    side, read = context.repositories, set[str]()

    names = frozenset(name for name in texts if not is_test_data(name))
    everything = Changed(names, side)
    for member in fleet.members if names else ():
        with suppress(PlannerError):
            if own := everything.among(inputs(member.application, side)):
                read |= own
                rendered = documents_of(member.application, context)
                yield from ((member.origin, document.value) for document in rendered)
    for root in fleet.roots.values() if names else ():
        with suppress(PlannerError):
            read |= everything.among(inputs(root.application, side))
    for name in sorted(names - read - everything.among(buildable)):
        yield from ((origin_of(name), body) for body in maps_in(texts[name]))
