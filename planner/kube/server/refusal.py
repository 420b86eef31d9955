"""One reason for which the API server turns an object down."""

from typing import NamedTuple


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
