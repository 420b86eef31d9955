"""Matches the two sides' Applications, and keeps those that the branch affects."""

from collections.abc import Callable, Hashable
from typing import NamedTuple

from planner.errors import PlannerError
from planner.grouping import grouped
from planner.kube.fields import get, string
from planner.pr.branch import Branch
from planner.pr.fleet import Fleet, Member
from planner.pr.inputs import Changed, inputs


class Pair(NamedTuple):
    #: None for an Application that is added.
    old: Member | None
    #: None for one that is removed.
    new: Member | None

    @property
    def member(self) -> Member:
        found = self.new or self.old
        assert found is not None
        return found


def _place(member: Member) -> Hashable:
    """The same chart or folder in the same namespace is the same thing under another name."""
    app = member.application
    sources = [(string(s, "chart"), string(s, "path"), string(s, "repoURL")) for s in app.sources]
    return app.cluster, app.namespace, tuple(sources)


_MATCHES: tuple[Callable[[Member], Hashable], ...] = (
    lambda member: (member.home, member.application.name, member.application.cluster),
    lambda member: (member.application.name, member.application.cluster),
    _place,
)


def affected(base: Fleet, head: Fleet, branch: Branch) -> list[Pair]:
    """What fails to be read on one side is neither added nor removed."""
    old, new, pairs = base.members, head.members, list[Pair]()
    for key in _MATCHES:
        before, after = grouped(old, key), grouped(new, key)
        found = [
            Pair(*two)
            for k in before.keys() & after.keys()
            for two in zip(before[k], after[k], strict=False)
        ]
        taken = {id(member) for pair in found for member in pair}
        old, new = ([m for m in side if id(m) not in taken] for side in (old, new))
        pairs += found
    changed = Changed(branch.changed, branch.head)
    pairs = [pair for pair in pairs if _differs(pair, changed, branch)]
    pairs += [Pair(member, None) for member in old if member.home not in head.failures]
    pairs += [Pair(None, member) for member in new]
    return sorted(pairs, key=lambda pair: (pair.member.application.name, pair.member.home))


def _differs(pair: Pair, changed: Changed, branch: Branch) -> bool:
    was, now = (member.application for member in pair if member)
    fields = (
        ("spec",),
        ("metadata", "name"),
        ("metadata", "annotations", "argocd.argoproj.io/compare-options"),
    )
    if any(get(was.body, *at) != get(now.body, *at) for at in fields):
        return True
    try:
        return any(map(changed.touches, inputs(now, branch.head)))
    except PlannerError:
        # Rendering will name the fault, unless it was there before and its folder is untouched.
        try:
            inputs(was, branch.base)
        except PlannerError:
            return any(
                changed.touches(string(s, "path").strip("/")) for s in now.sources if s.get("path")
            )
        return True
