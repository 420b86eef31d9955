"""What a new release of a chart does to the user's Helm values, and the edits that answer it."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto
from typing import Literal, NamedTuple

from planner.kube.resource import ResourceId
from planner.model.programs import PackagedProgram
from planner.yamlio.fields import FieldPath, Json, within
from planner.yamlio.places import Location


def key_name(path: FieldPath) -> str:
    """`configs.cm."oidc.config"`"""
    return ".".join(json.dumps(step) if "." in str(step) else str(step) for step in path)


class Shape(Enum):
    """How a value is rewritten on its way to a new key."""

    SAME = auto()
    NEGATED = auto()
    ONLY_ITEM = auto()
    IN_A_LIST = auto()
    #: A list of named items as a map, and back. `name` and `value` pairs become plain entries.
    BY_NAME = auto()
    NAMED_ITEMS = auto()
    PAIRS = auto()
    PARSED = auto()
    AS_TEXT = auto()
    #: The parts of an image's name.
    REGISTRY = auto()
    WITHOUT_REGISTRY = auto()
    REPOSITORY = auto()
    WITHOUT_TAG = auto()
    TAG = auto()


class Move(NamedTuple):
    old: FieldPath
    new: FieldPath
    shape: Shape = Shape.SAME
    #: For a value that goes into a list, its field in the item.
    inside: FieldPath = ()


class Setting(NamedTuple):
    """A value that is added, such as a null that takes a new default away."""

    key: FieldPath
    value: Json


@dataclass(frozen=True)
class Edit:
    """Its moves happen all at once, so two keys can trade places and one can be split."""

    moves: tuple[Move, ...] = ()
    settings: tuple[Setting, ...] = ()

    @property
    def targets(self) -> list[FieldPath]:
        return [*(move.new for move in self.moves), *(setting.key for setting in self.settings)]

    @property
    def is_plain_move(self) -> bool:
        return not self.settings and all(move.shape is Shape.SAME for move in self.moves)


class ValueProblem(Enum):
    #: The new chart does not read the key.
    IGNORED = auto()
    #: It reads the key, and expects another type.
    OTHER_SHAPE = auto()
    #: It reads the key, and puts the value elsewhere.
    OTHER_MEANING = auto()
    #: The defaults that the value used to replace now come in addition to it.
    DEFAULTS_RETURN = auto()


@dataclass(frozen=True)
class BrokenValue:
    key: FieldPath
    problem: ValueProblem
    #: An object that it changed in the old render, and the field there if one holds the value.
    resource: ResourceId | None
    field: str
    location: Location | None = None
    #: A render has shown it to work, or a guide states it.
    edit: Edit | None = None
    #: The source of the guide that states the edit.
    guide: str = ""
    #: A key with a like name that the chart reads. Nothing shows that it does the same.
    suggestion: FieldPath = ()
    #: For another shape, the type that the chart has now.
    expected: str = ""
    #: For a block, the keys in it that did something.
    parts: tuple[FieldPath, ...] = ()
    #: `migrate` has run, and could not write its edit.
    is_left_to_user: bool = False

    @property
    def targets(self) -> list[FieldPath]:
        """The keys that its edit writes for it."""
        moves = self.edit.moves if self.edit else ()
        own = [move.new for move in moves if within(move.old, self.key)]
        return own or (self.edit.targets if self.edit else [])


class Reliance(Enum):
    """Why a changed default matters to this user."""

    NONE = auto()
    MERGES = auto()
    REFERRED_TO = auto()
    TURNS_OFF = auto()
    #: The default is gone, and the chart does not render without it.
    REQUIRED = auto()


@dataclass(frozen=True)
class ChangedDefault:
    key: FieldPath
    old: Json
    #: None if there is none any more.
    new: Json
    reliance: Reliance = Reliance.NONE
    #: The user's key that merges with it or refers to it, and where that is.
    because: FieldPath = ()
    location: Location | None = None
    resource: ResourceId | None = None


@dataclass(frozen=True)
class Refusal:
    #: The chart's own, without any value.
    messages: tuple[str, ...]
    keys: tuple[tuple[FieldPath, Location | None], ...]


@dataclass(frozen=True)
class UpstreamNote:
    """What a chart's authors say of one version. All of it is untrusted text."""

    chart: str
    version: str
    #: In the chart.
    place: str
    quotes: tuple[str, ...]
    is_breaking: bool
    #: The user's keys that it names, and where the first is.
    keys: tuple[FieldPath, ...] = ()
    location: Location | None = None


class DiffLine(NamedTuple):
    sign: Literal["-", "+"]
    key: FieldPath
    value: Json


@dataclass(frozen=True)
class ChartChange:
    """One chart of an Application, from its old release to its new one."""

    name: str
    broken: tuple[BrokenValue, ...] = ()
    defaults: tuple[ChangedDefault, ...] = ()
    refusal: Refusal | None = None
    notes: tuple[UpstreamNote, ...] = ()
    #: What the edits do to the merged values.
    diff: tuple[DiffLine, ...] = ()
    #: Of the chart, and of each subchart in use.
    programs: tuple[PackagedProgram, ...] = ()
    #: The flags and variables that the new templates write only under a key that is new, with that
    #: key. None if the user's values change too.
    gated: Mapping[str, str] | None = None

    @property
    def edits(self) -> list[Edit]:
        """In the order in which they apply."""
        return list({id(value.edit): value.edit for value in self.broken if value.edit}.values())
