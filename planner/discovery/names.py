"""Applications by name: `NAME`, or `NAME@CLUSTER` where several have one name."""

import re
from collections.abc import Callable, Iterable, Sequence
from difflib import get_close_matches

from planner.common import globs
from planner.common.errors import PlannerError
from planner.common.groups import grouped
from planner.common.text import listing, shorten
from planner.discovery.members import DiscoveredApplication, Fleet
from planner.yamlio.fields import Body

_NOT_OF_THE_NAME = re.compile(r"^values[-._]|([-._]values)?\.(ya?ml|json)$")


class Names:
    def __init__(self, fleet: Fleet, clusters: list[Body] | None) -> None:
        self._members, self._failures = fleet.members, fleet.failures
        self._servers = {cluster["server"]: str(cluster["name"]) for cluster in clusters or ()}
        self._environments: dict[int, str] = {}
        for alike in grouped(fleet.members, lambda member: member.application.name).values():
            if len(alike) > 1:
                self._environments.update(zip(map(id, alike), self._apart(alike), strict=True))

    def environment(self, member: DiscoveredApplication) -> str:
        """Empty unless it has a namesake."""
        return self._environments.get(id(member), "")

    def label(self, member: DiscoveredApplication) -> str:
        return "@".join(filter(None, [member.application.name, self.environment(member)]))

    def matches(self, member: DiscoveredApplication, patterns: Iterable[str]) -> bool:
        """After the `@` may also stand its cluster, or a word of the place that it comes from."""
        name, places = member.application.name, self._places(member)
        return any(
            globs.matches(name, wanted) and (not at or any(globs.matches(p, place) for p in places))
            for wanted, at, place in (pattern.partition("@") for pattern in patterns)
        )

    def find(self, written: str) -> DiscoveredApplication:
        found = [member for member in self._members if self.label(member) == written]
        found = found or [member for member in self._members if self.matches(member, [written])]
        if len(found) > 1:
            raise PlannerError(
                f"--app {written}: choose one of {listing(sorted(map(self.label, found)), 30)}"
            )
        if not found:
            raise self.no_such(written)
        return found[0]

    def require(self, patterns: Sequence[str], *others: "Names") -> None:
        for pattern in patterns:
            sides = (self, *others)
            if not any(own.matches(member, [pattern]) for own in sides for member in own._members):
                raise self.no_such(pattern)

    def no_such(self, written: str) -> PlannerError:
        name = written.partition("@")[0]
        names = sorted({member.application.name for member in self._members})
        nearest = get_close_matches(name, names, 3)
        if name in names:
            nearest = sorted(self.label(m) for m in self._members if m.application.name == name)
        hint = f"Nearest: {listing(nearest, 30)}" if nearest else "`planner check` lists them"
        if self._failures and name not in names:
            home, cause = next(iter(self._failures.items()))
            hint += f". It may come from {home}, which cannot be read: {shorten(cause, 300)}"
        return PlannerError(f"--app {written}: this repository has no such Application. {hint}")

    def cluster(self, member: DiscoveredApplication) -> str:
        cluster = member.application.cluster
        return self._servers.get(cluster) or re.sub(r"^\w+://|(:443)?/?$", "", cluster)

    def _places(self, member: DiscoveredApplication) -> list[str]:
        own = [self.environment(member), self.cluster(member), member.application.cluster]
        return [*own, *_words(member.origin)]

    def _apart(self, alike: list[DiscoveredApplication]) -> list[str]:
        """By the first of these that tells them all apart."""
        ways: list[Callable[[DiscoveredApplication], list[str]]] = [
            lambda member: [self.cluster(member)],
            lambda member: _words(member.origin),
            lambda member: [*_words(member.origin), self.cluster(member)],
            lambda member: [*_words(member.origin), *_words(member.home), self.cluster(member)],
        ]
        for way in ways:
            words = [list(dict.fromkeys(way(member))) for member in alike]
            common = set(words[0]).intersection(*words)
            found = ["-".join(w for w in own if w not in common) or "default" for own in words]
            if len(set(found)) == len(found):
                return found
        return [f"{name}-{number}" for number, name in enumerate(found, 1)]


def _words(place: str) -> list[str]:
    """Of a folder, a file, or a root with its values."""
    parts = (
        _NOT_OF_THE_NAME.sub("", part) for part in re.split(r"/|, | with |^Application ", place)
    )
    return [re.sub(r"[^\w.-]", "-", part) for part in parts if part]
