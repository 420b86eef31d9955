"""The programs that an upgrade changes, and what was looked up of them."""

from collections.abc import Callable, Mapping
from dataclasses import field
from enum import Enum
from typing import Literal, NamedTuple

from planner.common.records import record
from planner.kube.images import Image
from planner.yamlio.places import Location

Version = tuple[int, ...]
Step = Literal["major", "minor", "patch", "unknown"]


class PackagedProgram(NamedTuple):
    """What a chart says of the program that it installs."""

    chart: str
    #: The chart's two versions, and its two `appVersion`s.
    chart_versions: tuple[str, str]
    app_versions: tuple[str, str]
    #: Its `sources` and its `home`.
    urls: tuple[str, ...]


class Question(NamedTuple):
    """What to look up of one program."""

    old: Image
    new: Image
    was: Version
    now: Version
    #: Where the table, and where the chart, say that its source is.
    listed_url: str
    chart_urls: tuple[str, ...]
    #: The flags and variables that the new pods give it.
    options: frozenset[str]


class ImageConfig(NamedTuple):
    user: str = ""
    #: Such as `8080/tcp`.
    ports: tuple[str, ...] = ()
    entry_point: tuple[str, ...] = ()
    volumes: tuple[str, ...] = ()
    #: The repository that its labels name.
    source: str = ""


class FoundImage(NamedTuple):
    #: Such as `linux/arm64`.
    platforms: tuple[str, ...]
    config: ImageConfig


class Origin(Enum):
    #: Written for those who upgrade.
    GUIDE = "guide"
    #: A change log, or the text of a release.
    LOG = "log"
    #: One that is marked as breaking.
    COMMIT = "commit"
    #: The subject of another commit, which may be about code that no user sees.
    HISTORY = "history"


class Passage(NamedTuple):
    """A paragraph, an item or a row that upstream added. All of it is untrusted text."""

    text: str
    #: The headings and labels above it, the nearest last.
    above: tuple[str, ...]
    origin: Origin
    link: str


class Announced(NamedTuple):
    repository: str
    tags: tuple[str, str]
    passages: tuple[Passage, ...]
    #: Of the options that were asked about, each that is gone, with the file that had it.
    removed: Mapping[str, str]


class Failure(NamedTuple):
    image: Image
    #: Starts a sentence that goes on with "of IMAGE".
    what: str
    cause: str


@record
class LookedUp:
    is_on: bool = False
    #: None for one that its registry does not have.
    images: Mapping[Image, FoundImage | None] = field(default_factory=dict)
    #: By the old and the new image.
    announced: Mapping[tuple[Image, Image], Announced] = field(default_factory=dict)
    failures: tuple[Failure, ...] = ()
    #: Where the user's own files have a flag, a variable or a key.
    place_of: Callable[[str], Location | None] = lambda _: None


class ProgramChange(NamedTuple):
    old: Image
    new: Image
    step: Step
    #: Its repository, if that is known.
    source: str = ""
