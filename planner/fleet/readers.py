"""Which Applications of the checkout read a file."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path

from planner.argocd.application import Application
from planner.fleet.changed import Changed
from planner.fleet.finding import find_fleet
from planner.fleet.inputs import inputs
from planner.load.context import RenderContext
from planner.sources.repositories import root_of
from planner.sources.source import Tree


class Readers:
    def __init__(self, context: RenderContext) -> None:
        side = context.repositories
        work_tree = Tree(side.checkout.root, editable=True) if side.checkout else None
        self._context = replace(context, repositories=replace(side, side=work_tree))

    @cached_property
    def _applications(self) -> list[Application]:
        fleet = find_fleet(self._context)
        return [member.application for member in (*fleet.members, *fleet.unexpanded)]

    def of(self, file: Path) -> list[Application]:
        side = self._context.repositories
        if not side.checkout or not file.resolve().is_relative_to(root := root_of(side).resolve()):
            return []
        changed = Changed(frozenset([file.resolve().relative_to(root).as_posix()]), side)
        return [app for app in self._applications if any(map(changed.touches, inputs(app, side)))]
