"""What a later run takes from an earlier one, and what is worked out without Helm."""

import base64
import json
import os
import shutil
import zlib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from planner.render.helm import template
from planner.render.helm.values import Parameter, ValuesFile, with_plain_parameters
from planner.system import process
from planner.system.workspace import Workspace
from planner.yamlio.writer import as_yaml
from tests.support import objects as o
from tests.support.cli import write
from tests.support.properties import examples
from tests.support.servers import chart

pytestmark = pytest.mark.needs("helm")
SETTINGS = """apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data: {size: "{{ .Values.size }}", more: "%s"}
"""


@pytest.fixture
def renders(monkeypatch):
    """Each time that Helm or Kustomize renders."""
    seen, real = [], process.run

    def run(command, *more, **options):
        seen.extend([command] * (command[1] in ("template", "build")))
        return real(command, *more, **options)

    monkeypatch.setattr(process, "run", run)
    return seen


def bump(repo, text):
    chart("shop", "1.0.0", text, {"size": 1})
    write("shop/own.yaml", {"size": 2})
    repo.app("shop", source=o.folder_source("shop", helm={"valueFiles": ["own.yaml"]}))
    repo.branch()
    write("shop/own.yaml", {"size": 3})


def changed(repo, *words):
    changes = repo.entries(*words)["shop"]["plan"]["changes"]
    return {field["path"]: field["new"] for change in changes for field in change["fields"]}


def entries():
    return sorted(Path(os.environ["XDG_CACHE_HOME"]).rglob("*.json"))


def on_disk():
    return "".join(path.read_text() for path in entries())


def test_a_second_run_renders_less_and_says_the_same(repo, renders):
    bump(repo, SETTINGS % "")
    first, at_first = repo.entries(), len(renders)
    assert repo.entries() == first and len(renders) - at_first <= at_first - 2


def test_whatever_decides_a_render_is_in_its_key(repo):
    bump(repo, SETTINGS % "{{ .Capabilities.KubeVersion.Minor }}{{ .Files.Get `note` }}")
    assert changed(repo, "--kube-version=1.30") == {"data.size": "3"}
    write("shop/note", "-a")
    assert changed(repo, "--kube-version=1.30")["data.more"] == "30-a"
    assert changed(repo, "--kube-version=1.31")["data.more"] == "31-a"
    write("shop/note", "-b")
    assert changed(repo, "--kube-version=1.31")["data.more"] == "31-b"


def test_a_secret_is_kept_only_for_whoever_has_the_inputs(repo, renders):
    secret = "{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {a: '%s'}}"
    bump(repo, f"{SETTINGS % '{{ .Values.password }}'}---\n{secret % '{{ .Values.password }}'}")
    write("shop/own.yaml", {"size": 3, "password": "hunter2-hunter2"})
    first, at_first = repo.entries(), len(renders)
    assert repo.entries() == first and len(renders) - at_first <= at_first - 2
    tokens = [json.loads(path.read_text()) for path in entries()]
    stored = on_disk().encode() + b"".join(map(base64.b64decode, tokens))
    assert tokens and b"hunter2" not in stored and b"ConfigMap" not in stored
    for start in range(40):  # Nor is it merely compressed.
        with pytest.raises(zlib.error):
            zlib.decompress(base64.b64decode(tokens[0])[start:])


def test_an_entry_that_was_altered_is_not_used(repo):
    bump(repo, SETTINGS % "")
    first = repo.entries()
    one, other, *rest = entries()
    texts = one.read_text(), other.read_text()
    for path, text in zip((other, one, *rest), (*texts, *["[]"] * len(rest)), strict=True):
        path.write_text(text)
    assert repo.entries() == first


def test_a_render_with_a_random_value_is_not_kept(repo):
    bump(repo, SETTINGS % "{{ randAlpha 9 }}")
    assert changed(repo)["data.size"] == "3" and on_disk() == ""


@pytest.mark.parametrize(("said", "is_kept"), [("Too big.", True), ("no space left", False)])
def test_a_refusal_is_kept_unless_it_may_pass(repo, said, is_kept):
    bump(
        repo, SETTINGS % f"{{{{ if gt (int .Values.size) 2 }}}}{{{{ fail `{said}` }}}}{{{{ end }}}}"
    )
    first, at_first = repo.report(code=2), len(entries())
    assert repo.report(code=2) == first and said in str(first)
    assert len(entries()) == at_first == (2 if is_kept else 1)


def test_a_chart_with_a_link_to_a_file_is_kept_by_that_files_content(repo):
    write("shared.txt", "one")
    Path("shop").mkdir()
    Path("shop/note").symlink_to("../shared.txt")
    bump(repo, SETTINGS % "{{ .Files.Get `note` }}")
    assert changed(repo) == {"data.size": "3"} and on_disk()
    write("shared.txt", "two")
    assert changed(repo) == {"data.size": "3", "data.more": "two"}


def overlay(repo):
    write("base/kustomization.yaml", {"resources": ["all.yaml"]})
    write("base/all.yaml", o.config_map("settings", size="2"))
    write("shop/kustomization.yaml", {"resources": ["../base"]})
    repo.app("shop", source=o.folder_source("shop"))
    repo.branch()


@pytest.mark.needs("kustomize")
def test_a_build_is_kept_by_the_git_objects_that_it_reads(repo, renders):
    overlay(repo)
    write("base/all.yaml", o.config_map("settings", size="3"))
    assert changed(repo) == {"data.size": "3"} and len(renders) == 2
    write("README.md", "Another commit.")
    assert changed(repo) == {"data.size": "3"} and len(renders) == 2
    write("base/all.yaml", o.config_map("settings", size="4"))
    assert changed(repo) == {"data.size": "4"} and len(renders) == 3


def test_nothing_is_kept_of_a_helm_behind_a_wrapper(repo, monkeypatch, tmp_path_factory):
    wrapper = tmp_path_factory.mktemp("bin") / "helm"
    write(wrapper, f'#!/bin/sh\nexec {shutil.which("helm")} "$@"\n')
    wrapper.chmod(0o755)
    monkeypatch.setenv("PATH", str(wrapper.parent), prepend=os.pathsep)
    bump(repo, SETTINGS % "")
    assert changed(repo) == {"data.size": "3"} and on_disk() == ""


KEYS = st.lists(st.sampled_from(["a", "b", "c-d"]), min_size=1, max_size=3).map(".".join)
TEXTS = [
    "",
    "0",
    "007",
    "12",
    "-1",
    "+1",
    "1.5",
    "1e3",
    "True",
    "false",
    "null",
    "a b",
    " a",
    "x/y:1",
]
PARAMETERS = st.builds(
    Parameter, st.sampled_from(["--set", "--set-string"]), KEYS, st.sampled_from(TEXTS)
)


@examples(60)
@given(
    st.lists(PARAMETERS, min_size=1, max_size=3),
    st.sampled_from([{}, {"a": {"b": 1}}, {"a": 1}, {"a": None}]),
)
def test_plain_parameters_come_to_what_helm_makes_of_them(parameters, values):
    run = template.HelmRun(
        Path(), "shop", "demo", (), (ValuesFile("", as_yaml(values)),), tuple(parameters)
    )
    with Workspace() as workspace:
        if (plain := with_plain_parameters(values, parameters)) is not None:
            assert plain == template.merged_values(run, workspace)
