"""The facts of an upgrade guide."""

from typing import Literal, NamedTuple

from planner.common import versions
from planner.common.records import record
from planner.kube.kinds import Kind
from planner.model.findings import Severity


class Component(NamedTuple):
    """A chart or an OLM package, which has versions of its own."""

    family: Literal["charts", "packages"]
    name: str


@record
class Fact:
    why: str
    source: str
    component: Component
    #: The range of versions from which an upgrade must start for it to hold. None for any.
    from_: str | None

    def holds_from(self, old: str | None) -> bool:
        return self.from_ is None or bool(old and versions.is_within(old, self.from_))


@record
class RenameFact(Fact):
    """An operator's code makes an object under a new name. Names may hold `{instance}`."""

    kind: Kind
    old: str
    new: str
    instance: Kind | None
    #: The kind and name of each workload that may keep the old name.
    referrers: tuple[tuple[str, str], ...]


@record
class StopFact(Fact):
    version: str


@record
class WrittenFact(Fact):
    kind: Kind
    #: A glob.
    name: str
    pointers: tuple[str, ...]


@record
class StepFact(Fact):
    when: Literal["before", "after"]
    severity: Severity
    title: str
    commands: tuple[str, ...]
    #: A revert does not undo what the upgrade does.
    is_one_way: bool
    #: The range of versions that bring it.
    to: str


@record
class MoveFact(Fact):
    """A Helm value has a new key, though no render shows it."""

    old: tuple[str, ...]
    new: tuple[str, ...]
