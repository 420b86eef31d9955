"""Matches the two sides' Applications, and keeps those that the branch affects."""

from collections.abc import Callable, Hashable, Iterator
from typing import NamedTuple

from planner.argocd.application import Application
from planner.argocd.application_keys import check_keys, mistakes
from planner.argocd.installation import DEFAULT_VERSION
from planner.argocd.policy import policy_of
from planner.common.errors import PlannerError
from planner.common.groups import grouped
from planner.common.text import code
from planner.discovery.changed import Changed, changed_on
from planner.discovery.inputs import inputs, named_inputs, texts_of
from planner.discovery.members import DiscoveredApplication, Fleet, rendered_by
from planner.discovery.pull_request.branch import Branch
from planner.model.not_checked import NotChecked, Reason
from planner.model.release import ApplicationIdentity
from planner.model.review import Status
from planner.yamlio.fields import get, string


class Pair(NamedTuple):
    #: None for an Application that is added.
    old: DiscoveredApplication | None
    #: None for one that is removed.
    new: DiscoveredApplication | None
    #: Nothing changes for it but its AppProject.
    only_by_project: bool = False

    @property
    def sides(self) -> tuple[DiscoveredApplication | None, DiscoveredApplication | None]:
        return self.old, self.new

    @property
    def member(self) -> DiscoveredApplication:
        found = self.new or self.old
        assert found is not None
        return found

    @property
    def status(self) -> Status:
        if not self.old or not self.new:
            return "removed" if self.old else "added"
        was, now = identity(self.old), identity(self.new)
        is_same = (was.name, was.application_set) == (now.name, now.application_set)
        return "changed" if is_same else "renamed"


def identity(member: DiscoveredApplication) -> ApplicationIdentity:
    app, parent = member.application, member.parent
    # An ApplicationSet deletes what it stops generating, whatever its parent does.
    is_pruned = not parent or app.is_generated or policy_of(parent.body, DEFAULT_VERSION).prune
    return ApplicationIdentity(app.name, app.set_name, app.cascades, is_pruned)


def _place(member: DiscoveredApplication) -> Hashable:
    """The same chart or folder in the same namespace is the same thing under another name."""
    app = member.application
    sources = [(string(s, "chart"), string(s, "path"), string(s, "repoURL")) for s in app.sources]
    return app.cluster, app.namespace, tuple(sources)


_MATCHES: tuple[Callable[[DiscoveredApplication], Hashable], ...] = (
    lambda member: (member.home, member.application.name, member.application.cluster),
    lambda member: (member.home, member.application.name),
    lambda member: (member.application.name, member.application.cluster),
    _place,
)


def refuse_new_mistakes(base: Fleet, head: Fleet, branch: Branch) -> None:
    """A misspelt field that the base has too must not block every bump of its file."""
    old, new = (grouped(side.members, lambda member: member.home) for side in (base, head))
    for home in (home for home in new if home in branch.changed and new[home][0].in_file):
        known = {cause for m in old.get(home, ()) for _, cause in mistakes(m.application.document)}
        try:
            for member in new[home]:
                check_keys(member.application.document, known)
        except PlannerError as error:
            head.failures[home] = str(error)
            head.members = [member for member in head.members if member.home != home]


def affected(
    base: Fleet, head: Fleet, branch: Branch, is_narrowed: Callable[[Pair], bool]
) -> list[Pair]:
    """What fails to be read at the head is not taken as removed."""
    pairs, old, new = _matched(base, head)
    unknown = _below(set(head.failures), base)
    pairs += [Pair(member, None) for member in old if member.home not in unknown]
    changed = changed_on(branch.head, branch.changed)
    marked = (
        p._replace(only_by_project=p.status == "changed" and not _differs(p, changed, branch))
        for p in _without_dropped(pairs, unknown)
    )
    pairs = [pair for pair in marked if not pair.only_by_project or is_narrowed(pair)]
    pairs += [Pair(None, member) for member in new]
    return sorted(pairs, key=lambda pair: (pair.member.application.name, pair.member.home))


def _matched(
    base: Fleet, head: Fleet
) -> tuple[list[Pair], list[DiscoveredApplication], list[DiscoveredApplication]]:
    """The pairs, and what is left of each side."""
    old, new, pairs = base.members, head.members, list[Pair]()
    for key in _MATCHES:
        before, after = grouped(old, key), grouped(new, key)
        found = [
            Pair(*two)
            for k in before
            if k in after
            for two in zip(before[k], after[k], strict=False)
        ]
        taken = {id(member) for pair in found for member in pair.sides}
        old, new = ([m for m in side if id(m) not in taken] for side in (old, new))
        pairs += found
    return pairs, old, new


def counterpart(
    member: DiscoveredApplication, base: Fleet, head: Fleet
) -> DiscoveredApplication | None:
    return next((pair.old for pair in _matched(base, head)[0] if pair.new is member), None)


def _below(homes: set[str], fleet: Fleet) -> set[str]:
    """With the homes of all that descends from their Applications."""
    while fresh := {rendered_by(m.application) for m in fleet.members if m.home in homes} - homes:
        homes = homes | fresh
    return homes


def taken_as_new(base: Fleet, pairs: list[Pair]) -> Iterator[NotChecked]:
    for home in sorted({p.member.home for p in pairs if not p.old} & base.failures.keys()):
        message = f"At the base, {code(home)} cannot be read, so its Applications are taken as new."
        yield NotChecked(Reason.UNREADABLE, message)


def _without_dropped(pairs: list[Pair], unknown: set[str]) -> list[Pair]:
    """A file that no parent applies any more is as good as deleted, and so are its children."""
    while True:
        gone = {p.old.application.name: p.old.application for p in pairs if p.old and not p.new}

        def is_dropped(
            old: DiscoveredApplication | None,
            new: DiscoveredApplication | None,
            gone: dict[str, Application] = gone,
        ) -> bool:
            if not old or not new or not old.parent or rendered_by(old.parent) in unknown:
                return False
            if new.parent and new.parent.name not in gone:
                return False
            return old.parent.name not in gone or gone[old.parent.name].cascades

        following = [Pair(pair.old, None) if is_dropped(*pair.sides) else pair for pair in pairs]
        if all(one is other for one, other in zip(following, pairs, strict=True)):
            return pairs
        pairs = following


def _differs(pair: Pair, changed: Changed, branch: Branch) -> bool:
    was, now = (member.application for member in pair.sides if member)
    if spec_differs(pair):
        return True
    try:
        is_near = any(map(changed.touches, inputs(now, branch.head)))
        is_helms = is_near and not any(s.get("plugin") or s.get("directory") for s in now.sources)
        return reaches(pair, branch) if is_helms else is_near
    except PlannerError:
        # Rendering will name the fault, unless it was there before and its folder is untouched.
        try:
            inputs(was, branch.base)
        except PlannerError:
            return any(
                changed.touches(string(s, "path").strip("/")) for s in now.sources if s.get("path")
            )
        return True


def reaches(pair: Pair, branch: Branch) -> bool:
    """False if all that affects it is a file in its chart's folder that Helm does not read."""
    if not pair.old or not pair.new or spec_differs(pair):
        return True
    application, changed = pair.new.application, changed_on(branch.head, branch.changed)
    try:
        named = named_inputs(application, branch.head)
        templates = texts_of([path for path in named if path.endswith("templates")], branch.head)
    except PlannerError:
        return True
    return any(map(changed.touches, named)) or any(".Files" in text for text in templates.values())


def spec_differs(pair: Pair) -> bool:
    was, now = (member.application.body for member in pair.sides if member)
    fields = (("spec",), ("metadata", "annotations", "argocd.argoproj.io/compare-options"))
    return any(get(was, *at) != get(now, *at) for at in fields)
