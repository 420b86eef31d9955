"""An Application that the user names, with where it comes from and how to find it again."""

import os
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from planner.argocd.application import Application, documents_in, is_argo
from planner.common.errors import PlannerError
from planner.discovery.applications import find_fleet
from planner.discovery.inputs import named_inputs, required_values, texts_of
from planner.discovery.members import DiscoveredApplication
from planner.discovery.pull_request.affected import counterpart
from planner.discovery.work_tree import WorkTree
from planner.load.applications import applications
from planner.load.sides import documents_of
from planner.load.target import Named
from planner.sources.repositories import Repositories, root_of
from planner.system import files
from planner.yamlio.edit import identity


def named(member: DiscoveredApplication, tree: WorkTree) -> Named:
    side, made_from, own_values = tree.context.repositories, list[Path](), None
    for maker in tree.fleet.makers_of(member):
        with suppress(PlannerError):
            values = [root_of(side) / name for name in reversed(required_values(maker, side))]
            own_values = own_values or next(iter(values), None)
            made_from += [*values, *texts_of(named_inputs(maker, side), side)]
        if maker.document.place:
            made_from.append(root_of(side) / maker.document.file)
    plain = (path for path in dict.fromkeys(made_from) if path.suffix not in (".tgz", ".lock"))
    at_commit, again = partial(_at_commit, member, tree), partial(_again, member, tree)
    return Named(member.application, member.home, at_commit, again, tuple(plain), own_values)


def file_of(member: DiscoveredApplication, tree: WorkTree) -> str | None:
    """One that has it just as it is, as the user would name that file from here."""
    if (name := tree.fleet.file_of(member)) is None:
        return None
    path, body = root_of(tree.context.repositories) / name, member.application.document.value
    written = (document.value for document in documents_in(files.read_text(path), name))
    is_there = any(one.get("spec") == body.get("spec") for one in written)
    return os.path.relpath(path) if is_there else None


def _at_commit(
    member: DiscoveredApplication, tree: WorkTree, side: Repositories
) -> Application | None:
    found = counterpart(member, find_fleet(replace(tree.context, repositories=side)), tree.fleet)
    return found.application if found else None


def _again(member: DiscoveredApplication, tree: WorkTree, side: Repositories) -> Application | None:
    """Only its makers are rendered."""
    context, was = replace(tree.context, repositories=side), member.application
    if maker := tree.fleet.maker_of(member):
        parent = tree.fleet.member_of(maker)
        maker = _again(parent, tree, side) if parent else maker
        documents = [d for d in documents_of(maker, context) if is_argo(d.value)] if maker else []
    else:
        side.own_tree.take(path := root_of(side) / member.home)
        documents = documents_in(files.read_text(path), member.home)
    own = (d for d in documents if identity(d.value) == identity(was.document.value))
    found = (app for document in own for app in applications(document, side, context.clusters))
    return next((app for app in found if (app.name, app.cluster) == (was.name, was.cluster)), None)
