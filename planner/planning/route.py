"""An upgrade over several versions: where it must stop, and which version brings each blocker."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial

from planner.diff.renames import renames
from planner.errors import PlannerError
from planner.kube import crds, kinds
from planner.kube.inventory import Inventory
from planner.kube.resource import ResourceId
from planner.model.guide import StopFact
from planner.model.upgrade import Bridge, Upgrade
from planner.planning.gathering import Gathered
from planner.planning.judging import Judged, Key, judge
from planner.planning.subject import Subject
from planner.rules.definitions import stored_versions
from planner.sources import objects, olm, render, versions
from planner.sources.olm import Bundle
from planner.text import code

#: Renders spent on finding which version brings a blocker.
_MOST_RENDERS = 16


@dataclass
class Route:
    """Releases in between are listed and rendered only when a question needs them."""

    gathered: Gathered
    subject: Subject | None = None
    notes: list[str] = field(default_factory=list)
    _parts: dict[str, list[render.Part] | None] = field(default_factory=dict)
    _inventories: dict[str, Inventory] = field(default_factory=dict)

    @cached_property
    def _between(self) -> list[str]:
        old, new, subject = self.gathered.old.label, self.gathered.new.label, self.subject
        if (
            not subject
            or not subject.options.has_versions
            or not old
            or not new
            or not versions.parse(old)
        ):
            return []
        try:
            return versions.between(old, new, subject.releases())
        except PlannerError as error:
            self.notes.append(f"The releases in between were not looked at: {code(error)}")
            return []

    def _rendered(self, version: str) -> list[render.Part] | None:
        if self.subject and version not in self._parts:
            setting = self.gathered.setting
            try:
                located = self.subject.locate(version, old=True)
                to = setting.destination(located)
                self._parts[version] = [
                    render.render(at, to, setting.repositories) for at in located
                ]
            except PlannerError:
                self._parts[version] = None
        return self._parts.get(version)

    def _objects(self, version: str) -> Inventory | None:
        if (parts := self._rendered(version)) is None:
            return None
        if version not in self._inventories:
            documents, gathered = render.documents(parts), self.gathered
            scopes = {**objects.scopes(documents), **gathered.scopes}
            self._inventories[version] = objects.rendered(
                documents, gathered.upgrade.namespace, scopes
            )
        return self._inventories[version]

    def _first(self, holds: Callable[[Inventory], bool], budget: int) -> int | None:
        """The index of the first release in between of which it holds, taking that it then stays
        so.
        """
        unknown = False

        def test(version: str) -> bool:
            nonlocal unknown
            found = (
                self._objects(version)
                if version in self._parts or len(self._parts) < budget
                else None
            )
            unknown = unknown or found is None
            return found is None or holds(found)

        index = bisect_left(self._between, True, key=test)
        return None if unknown else index

    def bridges(self) -> Iterator[Bridge]:
        upgrade = self.gathered.upgrade
        for new in upgrade.desired.of_kind(kinds.CRD):
            old, kept = upgrade.old.get(new.id), crds.versions(new)
            if old is None or new.by_olm or any(version in kept for version in crds.served(old)):
                continue
            stored = set(stored_versions(old, upgrade.live.get(old.id))[0])

            def has_dropped(
                found: Inventory, key: ResourceId = new.id, stored: set[str] = stored
            ) -> bool:
                return key not in found or not stored <= set(crds.served(found[key]))

            if end := self._first(has_dropped, 10 * _MOST_RENDERS):
                release = self._between[end - 1]
                crd = (self._objects(release) or Inventory())[new.id]
                if shared := [version for version in crds.served(crd) if version in kept]:
                    storage = crds.storage_version(crd)
                    version = storage if storage in shared else max(shared, key=crds.maturity)
                    yield Bridge(crd, release, version)

    def origins(self, blockers: list[Judged]) -> dict[Key, str]:
        """The first version, upgrading to which from the old one, has each blocker."""

        @cache
        def found_in(version: Inventory) -> set[Key]:
            step = replace(
                self.gathered.upgrade, new=version, again=None, facts=(), ignored_values=()
            )
            return {j.key for j in judge(step, renames(step)).alarms if j.severity == "blocker"}

        def has(key: Key, version: Inventory) -> bool:
            return key in found_in(version)

        result = {}
        for key in (j.key for j in blockers if j.rule.id not in ("required-stop", "manual-step")):
            if (
                self._between
                and (index := self._first(partial(has, key), _MOST_RENDERS)) is not None
            ):
                result[key] = [*self._between, str(self.gathered.new.label)][index]
        return result

    def bundles(self) -> list[Bundle]:
        """The bundles that OLM installs in turn, following `replaces` back from the new one."""
        old, new = (
            olm.bundle_of(side.documents) for side in (self.gathered.old, self.gathered.new)
        )
        if new is None or old is None or old.name == new.name:
            return [new] if new else []
        chain = [new]
        while not _follows(chain[0], old):
            version = chain[0].replaces.partition(".")[2]
            wanted = [
                name for name in self._between if versions.parse(name) == versions.parse(version)
            ]
            parts = self._rendered(wanted[0]) if wanted else None
            earlier = olm.bundle_of(render.documents(parts)) if parts else None
            if earlier is None or earlier in chain:
                self.notes.append(
                    "The `replaces` chain could not be followed below "
                    f"{code(chain[0].replaces or chain[0].name)}; "
                    "give a folder of all the bundles as `--source`."
                )
                break
            chain.insert(0, earlier)
        return chain


def _follows(bundle: Bundle, old: Bundle) -> bool:
    skipped = bool(bundle.skip_range) and versions.satisfies(old.version, bundle.skip_range)
    return old.name in (bundle.replaces, *bundle.skips) or skipped


def stops(upgrade: Upgrade) -> list[str]:
    named = [fact.version for fact in upgrade.facts if isinstance(fact, StopFact)]
    return versions.ordered({*named, *(bridge.release for bridge in upgrade.bridges)})
