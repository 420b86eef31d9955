"""The Kubernetes objects in a stream of YAML or JSON."""

from collections.abc import Iterator

from planner.common import limits
from planner.common.errors import PlannerError
from planner.yamlio import reader
from planner.yamlio.fields import string
from planner.yamlio.reader import Document, LimitError

_HELM_CHATTER = {"Pulled", "Digest"}


def in_file(text: str, file: str) -> Iterator[Document]:
    """The objects of a stream, with each `List` unpacked."""
    found = 0
    for document in reader.documents(text, file):
        value, place = document.value, document.place
        if isinstance(value, dict) and value.keys() & _HELM_CHATTER:
            value = {key: item for key, item in value.items() if key not in _HELM_CHATTER} or []
        if isinstance(value, dict) and "items" in value:
            if isinstance(value["items"], list):
                value, place = value["items"], place and place.below("items")
            elif value["items"] is None and not value.keys() & {"spec", "status"}:
                continue
        for index, item in enumerate(value if isinstance(value, list) else [value]):
            for key in ("kind", "apiVersion"):
                if not string(item, key):
                    cause = f"not a Kubernetes object: it has no `{key}`"
                    raise PlannerError(f"{document.origin}: {cause}")
            check_count(found := found + 1, file)
            own = place.below(index) if place and isinstance(value, list) else place
            yield document._replace(value=item, place=own)


def check_count(objects: int, file: str) -> None:
    if objects > limits.OBJECTS:
        raise LimitError(f"{file}: more than the limit of {limits.OBJECTS:,} objects")


def rendered(text: str, renderer: str) -> list[Document]:
    """The objects that a program printed, which have no place in a file."""
    return [found._replace(place=None) for found in in_file(text, f"{renderer} (rendered)")]
