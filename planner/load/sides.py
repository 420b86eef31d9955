"""Renders the sides of an upgrade, all at once."""

from dataclasses import replace
from functools import partial
from operator import call
from typing import NamedTuple

from planner.argocd.application import Application
from planner.load.context import RenderContext
from planner.load.target import Side
from planner.render import renderers
from planner.render.rendered import Refused, RenderedSource
from planner.render.source import ResolvedSource, locate_all
from planner.system.workspace import side_by_side
from planner.yamlio.reader import Document


class Renders(NamedTuple):
    old: list[RenderedSource]
    new: list[RenderedSource]
    #: The new side once more. None if nothing in it can vary.
    again: list[RenderedSource] | None
    #: The new side does not render at all, and has the old side's documents instead.
    is_unknown: bool = False


def render_sides(old: Side, new: Side, twice: bool) -> Renders:
    """If the old side renders, a chart that refuses the new side's values is no error yet."""
    naming = new.sources or old.sources

    def rendered(
        at: ResolvedSource, context: RenderContext, attempt: int, is_new: bool
    ) -> RenderedSource:
        try:
            return renderers.render(at, context.destination(naming), context.repositories, attempt)
        except Refused as refused:
            if not is_new or not old.sources:
                raise
            return refused.part

    def of_old(at: ResolvedSource) -> list[RenderedSource]:
        return [rendered(at, old.context, 0, False)]

    def of_new(at: ResolvedSource) -> list[RenderedSource]:
        first = rendered(at, new.context, 0, True)
        if twice and renderers.may_vary(at, new.context.repositories):
            return [first, first if first.failure else rendered(at, new.context, 1, True)]
        return [first]

    jobs = [partial(of_old, at) for at in old.sources]
    jobs += [partial(of_new, at) for at in new.sources]
    plain = all(at.path.is_file() for at in (*old.sources, *new.sources))
    done = list(map(call, jobs)) if plain else side_by_side(call, jobs)
    of_old_side, of_new_side = done[: len(old.sources)], done[len(old.sources) :]
    is_repeated = any(len(attempts) > 1 for attempts in of_new_side)
    again = [attempts[-1] for attempts in of_new_side] if is_repeated else None
    return Renders(_first_attempts(old, of_old_side), _first_attempts(new, of_new_side), again)


def _first_attempts(side: Side, attempts: list[list[RenderedSource]]) -> list[RenderedSource]:
    if side.stream is not None:
        return [renderers.from_stream(side.stream)]
    return [parts[0] for parts in attempts]


def render_again(old: Side, new: Side, parts: list[RenderedSource]) -> list[RenderedSource] | None:
    """The old side once more. None if nothing in it can vary."""
    may_vary = partial(renderers.may_vary, repositories=old.context.repositories)
    if old.stream is not None or not any(map(may_vary, old.sources)):
        return None
    to = old.context.destination(new.sources or old.sources)
    return [
        renderers.render(at, to, old.context.repositories, 1) if may_vary(at) else part
        for at, part in zip(old.sources, parts, strict=True)
    ]


def documents_of(application: Application, context: RenderContext) -> list[Document]:
    """What an Application renders, in the repositories of `context`."""
    own = replace(context, application=application)
    side = Side(own, None, locate_all(application, context.repositories))
    return renderers.documents(render_sides(Side(own, None, []), side, twice=False).new)


def in_order(parts: list[RenderedSource], application: Application | None) -> list[Document]:
    """In the Application's order of sources, since the later of two copies wins."""
    keys = ("repoURL", "chart", "path")
    listed = [[s.get(key) for key in keys] for s in application.sources] if application else []

    def place(part: RenderedSource) -> int:
        own = [part.located.source.get(key) for key in keys] if part.located else []
        return listed.index(own) if own in listed else 0

    return renderers.documents(sorted(parts, key=place))
