"""The Applications of a repository at one commit, and what could not be made out."""

import posixpath
from dataclasses import dataclass, field
from functools import cached_property

from planner.argocd.application import Application, renders, revision_of
from planner.common.groups import grouped
from planner.common.records import record
from planner.model.arguments import Arguments
from planner.yamlio.fields import Body, string
from planner.yamlio.places import Location


@record
class DiscoveredApplication:
    application: Application
    #: The file that defines it, or what renders it.
    home: str
    in_file: bool
    #: The app of apps that applies it or its ApplicationSet.
    parent: Application | None = None
    #: The folder or the root that its oldest ancestor comes from.
    origin: str = ""
    #: For the template of an ApplicationSet, why it cannot be expanded.
    error: str = ""


@record
class Root:
    """A chart or a kustomization of Applications, which no known Application applies."""

    #: It stands for whoever applies the folder.
    application: Application
    #: What it renders beside Applications.
    other_objects: list[Body]


@dataclass
class Fleet:
    members: list[DiscoveredApplication] = field(default_factory=list)
    #: What could not be read, rendered or expanded, by its home.
    failures: dict[str, str] = field(default_factory=dict)
    #: The templates of the ApplicationSets among those, as they are written.
    unexpanded: list[DiscoveredApplication] = field(default_factory=list)
    #: The ApplicationSets that were expanded.
    sets: list[Body] = field(default_factory=list)
    roots: dict[str, Root] = field(default_factory=dict)
    #: Of the roots in planner.yaml, the folders and values files that do not exist.
    absent_roots: set[str] = field(default_factory=set)
    #: Of the failures, the roots and apps of apps that are known to make Applications.
    lost: dict[str, Application] = field(default_factory=dict)
    #: By name, the file of each Application that a render left just as it is written there.
    files: dict[str, str] = field(default_factory=dict)
    #: What roots and apps of apps render beside Applications, each with its origin.
    rendered_beside: list[tuple[str, Body]] = field(default_factory=list)

    @cached_property
    def has_one_cluster(self) -> bool:
        return len({member.application.cluster for member in self.members}) == 1

    def maker_of(self, member: DiscoveredApplication) -> Application | None:
        """The root or the parent that renders it. None if it is written in a file."""
        if member.in_file:
            return None
        root = self.roots.get(member.home)
        return member.parent or (root.application if root else None)

    def makers_of(self, member: DiscoveredApplication) -> list[Application]:
        """That one, the one that renders that, and so on."""
        if (maker := self.maker_of(member)) is None:
            return []
        parent = self.member_of(maker)
        return [maker, *(self.makers_of(parent) if parent else ())]

    def member_of(self, application: Application) -> DiscoveredApplication | None:
        return next((member for member in self.members if member.application is application), None)

    def file_of(self, member: DiscoveredApplication) -> str | None:
        return member.home if member.in_file else self.files.get(member.application.name)

    def location_of(self, member: DiscoveredApplication) -> Location | None:
        """Of its document, or of that of its nearest maker that is written in a file."""
        makers = filter(None, map(self.member_of, self.makers_of(member)))
        for one in (member, *makers):
            if name := self.file_of(one):
                return Location(name, one.application.document.line if one.in_file else 1)
        return None

    def share_a_cluster(self, one: DiscoveredApplication, other: DiscoveredApplication) -> bool:
        """Two origins that give one name to different Applications are for two Argo CDs.

        Each of those has an `in-cluster` of its own.
        """
        cluster = one.application.cluster
        if cluster != other.application.cluster:
            return False
        if cluster != "in-cluster" or one.origin == other.origin:
            return True
        return self._names.get(one.origin, set()).isdisjoint(self._names.get(other.origin, ()))

    @cached_property
    def known_names(self) -> set[str]:
        """Of its Applications and ApplicationSets."""
        names = {member.application.name for member in self.members}
        names |= {member.application.set_name for member in self.unexpanded}
        return names | {string(body, "metadata", "name") for body in self.sets}

    @cached_property
    def _names(self) -> dict[str, set[str]]:
        origins = grouped(self.members, lambda member: member.origin)
        return {origin: {m.application.name for m in found} for origin, found in origins.items()}


def arguments_for(
    application: Application, source: Body, label: str, base: str | None = None
) -> Arguments:
    """Those with which a command names that source of the Application, at its own revision."""
    own = Arguments.of(app=label, to=revision_of(source) or "HEAD", base=base)
    if sum(map(renders, application.sources)) > 1:
        return own + Arguments.of(chart=string(source, "chart"), path=string(source, "path"))
    return own


def rendered_by(parent: Application) -> str:
    return f"Application {parent.name}"


def origin_of(file: str) -> str:
    return posixpath.dirname(file)
