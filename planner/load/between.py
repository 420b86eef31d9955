"""The releases between the two of an upgrade. They are listed and rendered only when asked for."""

from bisect import bisect_left
from collections.abc import Callable
from functools import cached_property

from planner.argocd import objects
from planner.common import versions
from planner.common.errors import PlannerError
from planner.common.text import code
from planner.load.releases import objects_of
from planner.load.upgrade import LoadedUpgrade
from planner.model.not_checked import NotChecked, Reason
from planner.model.operators import Bundle
from planner.model.release import Release
from planner.olm.bundles import bundle_of
from planner.render import renderers
from planner.yamlio.reader import Document


class ReleasesBetween:
    def __init__(self, loaded: LoadedUpgrade) -> None:
        self._loaded, self._source = loaded, loaded.target.versioned
        self._documents: dict[str, list[Document] | None] = {}
        self._releases: dict[str, Release] = {}
        self.not_checked: list[NotChecked] = []

    @cached_property
    def versions(self) -> list[str]:
        old, new = self._loaded.upgrade.old.version, self._loaded.upgrade.new.version
        if not self._source or not old or not new or not versions.parse(old):
            return []
        try:
            return versions.between(old, new, self._source.source.versions())
        except PlannerError as error:
            message = f"The releases in between were not looked at: {code(error)}"
            self.not_checked.append(NotChecked(Reason.RELEASES_IN_BETWEEN, message))
            return []

    def release(self, version: str) -> Release | None:
        """None if it cannot be rendered."""
        if version not in self._releases and (documents := self._rendered(version)) is not None:
            new, scopes = (
                self._loaded.upgrade.new,
                objects.scopes(documents) | dict(self._loaded.scopes),
            )
            self._releases[version] = new.at(version, objects_of(documents, new.namespace, scopes))
        return self._releases.get(version)

    def bundle(self, version: str) -> Bundle | None:
        """By any spelling of its version."""
        named = [name for name in self.versions if versions.parse(name) == versions.parse(version)]
        return bundle_of(self._rendered(named[0]) or []) if named else None

    def first(self, holds: Callable[[Release], bool], most_renders: int) -> int | None:
        """The index of the first of which it holds, taking that it then stays so.

        None if a release that would tell cannot be rendered, or only with more renders in all.
        """
        unknown = False

        def test(version: str) -> bool:
            nonlocal unknown
            affordable = version in self._documents or len(self._documents) < most_renders
            found = self.release(version) if affordable else None
            unknown = unknown or found is None
            return found is None or holds(found)

        index = bisect_left(self.versions, True, key=test)
        return None if unknown else index

    def _rendered(self, version: str) -> list[Document] | None:
        if self._source and version not in self._documents:
            context = self._loaded.context
            try:
                sources = self._source.locate(version)
                to = context.destination(sources)
                parts = [renderers.render(at, to, context.repositories) for at in sources]
                self._documents[version] = renderers.documents(parts)
            except PlannerError:
                self._documents[version] = None
        return self._documents.get(version)
