"""One reason for which the API server turns an object down."""

from typing import NamedTuple

from planner.common.text import verbatim


class Refusal(NamedTuple):
    field: str
    #: Completes a sentence that starts with the field. It never holds a Secret's value.
    reason: str
    #: The object would be accepted if it were created anew.
    immutable: bool = False
    #: Empty when the refusal is certain; otherwise what it depends on.
    unless: str = ""
    #: Argo CD meets it when it compares the object, so no sync starts.
    in_comparison: bool = False
    #: The workload is accepted, and each of its pods is refused.
    in_pods: bool = False

    @property
    def sentence(self) -> str:
        unless = f", unless {self.unless}" if self.unless else ""
        return f"{verbatim(self.field)} {self.reason}{unless}."
