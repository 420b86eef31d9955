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
from planner.model.actions import Action
from planner.model.plan import ApplicationEdits, Severity
from planner.model.steps import Stage, Step
from planner.model.upgrade import Upgrade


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


def protecting(title: str, resource: ResourceId, *actions: Action) -> Step:
    """A step that keeps data safe. It comes first of all."""
    return Step(Stage.PROTECT, title, (resource,), actions)


def before(title: str, resource: ResourceId | None, *actions: Action) -> Step:
    """A step ahead of the sync. If self-heal would undo it, the plan pauses automated sync."""
    return Step(Stage.PREPARE, title, (resource,) if resource else (), actions)


def paused(what: str, resource: ResourceId, *actions: Action) -> Step:
    """A step that disturbs the running version. It comes between the merge and the sync."""
    return Step(Stage.WHILE_PAUSED, f"With automated sync off, {what}", (resource,), actions)


def after(title: str, resource: ResourceId, *actions: Action) -> Step:
    return Step(Stage.AFTER, title, (resource,), actions)


def earlier_sync(title: str, resource: ResourceId, *actions: Action) -> Step:
    return Step(Stage.EARLIER_SYNC, title, (resource,), actions)
