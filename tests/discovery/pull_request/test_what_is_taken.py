"""`pr` writes out only the files that are read, and finds each of those."""

import os
import shutil
from pathlib import Path

import pytest

from planner.common import limits
from tests.support import objects as o
from tests.support.cli import Plan, write
from tests.support.servers import chart

pytestmark = pytest.mark.needs("helm", "kustomize")
SHOWS = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: shown}\ndata: {a: {{ %s | quote }} }\n"


def changed_texts(repo):
    return {name: Plan(entry["plan"]).fields["data.a"] for name, entry in repo.entries().items()}


@pytest.fixture
def seen_by_kustomize(monkeypatch, tmp_path_factory):
    """The names of all files in the run's scratch folder, whenever Kustomize starts."""
    spy, scratch = tmp_path_factory.mktemp("spy"), tmp_path_factory.mktemp("scratch")
    script = f'#!/bin/sh\nfind {scratch} >> {spy}/seen\nexec {shutil.which("kustomize")} "$@"\n'
    Path(write(spy / "kustomize", script)).chmod(0o755)
    monkeypatch.setenv("PATH", f"{spy}:{os.environ['PATH']}")
    monkeypatch.setattr("tempfile.tempdir", str(scratch))
    return lambda: {Path(line).name for line in (spy / "seen").read_text().splitlines()}


def test_source_code_and_other_applications_stay_in_git(repo, seen_by_kustomize):
    generator = {"name": "shown", "files": ["a=src/a.txt"]}
    generator["options"] = {"disableNameSuffixHash": True}
    write("kustomization.yaml", {"configMapGenerator": [generator]})
    repo.app("shop", source=o.folder_source("."))
    repo.app("untouched", source=o.folder_source("elsewhere"))
    write("elsewhere/other.yaml", [o.config_map()])
    write("src/package-lock.json", "{}")
    for text in "12":
        write("src/a.txt", text)
        write("src/main.go", text)
        if text == "1":
            repo.branch()
    assert changed_texts(repo) == {"shop": ("1", "2")}
    assert {"a.txt", "shop.yaml"} <= seen_by_kustomize()
    assert seen_by_kustomize().isdisjoint(["main.go", "package-lock.json", "other.yaml"])


def test_files_that_are_no_manifests_are_there_for_what_reads_them(repo):
    chart("chart", "1.0.0", SHOWS % ".Values.a")
    parameter = {"fileParameters": [{"name": "a", "path": "/texts/parameter"}]}
    repo.app("parameter", source=o.folder_source("chart", helm=parameter))
    chart("library", "1.0.0", SHOWS % '.Files.Get "files/a.conf"', name="library")
    needs = [{"name": "library", "version": "*", "repository": "file://../library"}]
    chart("umbrella", "1.0.0", "", dependencies=needs)
    chart("linked", "1.0.0", SHOWS % '.Files.Get "files/a.conf"')
    Path("linked/files").symlink_to("../texts/shared")
    write("program/main.jsonnet", "import '../lib/shown.libsonnet'")
    body = "{apiVersion: 'v1', kind: 'ConfigMap', metadata: {name: 'shown'}, data: {a: %s}}"
    write("lib/shown.libsonnet", body % "importstr '../texts/imported'")
    for name in ("umbrella", "linked", "program"):
        repo.app(name)
    for text in "12":
        for name in ("parameter", "imported", "shared/a.conf", "../library/files/a.conf"):
            write(os.path.normpath(f"texts/{name}"), text)
        if text == "1":
            repo.branch()
    names = ("linked", "parameter", "program", "umbrella")
    assert changed_texts(repo) == dict.fromkeys(names, ("1", "2"))


def test_files_that_did_not_change_are_there_too(repo):
    chart("chart", "1.0.0", SHOWS % "print .Values.a .Values.b .Values.c")
    write("values/[b].yaml", {"b": "b"})
    write("chart/.argocd-source.yaml", {"helm": {"parameters": [{"name": "c", "value": "c"}]}})
    write("overlay/kustomization.yaml", {"resources": ["all.yaml"]})
    write("overlay/.argocd-source.yaml", {"kustomize": {"namePrefix": "my-"}})
    for text in "12":
        helm = {"valueFiles": ["/values/*.yaml"], "valuesObject": {"a": text}}
        repo.app("chart", source=o.folder_source("chart", helm=helm))
        repo.app("overlay", [o.config_map(a=text)])
        if text == "1":
            repo.branch()
    assert changed_texts(repo) == {"chart": ("1bc", "2bc"), "overlay": ("1", "2")}
    assert "/my-" in repo.entries()["overlay"]["plan"]["changes"][0]["resource"]


def test_a_file_over_the_limit_matters_only_where_it_is_read(repo, monkeypatch):
    monkeypatch.setattr(limits, "INPUT_BYTES", 10_000)
    write("data/dump.json", "x" * 20_000)
    write("heavy/dump.yaml", "y" * 20_000)
    for text in "12":
        for name in ("heavy", "light"):
            repo.app(name, [o.config_map(a=text)])
        if text == "1":
            repo.branch()
    entries = repo.entries(code=2)
    assert entries["light"]["verdict"] == "safe"
    assert "heavy/dump.yaml" in entries["heavy"]["error"]
