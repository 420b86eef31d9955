"""The facts of an upgrade guide that apply to one upgrade."""

from dataclasses import dataclass
from typing import Literal

from planner.kube.kinds import Kind
from planner.model.plan import Severity


@dataclass(frozen=True)
class Fact:
    why: str
    source: str


@dataclass(frozen=True)
class RenameFact(Fact):
    """An operator's code makes an object under a new name. Names may hold `{instance}`."""

    kind: Kind
    old: str
    new: str
    instance: Kind | None
    #: The kind and name of each workload that may keep the old name.
    holders: tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class StopFact(Fact):
    version: str


@dataclass(frozen=True)
class WrittenFact(Fact):
    kind: Kind
    #: A glob.
    name: str
    pointers: tuple[str, ...]


@dataclass(frozen=True)
class StepFact(Fact):
    when: Literal["before", "after"]
    severity: Severity
    title: str
    commands: tuple[str, ...]
