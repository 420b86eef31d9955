"""The APIs that a chart asks for, and that other Applications install on its cluster."""

import re
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from planner.argocd.application import Application
from planner.common.errors import PlannerError
from planner.common.text import decode
from planner.discovery.dependents import objects_in, outline_of
from planner.discovery.members import DiscoveredApplication, Fleet
from planner.kube import crds, kinds
from planner.load.context import RenderContext
from planner.render import renderers
from planner.render.chart_runs import chart_runs
from planner.render.helm import charts
from planner.render.rendered import Refused, RenderedSource
from planner.render.source import locate_all
from planner.sources.repositories import root_of
from planner.system.workspace import Workspace

_API = re.compile(r"[\"`]((?:[a-z0-9-]+\.)+[a-z0-9-]+/v[0-9]\w*(?:/\w+)?)[\"`]")


def with_installed_apis(
    context: RenderContext, member: DiscoveredApplication, fleet: Fleet
) -> RenderContext:
    """`context` is the member's. Remote charts are searched only if the answer adds an object."""
    with suppress(PlannerError):  # Its plan will have the error.
        if not context.cluster and (asked := _asked(context)):
            others = [
                m.application
                for m in fleet.members
                if m is not member and fleet.share_a_cluster(member, m)
            ]
            found = _installed(
                asked, [app for app in others if _names_a_crd(app, asked, context)], context
            )
            context, rest = replace(context, installed_apis=found), asked - set(found)
            if rest and _shape(replace(context, installed_apis=(*found, *sorted(rest)))) != _shape(
                context
            ):
                remote = [app for app in others if _is_partly_remote(app, context)]
                return replace(context, installed_apis=found + _installed(rest, remote, context))
    return context


def _render(context: RenderContext) -> list[RenderedSource]:
    """Its plan gets the same render again for nothing, if no API is added."""
    assert context.application is not None
    parts, side = [], context.repositories
    for at in locate_all(context.application, side):
        try:
            if renderers.may_vary(at, side):
                parts.append(renderers.render(at, context.destination([at]), side))
        except Refused as refused:
            parts.append(refused.part)
    return parts


def _shape(context: RenderContext) -> list[object]:
    parts = _render(context)
    objects = ((d.value["apiVersion"], d.value["kind"]) for d in renderers.documents(parts))
    return [*objects, *(bool(part.failure) for part in parts)]


def _asked(context: RenderContext) -> set[str]:
    to, workspace = context.destination([]), context.workspace
    found = set[str]()
    for run in chart_runs(_render(context), to, workspace):
        found |= workspace.once(
            ("asked APIs", run.chart), partial(_in_templates, run.chart, workspace)
        )
    return {
        api
        for api in found - set(to.api_versions)
        if api.partition("/")[0] not in kinds.BUILTIN_GROUPS
    }


def _in_templates(chart: Path, workspace: Workspace) -> set[str]:
    paths = (
        path for _, folder in charts.family(chart, workspace) for path in charts.templates(folder)
    )
    texts = (decode(data) for data in map(Path.read_bytes, paths) if b"apabilities" in data)
    lines = (line for text in texts for line in text.splitlines() if "apiversions" in line.lower())
    return {api for line in lines for api in _API.findall(line)}


def _names_a_crd(application: Application, asked: set[str], context: RenderContext) -> bool:
    with suppress(PlannerError):
        text = outline_of(application, context.repositories).text
        return kinds.CRD[1] in text and any(api.partition("/")[0] in text for api in asked)
    return False


def _is_partly_remote(application: Application, context: RenderContext) -> bool:
    with suppress(PlannerError):
        return outline_of(application, context.repositories).is_partial
    return False


def _installed(
    asked: set[str], applications: list[Application], context: RenderContext
) -> tuple[str, ...]:
    plain, found = replace(context, installed_apis=()), set[str]()
    for application in applications:
        key = ("APIs", root_of(context.repositories), application.render_key)
        found |= asked & context.workspace.once(key, partial(_of_crds, application, plain))
        if found == asked:
            break
    return tuple(sorted(found))


def _of_crds(application: Application, context: RenderContext) -> set[str]:
    objects = objects_in(application, context, {})
    return {
        api
        for crd in (objects.of_kind(kinds.CRD) if objects else ())
        for api in crds.api_versions(crd)
    }
