"""Finds the Applications of one side: in files, from ApplicationSets, and from apps of apps."""

import os
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from planner.argocd.application import APPLICATION_SET, Application, documents_in, is_argo
from planner.common.errors import PlannerError
from planner.common.groups import grouped
from planner.discovery import kept_inputs, roots
from planner.discovery.changed import Changed
from planner.discovery.inputs import followed_sources, inputs, is_plain, local_folders, texts_read
from planner.discovery.members import DiscoveredApplication, Fleet, Root, origin_of, rendered_by
from planner.discovery.own_plugins import with_own_plugins
from planner.discovery.plain_parents import with_plain_parents
from planner.discovery.scan import USUAL_HOMES, scan
from planner.load.applications import applications
from planner.load.config import DeclaredRoot
from planner.load.context import RenderContext
from planner.load.sides import documents_of
from planner.render import directory, jsonnet
from planner.render.helm import charts
from planner.sources import chart_archives
from planner.sources.repositories import root_of
from planner.system.workspace import side_by_side
from planner.yamlio.fields import Body, get, mapping, string
from planner.yamlio.reader import Document

_GENERATIONS = 8
_Rendered = list[Document] | PlannerError


def find_fleet(context: RenderContext, known_roots: Collection[str] = ()) -> Fleet:
    """In the side of `context`. `known_roots` made Applications at the base, so are no guesses."""
    fleet = _Finder(context, known_roots).find()
    kept_inputs.keep(context.repositories)
    return fleet


def first_fleet(context: RenderContext) -> tuple[RenderContext, Fleet]:
    """With the context for all later renders, which maps the plugins that this side defines."""
    fleet = find_fleet(context)
    settled = with_own_plugins(context, fleet)
    return settled, fleet if settled is context else find_fleet(settled)


class _Finder:
    def __init__(self, context: RenderContext, known_roots: Collection[str]) -> None:
        self._known_roots = known_roots
        self._context, self._side = context, context.repositories
        self._fleet, self._root = Fleet(), root_of(self._side)
        self._signs = scan(self._side.own_tree, self._side.workspace)
        self._near = Changed(frozenset({*self._signs.mentioning, *self._signs.hinting}), self._side)
        self._mentioning = Changed(frozenset(self._signs.mentioning), self._side)
        #: Those that have not been asked yet whether they have children.
        self._pending: list[DiscoveredApplication] = []
        #: Each rendered Application's parent, by the `id` of the child, which it also keeps alive.
        self._lineage: dict[int, tuple[Application, Application | None]] = {}

    def find(self) -> Fleet:
        for name, text in self._signs.mentioning.items():
            self._read(name, text)
        wanted = self._context.config.roots
        declared = [root for root in wanted if not roots.absent_part(root, self._side)]
        self._fleet.absent_roots = {roots.absent_part(root, self._side) for root in wanted} - {""}
        taken = [roots.as_application(root, self._side) for root in declared]
        for root, rendered in zip(taken, side_by_side(self._rendered, taken), strict=True):
            self._adopt_root(root, rendered)
        for further in roots.further_environments(declared, self._side):
            guess = roots.as_application(further, self._side)
            rendered = self._rendered(guess)
            if isinstance(rendered, PlannerError) or self._is_real(guess, rendered):
                self._adopt_root(guess, rendered)
        self._expand()
        taken += [member.application for member in self._fleet.members]
        unclaimed = roots.unclaimed(self._signs.buildable, taken, self._near, self._side)
        guessed = [
            folder
            for folder in unclaimed
            if not roots.is_test_data(folder)
            and not roots.is_closed_chart(
                roots.as_application(DeclaredRoot(folder), self._side), self._side
            )
        ]
        for folder in guessed:
            self._guess_root(folder)
        self._expand()
        for folder in guessed:
            self._drop_if_claimed(folder)
        self._fleet.members = with_plain_parents(
            self._fleet.members, self._near, self._signs.mentioning, self._side
        )
        self._drop_test_data()
        self._fleet.members = roots.without_bootstraps(self._fleet, self._side)
        return self._fleet

    def _read(self, name: str, text: str) -> None:
        folder, templates, _ = f"/{name}".rpartition("/templates/")
        if templates and chart_archives.is_chart(self._root / folder.lstrip("/")):
            return
        try:
            documents = documents_in(text, name)
        except PlannerError as error:
            if re.search(r"^kind:\s*[\"']?Application", text, re.MULTILINE):
                self._fleet.failures[name] = str(error)
            return
        self._add(documents, name, True, None, origin_of(name))

    def _add(
        self,
        documents: list[Document],
        home: str,
        in_file: bool,
        parent: Application | None,
        origin: str,
        made_from: Callable[[], dict[str, str]] = dict,
    ) -> None:
        for document in documents:
            try:
                made = applications(document, self._side, self._context.clusters)
                _check_names(made)
            except PlannerError as error:
                self._fleet.failures[home] = str(error)
                template = Application(mapping(document.value, "spec", "template"), document)
                self._fleet.unexpanded.append(
                    DiscoveredApplication(template, home, in_file, parent, origin, str(error))
                )
                continue
            if document.value["kind"] == APPLICATION_SET:
                self._fleet.sets.append(document.value)
            # One without a destination is a patch for another.
            whole = [app for app in made if app.name and get(app.body, "spec", "destination")]
            whole = [replace(app, made_from=made_from) for app in whole]
            members = [DiscoveredApplication(app, home, in_file, parent, origin) for app in whole]
            self._lineage |= {id(app): (app, parent) for app in whole}
            self._fleet.members += members
            self._pending += members

    def _ancestors(self, application: Application | None) -> list[Application]:
        """Itself first."""
        if application is None:
            return []
        return [application, *self._ancestors(self._lineage[id(application)][1])]

    def _expand(self) -> None:
        for generation in range(_GENERATIONS + 1):
            fresh, self._pending = self._pending, []
            parents = [member for member in fresh if self._may_be_parent(member)]
            render = self._rendered if generation < _GENERATIONS else _too_deep
            rendered = side_by_side(render, (member.application for member in parents))
            for member, documents in zip(parents, rendered, strict=True):
                if any(member is other for other in self._fleet.members):
                    app = member.application
                    self._adopt(app, documents, rendered_by(app), app, member.origin)

    def _may_be_parent(self, member: DiscoveredApplication) -> bool:
        """It builds a sign of Applications, or has a chart for Argo CD's namespace."""
        app = member.application
        if any(earlier.name == app.name for earlier in self._ancestors(member.parent)):
            return False  # It manages itself, and has been rendered.
        is_at_home = app.namespace in (string(app.body, "metadata", "namespace"), *USUAL_HOMES)
        try:
            is_near = any(map(self._near.touches, inputs(app, self._side)))
            remote = [source for source in app.sources if source.get("chart")]
            if remote and (
                is_at_home or is_near or "repoURL" in repr([s.get("helm") for s in remote])
            ):
                return True
            if not (is_near or is_at_home) or roots.is_closed_chart(app, self._side):
                return False
            folders = local_folders(app, self._side)
            return any(
                (is_near and self._is_built(source, folder))
                or (is_at_home and charts.dependencies(folder))
                for source, folder in folders
            )
        except PlannerError:
            return False

    def _is_built(self, source: Body, folder: Path) -> bool:
        if not is_plain(source, folder, self._side):
            return True
        listed = directory.folder_files(folder, mapping(source, "directory"))
        return any(path.suffix == jsonnet.SUFFIX for path in listed)

    def _rendered(self, parent: Application) -> _Rendered:
        try:
            return documents_of(parent, self._context)
        except PlannerError as error:
            return error

    def _adopt_root(self, root: Application, rendered: _Rendered) -> None:
        label = root.document.file
        self._adopt(root, rendered, label, None, label)
        if isinstance(rendered, list) and any(is_argo(d.value) for d in rendered):
            self._fleet.roots[label] = Root(
                root, [d.value for d in rendered if not is_argo(d.value)]
            )

    def _guess_root(self, folder: str) -> None:
        """It is tried with its defaults, and with the values of each environment."""
        wanted = [DeclaredRoot(folder), *roots.for_each_environment(folder, self._side)]
        guesses = [roots.as_application(root, self._side) for root in wanted]
        default, *environments = tried = list(
            zip(guesses, side_by_side(self._rendered, guesses), strict=True)
        )
        real = [guess for guess in environments if self._is_real(*guess)]
        if self._is_real(*default, beside=[rendered for _, rendered in real]):
            real.insert(0, default)
        if real:  # An environment that does not render may still exist.
            real += (
                guess
                for guess in environments
                if isinstance(guess[1], PlannerError) and guess not in real
            )
        elif self._may_make_some(default[0], folder):
            real = [guess for guess in tried if isinstance(guess[1], PlannerError)][:1]
        for root, rendered in real:
            self._adopt_root(root, rendered)
        repeated = [
            m.application.body
            for m in self._fleet.members
            if m.home != folder and m.home.startswith(f"{folder} ")
        ]
        self._drop(
            [m for m in self._fleet.members if m.home == folder and m.application.body in repeated]
        )

    def _may_make_some(self, root: Application, folder: str) -> bool:
        """For one that does not render: its templates would, or those of a remote chart may."""
        is_mentioned = any(map(self._mentioning.touches, inputs(root, self._side)))
        return is_mentioned or bool(charts.dependencies(self._root / folder))

    def _drop_if_claimed(self, folder: str) -> None:
        """It is no root if an Application that another root makes points at it."""
        fleet = self._fleet

        def is_own(label: str) -> bool:
            return label.partition(" with ")[0] == folder

        others = [m.application for m in fleet.members if not is_own(m.origin)]
        sources = (source for app in others for source in followed_sources(app, self._side))
        if any(os.path.normpath(string(s, "path") or "/") == folder for s in sources):
            self._drop([member for member in fleet.members if is_own(member.origin)])
            fleet.unexpanded = [m for m in fleet.unexpanded if not is_own(m.origin)]
            fleet.rendered_beside = [one for one in fleet.rendered_beside if not is_own(one[0])]
            for table in (fleet.roots, fleet.failures, fleet.lost):
                for label in list(filter(is_own, table)):
                    del table[label]

    def _is_real(
        self, root: Application, rendered: _Rendered, beside: Sequence[object] = ()
    ) -> bool:
        """`beside` real environments, a chart's defaults must make only what can exist."""
        if root.document.file in self._known_roots:
            return True
        made = (
            [] if isinstance(rendered, PlannerError) else [d for d in rendered if is_argo(d.value)]
        )
        possible = (
            one.value["kind"] == APPLICATION_SET
            or roots.can_exist(Application(one.value, one), self._side)
            for one in made
        )
        return bool(made) and (all(possible) if beside else any(possible))

    def _drop_test_data(self) -> None:
        """Files there count only if an Application applies them."""
        fleet = self._fleet
        self._drop(
            [m for m in fleet.members if m.in_file and not m.parent and roots.is_test_data(m.home)]
        )
        fleet.unexpanded = [m for m in fleet.unexpanded if not roots.is_test_data(m.home)]
        for home in [home for home in fleet.failures if home not in fleet.lost]:
            if roots.is_test_data(home):
                del fleet.failures[home]

    def _adopt(
        self,
        source: Application,
        rendered: _Rendered,
        home: str,
        parent: Application | None,
        origin: str,
    ) -> None:
        """What is rendered takes the place of the files that it was made from."""
        fleet = self._fleet
        if isinstance(rendered, PlannerError):
            fleet.failures[home] = f"{source.name}: {rendered}"
            if parent is None or any(map(self._mentioning.touches, inputs(parent, self._side))):
                fleet.lost[home] = source
            return
        fleet.rendered_beside += ((origin, d.value) for d in rendered if not is_argo(d.value))
        if not (documents := [document for document in rendered if is_argo(document.value)]):
            return
        read = set(inputs(source, self._side))
        own = {string(d.value, "metadata", "name"): d.value.get("spec") for d in documents}
        replaced = [
            member
            for member in fleet.members
            if member.in_file
            and member.home in read
            and (member.application is not parent or member.application.name in own)
        ]
        for member in replaced:
            written = member.application.document.value
            if written.get("spec") == own.get(string(written, "metadata", "name")):
                fleet.files[member.application.name] = member.home
        self._drop(replaced, sparing=self._ancestors(parent))
        for member in [m for m in fleet.unexpanded if m.in_file and m.home in read]:
            fleet.unexpanded.remove(member)
            fleet.failures.pop(member.home, None)
        self._add(documents, home, False, parent, origin, partial(texts_read, source, self._side))

    def _drop(
        self, members: list[DiscoveredApplication], sparing: list[Application] | None = None
    ) -> None:
        """With their descendants, but for those of `sparing`."""
        going = {id(member.application) for member in members}
        with_children = going - set(map(id, sparing or ()))

        def stays(member: DiscoveredApplication) -> bool:
            is_orphan = not with_children.isdisjoint(map(id, self._ancestors(member.parent)))
            return id(member.application) not in going and not is_orphan

        if going:
            self._fleet.members = list(filter(stays, self._fleet.members))
            self._pending = list(filter(stays, self._pending))


def _check_names(made: list[Application]) -> None:
    """The controller makes neither of two Applications with one name."""
    for name, alike in grouped(made, lambda application: application.name).items():
        if len(alike) > 1:
            raise PlannerError(
                f"{alike[0].document.origin}: it makes two Applications named {name}"
            )


def _too_deep(_: Application) -> _Rendered:
    return PlannerError(f"it is below more than {_GENERATIONS} apps of apps")
