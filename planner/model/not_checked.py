"""What a plan assumed, or could not see."""

from enum import Enum, auto
from typing import NamedTuple


class Reason(Enum):
    #: A default stood in for something that was not given.
    ASSUMED = auto()
    SYNCED_BY_HAND = auto()
    CLUSTER_NOT_READ = auto()
    NOT_ALLOWED_TO_READ = auto()
    NO_CRD = auto()
    NOT_LOOKED_UP = auto()
    INSIDE_IMAGES = auto()
    AROUND_PODS = auto()
    OTHER_POLICIES = auto()
    FIELD_NOT_USED = auto()
    EXCLUDED = auto()
    HELD_BACK = auto()
    SCHEMA_NOT_USED = auto()
    OTHER_HELM_VERSION = auto()
    VALUES_REFUSED = auto()
    NO_SECOND_RENDER = auto()
    VERSION_RANGE = auto()
    RELEASES_IN_BETWEEN = auto()
    BLOCKED_ALREADY = auto()
    UNUSED_ACCEPTANCE = auto()
    SETTINGS_OF_BASE = auto()
    OTHER_REPOSITORY = auto()
    OTHER_BRANCH = auto()
    OPERATOR = auto()
    UNREADABLE = auto()


class NotChecked(NamedTuple):
    reason: Reason
    message: str
    #: Only for what decides the sync. It is then a warning, and this is what to do about it.
    fix: str = ""
    #: Whatever it depends on. If the old version has the note on the same basis, it is not new.
    basis: str = ""
