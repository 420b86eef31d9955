"""What a rule is, what it is given, and what it yields."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from inspect import cleandoc

from planner.argocd import ignore
from planner.diff.renames import Rename
from planner.graph.replay import Replay
from planner.kube.fields import Body, FieldPath, get, has, put, without
from planner.kube.kinds import APPLICATION
from planner.kube.resource import Resource, ResourceId
from planner.kube.server.refusal import Refusal
from planner.model.plan import ApplicationEdits, Severity, Step
from planner.model.upgrade import Upgrade

PAUSED = "With automated sync off, "


@dataclass(frozen=True)
class Hazard:
    """A rule's word on one resource, with what would cure it."""

    severity: Severity
    resource: ResourceId
    #: Follows the name of one object or of several, so it starts with "will", "may" or "cannot".
    consequence: str
    evidence: str
    fix: str
    steps: tuple[Step, ...] = ()
    annotations: Mapping[str, str | None] = field(default_factory=dict)
    application: ApplicationEdits = field(default_factory=ApplicationEdits)
    #: New phases or waves would cure it.
    reorder: bool = False
    recurring: bool = False
    #: Set where running the rule on the old version alone would not tell whether it is new.
    new: bool | None = None


class Evidence:
    """An upgrade, with what the earlier stages found. Rules read it and change nothing."""

    def __init__(self, upgrade: Upgrade, renames: Mapping[ResourceId, Rename]) -> None:
        self.upgrade, self.renames, self.policy = upgrade, renames, upgrade.policy
        self.replay, self.pruned = Replay(upgrade), upgrade.pruned
        #: The API server's predicted answers, which several rules share.
        self.refusals: dict[ResourceId, list[Refusal]] = {}
        self._ignored: dict[ResourceId, list[FieldPath]] = {}

    @property
    def whole(self) -> ResourceId:
        """The resource of a finding that is about the upgrade as a whole."""
        return ResourceId(*APPLICATION, self.policy.home, self.upgrade.name)

    def successor(self, key: ResourceId) -> ResourceId | None:
        return self.renames[key].new if key in self.renames else None

    def ignored(self, resource: Resource) -> list[FieldPath]:
        if resource.id not in self._ignored:
            live = self.upgrade.live.get(resource.id)
            self._ignored[resource.id] = ignore.ignored_paths(resource, self.policy, live)
        return self._ignored[resource.id]

    def as_applied(self, new: Resource) -> Resource:
        """With the old values in the fields that are ignored and respected."""
        old = self.upgrade.before.get(new.id)
        if not old or not self.policy.respects_ignores or not self.ignored(new):
            return new
        body: Body = new.body
        for path in self.ignored(new):
            if not has(old.body, path):
                body = without(body, path)
            elif get(body, *path[:-1]) is not None:
                body = put(body, path, get(old.body, *path))
        return (
            Resource(new.id, body, new.origin, new.by_olm)
            if isinstance(body.get("metadata"), dict)
            else new
        )


@dataclass(frozen=True)
class Rule:
    id: str
    check: Callable[[Evidence], Iterable[Hazard]]
    #: Whether the old version can have it too; most rules are about the change itself.
    standing: bool

    @property
    def explanation(self) -> str:
        """Markdown: a sentence on what it finds, then why that matters and how to fix it."""
        return cleandoc(self.check.__doc__ or "")


def rule(
    name: str, *, standing: bool = False
) -> Callable[[Callable[[Evidence], Iterable[Hazard]]], Rule]:
    """Makes a rule of a function, whose docstring is its page in the manual."""
    return lambda check: Rule(name, check, standing)


def before(title: str, resource: ResourceId | None, *commands: str) -> Step:
    """A manual step ahead of the sync. Steps with one title are shown as one."""
    return Step("before", title, (str(resource),) if resource else (), commands)


def paused(action: str, resource: ResourceId, *commands: str) -> Step:
    """A step that self-heal would undo. The plan then also turns automated sync off and on."""
    return before(PAUSED + action, resource, *commands)


def after(title: str, resource: ResourceId | None, *commands: str) -> Step:
    return Step("after", title, (str(resource),) if resource else (), commands)


def earlier_sync(title: str, resource: ResourceId, *commands: str) -> Step:
    return Step("earlier sync", title, (str(resource),), commands)
