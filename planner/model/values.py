"""What a new release of a chart does to the user's Helm values, and the edits that answer it."""

import json
from collections.abc import Mapping
from enum import Enum, auto
from typing import Literal, NamedTuple

from planner.common.records import record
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
    #: Each text of a list as a field of an item, and back. `detail` is the field.
    EACH_IN_A_MAP = auto()
    EACH_FROM_A_MAP = auto()
    #: A list of named items as a map, and back. `name` and `value` pairs become plain entries.
    BY_NAME = auto()
    NAMED_ITEMS = auto()
    PAIRS = auto()
    PARSED = auto()
    AS_TEXT = auto()
    #: A text as the list of its parts, and back. `detail` is the sign between them.
    SPLIT = auto()
    JOINED = auto()
    #: What is before or after a sign in a text. `detail` is the sign.
    BEFORE = auto()
    AFTER = auto()
    #: The parts of an image's name.
    REGISTRY = auto()
    WITHOUT_REGISTRY = auto()
    REPOSITORY = auto()
    WITHOUT_TAG = auto()
    TAG = auto()
    #: Between the two texts of `detail`. Moves to the same key are put one after the other.
    IN_A_TEXT = auto()
    #: One choice for another, such as a word for a boolean. `detail` has both, as JSON.
    REPLACED = auto()


class Move(NamedTuple):
    old: FieldPath
    new: FieldPath
    shape: Shape = Shape.SAME
    #: For `IN_A_LIST`, its field in the item.
    detail: tuple[str, ...] = ()
    #: The new key is set in a layer of lower precedence, and this value wins over that one.
    overrides: bool = False


class Setting(NamedTuple):
    """A value that is added, such as a null that takes a new default away."""

    key: FieldPath
    value: Json


@record
class Edit:
    """Its moves happen all at once, so two keys can trade places and one can be split."""

    moves: tuple[Move, ...] = ()
    settings: tuple[Setting, ...] = ()

    @property
    def targets(self) -> list[FieldPath]:
        return [*(move.new for move in self.moves), *(setting.key for setting in self.settings)]


class ValueProblem(Enum):
    #: The new chart does not read the key.
    IGNORED = auto()
    #: It reads the key, and expects another type.
    OTHER_SHAPE = auto()
    #: It reads the key, and puts the value elsewhere.
    OTHER_MEANING = auto()
    #: The defaults that the value used to replace now come in addition to it.
    DEFAULTS_RETURN = auto()
    #: It reads the key, but only under a switch that is off.
    SWITCHED_OFF = auto()
    #: It does not render while the key is set, and the render has no need of it.
    REFUSED = auto()
    #: It does not read the key, and its default does the same. That needs no finding.
    NO_DIFFERENCE = auto()
    #: No trial could tell.
    NOT_JUDGED = auto()


class LostField(NamedTuple):
    """A field of the old render that a value decided, and that the new render has otherwise."""

    kind: str
    name: str
    #: Empty for a whole object or container.
    path: tuple[str, ...]


@record
class BrokenValue:
    key: FieldPath
    problem: ValueProblem
    #: Those that hold its text come first.
    fields: tuple[LostField, ...] = ()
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

    @property
    def targets(self) -> list[FieldPath]:
        """The keys that its edit writes for it."""
        moves = self.edit.moves if self.edit else ()
        own = [move.new for move in moves if within(move.old, self.key)]
        return own or (self.edit.targets if self.edit else [])


@record
class RequiredValue:
    """One without which the new chart does not render, and that the old one did not ask for."""

    key: FieldPath
    #: Both from the chart, and empty if it does not say.
    type_name: str
    description: str
    #: It sets what the old render shows.
    edit: Edit | None = None


class Reliance(Enum):
    """Why a changed default matters to this user."""

    NONE = auto()
    MERGES = auto()
    REFERRED_TO = auto()
    TURNS_OFF = auto()


@record
class ChangedDefault:
    key: FieldPath
    old: Json
    #: None if there is none any more.
    new: Json
    reliance: Reliance = Reliance.NONE
    #: The user's key that merges with it or refers to it, and where that is.
    because: FieldPath = ()
    location: Location | None = None
    fields: tuple[LostField, ...] = ()


@record
class Refusal:
    #: The chart's own, without any value. One may have several lines.
    messages: tuple[str, ...]
    keys: tuple[FieldPath, ...]
    #: What it still says once the values are migrated.
    afterwards: tuple[str, ...] = ()
    #: A template fails, and no value is the cause.
    is_charts_fault: bool = False
    #: What the chart's templates say word for word, whatever the values are.
    phrases: frozenset[str] = frozenset()


@record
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


@record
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
    required: tuple[RequiredValue, ...] = ()
    #: How many of the user's settings are in none of `broken`.
    unharmed: int = 0
    #: `migrate` has run, so the edits that are left are the user's to make.
    is_migrated: bool = False

    @property
    def edits(self) -> list[Edit]:
        """In the order in which they apply."""
        edits = [*(v.edit for v in self.broken), *(v.edit for v in self.required)]
        return list({id(edit): edit for edit in edits if edit}.values())
