"""Finds the Applications of one side: in files, from ApplicationSets, and from apps of apps."""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from planner.errors import PlannerError
from planner.kube import yaml_reader
from planner.kube.fields import Body, get, string
from planner.kube.yaml_reader import Document
from planner.pr.branch import root_of
from planner.pr.inputs import Changed, inputs
from planner.sources import charts, files, kustomize
from planner.sources.application import Application, documents_in, is_argo
from planner.sources.application_set import applications
from planner.sources.repositories import Repositories
from planner.sources.settings import check_spelling
from planner.sources.workspace import side_by_side

_MENTION = re.compile(r"""kind["']?:\s*["']?Application(Set)?\b""")
_GENERATIONS = 5


@dataclass(frozen=True)
class Member:
    application: Application
    #: The file that defines it, or the Application that renders it.
    home: str
    in_file: bool


@dataclass
class Fleet:
    members: list[Member] = field(default_factory=list)
    #: What could not be read, rendered or expanded, by its home.
    failures: dict[str, str] = field(default_factory=dict)


class Finder:
    def __init__(
        self,
        side: Repositories,
        clusters: list[Body] | None,
        changed: frozenset[str],
        render: Callable[[Application], list[Document]],
    ) -> None:
        self._side, self._clusters, self._changed, self._render = side, clusters, changed, render
        self._fleet, self._root = Fleet(), root_of(side)

    def find(self) -> Fleet:
        mentioning = dict(self._mentioning())
        for name, text in mentioning.items():
            self._read(name, text)
        near = Changed(frozenset(mentioning), self._side)
        fresh, seen = list(self._fleet.members), set()
        for _ in range(_GENERATIONS):
            parents = [
                m
                for m in fresh
                if repr(m.application.body) not in seen and self._may_be_parent(m, near)
            ]
            seen |= {repr(parent.application.body) for parent in parents}
            known = {id(member) for member in self._fleet.members}
            for parent, documents in zip(
                parents, side_by_side(self._children, parents), strict=True
            ):
                self._adopt(parent, documents)
            fresh = [member for member in self._fleet.members if id(member) not in known]
        return self._fleet

    def _mentioning(self) -> Iterator[tuple[str, str]]:
        for parent, _, names in sorted(os.walk(self._root)):
            for name in sorted(n for n in names if n.endswith((*files.MANIFEST_SUFFIXES, ".tpl"))):
                path = Path(parent, name)
                data = path.read_bytes() if not path.is_symlink() else b""
                text = data.decode(yaml_reader.encoding_of(data), "replace").removeprefix("\ufeff")
                if _MENTION.search(text) and "argoproj.io/" in text:
                    yield str(path)[len(str(self._root)) + 1 :], text

    def _read(self, name: str, text: str) -> None:
        folder, templates, _ = f"/{name}".rpartition("/templates/")
        if templates and charts.is_chart(self._root / folder.lstrip("/")):
            return
        try:
            documents = documents_in(text, name)
            for document in documents if name in self._changed else ():
                check_spelling(document, text)
        except PlannerError as error:
            if re.search(r"^kind:\s*[\"']?Application", text, re.MULTILINE):
                self._fleet.failures[name] = str(error)
            return
        self._add(documents, name, in_file=True)

    def _add(self, documents: list[Document], home: str, in_file: bool) -> None:
        for document in documents:
            try:
                made = applications(document, self._side, self._clusters)
            except PlannerError as error:
                self._fleet.failures[home] = str(error)
                continue
            # One without a destination is a patch for another.
            whole = [app for app in made if app.name and get(app.body, "spec", "destination")]
            self._fleet.members += [Member(app, home, in_file) for app in whole]

    def _may_be_parent(self, member: Member, near: Changed) -> bool:
        """It reads a file that mentions an Application, or is a chart for Argo CD's namespace."""
        app = member.application
        if any(source.get("chart") for source in app.sources):
            return app.namespace == (string(app.body, "metadata", "namespace") or "argocd")
        try:
            folders = [
                files.inside(self._root, self._root, string(s, "path"), "the path")
                for s in app.sources
            ]
            built = [
                folder for folder in folders if kustomize.file_in(folder) or charts.is_chart(folder)
            ]
            return bool(built) and any(map(near.touches, inputs(app, self._side)))
        except PlannerError:
            return False

    def _children(self, parent: Member) -> list[Document]:
        try:
            return [d for d in self._render(parent.application) if is_argo(d.value)]
        except PlannerError as error:
            self._fleet.failures[_rendered_by(parent)] = f"{parent.application.name}: {error}"
            return []

    def _adopt(self, parent: Member, documents: list[Document]) -> None:
        """What a parent renders takes the place of the files that it was made from."""
        if not documents:
            return
        read = [path for path in inputs(parent.application, self._side) if path]
        own = {string(document.value, "metadata", "name") for document in documents}
        self._fleet.members = [
            m
            for m in self._fleet.members
            if not (m.in_file and m.home in read) or (m is parent and m.application.name not in own)
        ]
        self._add(documents, _rendered_by(parent), in_file=False)


def _rendered_by(parent: Member) -> str:
    return f"Application {parent.application.name}"
