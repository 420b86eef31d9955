"""What a later run, or the head of a pull request, takes from what was discovered before."""

import pytest

from planner.render.kustomize import kustomization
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


@pytest.fixture
def overlays(repo, monkeypatch):
    """The folders whose kustomization is read, once there are 120 beside an Application's."""
    for name in ("shop", *(f"spare/{number}" for number in range(120))):
        write(f"{name}/kustomization.yaml", {"resources": ["all.yaml"]})
        write(f"{name}/all.yaml", o.config_map(a="1"))
    write("extra/kustomization.yaml", {"resources": ["all.yaml"]})
    write("extra/all.yaml", o.config_map("extra", a="1"))
    repo.app("shop", source=o.folder_source("shop"))
    repo.branch()
    seen, real = [], kustomization.read
    monkeypatch.setattr(kustomization, "read", lambda folder: seen.append(folder) or real(folder))
    return seen


@pytest.mark.needs("kustomize")
def test_other_kustomizations_are_read_for_one_side_and_for_one_run(repo, overlays):
    write("shop/all.yaml", o.config_map(a="2"))
    first, at_first = repo.entries(), len(overlays)
    assert list(first) == ["shop"] and 120 < at_first < 140
    write("shop/all.yaml", o.config_map(a="3"))
    assert list(repo.entries()) == ["shop"] and len(overlays) - at_first < 20


@pytest.mark.needs("kustomize")
def test_what_an_edited_kustomization_now_reads_is_known(repo, overlays):
    write("extra/all.yaml", o.config_map("extra", a="2"))
    assert repo.report()["unread_files"] == ["extra/all.yaml"]
    write("shop/kustomization.yaml", {"resources": ["all.yaml", "../extra"]})
    assert repo.report()["unread_files"] == []
