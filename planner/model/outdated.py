"""The result of `planner outdated`."""

from typing import NamedTuple

from planner.common.records import record
from planner.model.gaps import Gap


@record
class Row:
    application: str
    #: The chart, the Git repository or the image.
    name: str
    #: As it is written, so perhaps a range.
    current: str
    latest: str | None = None
    is_outdated: bool = False
    #: These two are known only if it was planned.
    verdict: str | None = None
    safe_to: str | None = None
    error: str | None = None
    #: As in `Entry`.
    environment: str = ""
    #: Many are in a registry that only the cluster can read, so such an error fails nothing.
    is_image: bool = False

    @property
    def label(self) -> str:
        return "@".join(filter(None, [self.application, self.environment]))


class Outdated(NamedTuple):
    rows: list[Row]
    gaps: list[Gap]
    is_planned: bool
