"""A later run reads only those files of a large commit in which an earlier one found something."""

import pytest

from planner.sources import blobs
from tests.support import objects as o
from tests.support.cli import write


@pytest.fixture
def read(monkeypatch):
    """The Git objects whose content was asked for."""
    seen, real = [], blobs.contents

    def contents(wanted):
        for blob, content in real(wanted):
            seen.append(blob)
            yield blob, content

    monkeypatch.setattr(blobs, "contents", contents)
    return seen


def large(repo):
    for number in range(150):
        write(f"notes/{number}.yaml", {"number": number})
    write("shop/all.yaml", o.deployment())
    repo.app("shop", source=o.folder_source("shop"))
    repo.branch()
    write("shop/all.yaml", o.deployment(container={"image": "shop:2"}))


def test_a_second_run_passes_over_files_without_a_sign(repo, read):
    large(repo)
    first, at_first = repo.entries(), len(read)
    assert list(first) == ["shop"] and at_first > 150
    assert repo.entries() == first and len(read) - at_first < 20


def test_a_file_that_becomes_an_application_is_found(repo):
    large(repo)
    assert list(repo.entries()) == ["shop"]
    write("till/all.yaml", o.deployment("till"))
    write("notes/7.yaml", o.application("till", source=o.folder_source("till")))
    assert list(repo.entries()) == ["shop", "till"]
