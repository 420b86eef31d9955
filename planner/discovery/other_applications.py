"""What edits for some Applications would do to all the others of their repository."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from planner.argocd import objects
from planner.argocd.application import Application, is_argo, revision_of
from planner.argocd.comparison import differences, unintended
from planner.argocd.plugins import plugin_for
from planner.argocd.templates import as_glob
from planner.common import progress, versions
from planner.common.errors import PlannerError
from planner.common.groups import grouped
from planner.common.records import record
from planner.discovery.applications import find_fleet
from planner.discovery.changed import Changed, changed_on
from planner.discovery.inputs import as_if_here, inputs, named_inputs, texts_of
from planner.discovery.members import DiscoveredApplication, Fleet
from planner.discovery.names import Names
from planner.kube.inventory import Inventory
from planner.load.context import RenderContext
from planner.load.overlay import Overlay
from planner.render import renderers
from planner.render.source import all_pinnable_charts, locate_all
from planner.sources import git
from planner.sources.repositories import Checkout
from planner.system import files
from planner.system.workspace import side_by_side
from planner.yamlio.fields import string

_IN_EVERY_FOLDER = ("Chart.yaml", "Chart.lock", "values.yaml", *files.KUSTOMIZATIONS)


class Harm(NamedTuple):
    """Another Application would change, or that could not be ruled out."""

    name: str
    #: With what tells it from its namesakes.
    label: str
    #: The edited files that it reads.
    files: frozenset[Path]
    #: Why that is not certain. Empty if it is.
    doubt: str = ""
    #: It changes only once the edit reaches this branch.
    branch: str = ""
    #: It gets another version of a chart, so it needs the edits of the values too.
    is_upgraded: bool = False


@record
class Chosen:
    application: Application
    #: Its file, as the user named it. None if a chart or a kustomization makes it.
    file: Path | None
    #: If it was found by its name.
    home: str = ""


class OtherApplications:
    def __init__(self, checkout: Checkout, context: RenderContext) -> None:
        self._root, self._context = checkout.root, context
        self._now = replace(context.repositories, checkout=checkout)

    @cached_property
    def _before(self) -> RenderContext:
        return self._under(Overlay({}, self._context.workspace))

    def _under(self, overlay: Overlay) -> RenderContext:
        return replace(self._context, repositories=overlay.repositories(self._now))

    @cached_property
    def fleet(self) -> Fleet:
        progress.say("Looking for the other Applications")
        return find_fleet(self._before)

    @cached_property
    def names(self) -> Names:
        return Names(self.fleet, self._context.clusters)

    def harmed_by(self, overlay: Overlay, chosen: list[Chosen]) -> list[Harm]:
        edited = frozenset(path for path in overlay.edits if path.is_relative_to(self._root))
        own_files = edited & {one.file.resolve() for one in chosen if one.file}
        after = self._under(overlay)
        was, now = (
            _by_identity(self.fleet),
            _by_identity(find_fleet(after, self.fleet.roots.keys())),
        )
        own = [member for one in chosen for member in self.members_for(one)]
        # A parent's spec may change, since it hands values down to its child.
        skipped, above = (
            set(map(id, own)),
            {id(m) for one in own for m in self.fleet.makers_of(one)},
        )

        def harm(identity: tuple[object, ...]) -> Harm | None:
            old, new = was.get(identity), now.get(identity)
            member = old or new
            assert member is not None
            found = Harm(member.application.name, self.names.label(member), edited)
            is_same = (
                old
                and new
                and (
                    _spec(old.application) == _spec(new.application) or id(old.application) in above
                )
            )
            if not old or not is_same:
                makers = (
                    self._read_by(maker, edited, by_name=True)
                    for maker in self.fleet.makers_of(member)
                )
                return found._replace(files=frozenset().union(*makers) or own_files or edited)
            found = found._replace(files=edited - own_files)
            return (
                self._compared(found, old.application, after)
                or self._from_elsewhere(found, old.application, after)
                or self._by_plugin(found, old.application)
            )

        others = [key for key in {**was, **now} if id(was.get(key)) not in skipped]
        progress.say("Rendering the other Applications")
        return [
            *filter(None, side_by_side(harm, others)),
            *self._unexpanded(edited - own_files),
            *self._of_lost_parents(edited - own_files),
            *(
                found
                for one in chosen
                if one.file and one.file.resolve() in edited
                for found in self._twins(one.file, one.application.name)
            ),
        ]

    def members_for(self, chosen: Chosen) -> list[DiscoveredApplication]:
        """As it is written, or as the one root or parent that reads its file renders it."""
        app = chosen.application
        if chosen.home or not chosen.file:
            own = (chosen.home, app.name, app.cluster)
            return [
                m
                for m in self.fleet.members
                if (m.home, m.application.name, m.application.cluster) == own
            ]
        real = chosen.file.resolve()
        home = os.path.relpath(real, self._root)
        named = [m for m in self.fleet.members if app.name in m.application.name]
        if written := [m for m in named if m.home == home and m.application.body == app.body]:
            return written
        found = [
            member
            for member in named
            if (maker := self.fleet.maker_of(member)) and self._read_by(maker, frozenset([real]))
        ]
        for key in ("name", "cluster", "namespace") if len(found) > 1 else ():
            found = [m for m in found if getattr(m.application, key) == getattr(app, key)] or found
        return found if len(found) == 1 else []

    def share_a_file(self, own: list[DiscoveredApplication], other: DiscoveredApplication) -> bool:
        def places(member: DiscoveredApplication) -> set[Path]:
            names = {member.home}
            for app in (member.application, *self.fleet.makers_of(member)):
                with suppress(PlannerError):
                    names.update(inputs(app, self._before.repositories))
            return {(self._root / name).resolve() for name in names}

        return any(places(member) & places(other) for member in own)

    def _read_by(
        self, application: Application, edited: frozenset[Path], by_name: bool = False
    ) -> frozenset[Path]:
        """Those that it names. If there are none, those that lie in a chart which it reads."""
        for listed in (named_inputs,) if by_name else (named_inputs, inputs):
            try:
                paths = [as_glob(path) for path in listed(application, self._before.repositories)]
            except PlannerError:
                return frozenset()  # Argo CD cannot render it either.
            if found := frozenset(f for f in edited if any(map(self._changed(f).touches, paths))):
                return found
        return frozenset()

    def _changed(self, file: Path) -> Changed:
        name, side = file.relative_to(self._root).as_posix(), self._before.repositories
        return changed_on(side, frozenset([name]))

    def _compared(self, harm: Harm, application: Application, after: RenderContext) -> Harm | None:
        if not (harm := harm._replace(files=self._read_by(application, harm.files))).files:
            return None
        try:
            old, old_versions = _rendered(application, self._before)
        except PlannerError as error:
            is_named = self._read_by(application, harm.files, by_name=True)
            return harm._replace(doubt=f"it does not render: {error}") if is_named else None
        try:
            new, new_versions = _rendered(application, after)
        except PlannerError:
            return harm
        if old_versions != new_versions:
            return harm._replace(is_upgraded=True)
        if not unintended(old, new, set()):
            return None
        random = differences(old, _rendered(application, self._before, attempt=1)[0])
        return harm if unintended(old, new, random) else None

    def _from_elsewhere(self, harm: Harm, app: Application, after: RenderContext) -> Harm | None:
        """Another branch will get the edit, and another URL may be a mirror of this repository."""
        side = self._before.repositories
        for source in app.sources:
            url, revision = string(source, "repoURL"), revision_of(source)
            is_git = not source.get("chart") and not url.startswith("oci://")
            if not is_git or not _may_be_a_branch(revision) or side.follows_checkout(url, revision):
                continue
            if not side.is_local(url) and source.get("path") in (".", "./"):
                continue  # Every repository has that folder.
            here = as_if_here(app, side, source.__eq__)
            read = self._read_by(here, harm.files) - self._read_by(app, harm.files)
            if found := self._compared(harm._replace(files=read), here, after):
                if side.is_local(url):
                    return found._replace(branch=revision)
                return found._replace(doubt=f"{git.public(url)} may be this repository")
        return None

    def _by_plugin(self, harm: Harm, app: Application) -> Harm | None:
        """What a plugin reads is not known unless it is mapped, but it is told the files' names."""
        mapped = self._before.repositories.argocd.plugins
        settings = [
            s["plugin"] for s in app.sources if s.get("plugin") and not plugin_for(s, mapped)
        ]
        named = _mentioned(harm.files, repr(settings))
        return harm._replace(files=named, doubt="its plugin is not mapped") if named else None

    def _of_lost_parents(self, edited: frozenset[Path]) -> Iterator[Harm]:
        """The children of a parent that does not render may read what its own files mention."""
        side = self._before.repositories
        for home, parent in self.fleet.lost.items():
            texts: dict[Path, str] = {}
            with suppress(PlannerError):
                texts = texts_of(inputs(parent, side), side)
            if named := _mentioned(edited, " ".join(texts.values())):
                doubt = f"it does not render: {self.fleet.failures[home]}"
                yield Harm(parent.name, f"the Applications of {home}", named, doubt)

    def _unexpanded(self, edited: frozenset[Path]) -> Iterator[Harm]:
        for member in self.fleet.unexpanded:
            if read := self._read_by(member.application, edited, by_name=True):
                name, cause = member.application.set_name, self.fleet.failures.get(member.home)
                yield Harm(name, f"ApplicationSet {name}", read, f"it cannot be expanded: {cause}")

    def _twins(self, file: Path, name: str) -> Iterator[Harm]:
        """A link to its file is another home, unless just one parent applies any of them."""
        real = file.resolve()
        homes = {home for home in self._changed(real).names if (self._root / home).is_file()}
        homes.discard(os.path.relpath(file.absolute(), self._root))
        if not homes:
            return
        readers = (m.application for m in self.fleet.members if m.application.name != name)
        if sum(bool(self._read_by(app, frozenset([real]))) for app in readers) != 1:
            yield from (Harm(name, f"{name} ({home})", frozenset([real])) for home in sorted(homes))


def _by_identity(fleet: Fleet) -> dict[tuple[object, ...], DiscoveredApplication]:
    """With the roots. Two parents of one name may each have a child of one name."""
    roots = (
        DiscoveredApplication(root.application, label, False) for label, root in fleet.roots.items()
    )
    alike = grouped(
        (*fleet.members, *roots), lambda m: (m.home, m.application.cluster, m.application.name)
    )
    return {(*key, n): member for key, found in alike.items() for n, member in enumerate(found)}


def _mentioned(edited: frozenset[Path], text: str) -> frozenset[Path]:
    """A file that every chart or kustomization has goes by the name of its folder."""
    names = {f: f.parent.name if f.name in _IN_EVERY_FOLDER else f.name for f in edited}
    return frozenset(
        f for f in edited if re.search(rf"(?<![\w-]){re.escape(names[f])}(?![\w-])", text)
    )


def _may_be_a_branch(revision: str) -> bool:
    return not versions.parse_range(revision or "HEAD") and not re.fullmatch(
        "[0-9a-f]{7,64}", revision
    )


def _spec(application: Application) -> object:
    return application.body.get("spec")


def _rendered(
    application: Application, context: RenderContext, attempt: int = 0
) -> tuple[Inventory, list[object]]:
    """Its objects but for its children, and the versions of the charts that its folders name."""
    context = replace(context, application=application)
    located = locate_all(application, context.repositories)
    to = context.destination(located)
    made = renderers.documents(
        [renderers.render(at, to, context.repositories, attempt) for at in located]
    )
    own = [document for document in made if not is_argo(document.value)]
    charts = (
        chart for at in located if at.tree.trusted for chart in all_pinnable_charts(at).values()
    )
    return objects.rendered(own, context.namespace, objects.scopes(own)), [
        c.get("version") for c in charts
    ]
