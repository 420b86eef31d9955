"""What is written out in a repository's YAML files, whoever reads them."""

from contextlib import suppress

from planner.common.errors import PlannerError
from planner.discovery.inputs import texts_of
from planner.discovery.roots import is_test_data
from planner.sources.repositories import Repositories, root_of
from planner.system import files
from planner.yamlio import reader
from planner.yamlio.fields import Body, mapping


def plain_files(side: Repositories, word: str) -> dict[str, list[Body]]:
    """The documents of each file that has the word."""
    names = [n for n in side.own_tree.listing()[1] if n.endswith(files.MANIFEST_SUFFIXES)]
    texts = texts_of([name for name in names if not is_test_data(name)], side)
    return {
        path.relative_to(root_of(side)).as_posix(): maps_in(text)
        for path, text in sorted(texts.items())
        if word in text
    }


def maps_in(text: str) -> list[Body]:
    """There are none in a template, or in other text that is no YAML."""
    with suppress(PlannerError):
        return [mapping(document.value) for document in reader.documents(text, "")]
    return []
