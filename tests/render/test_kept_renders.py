"""What a later run takes from an earlier one, and what is worked out without Helm."""

import os
import shutil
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
    """Each time that Helm renders."""
    seen, real = [], process.run

    def run(command, *more, **options):
        seen.extend([command] * ("template" in command[:2]))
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


def on_disk():
    files = Path(os.environ["XDG_CACHE_HOME"]).rglob("*.json")
    return "".join(path.read_text() for path in files)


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


@pytest.mark.parametrize(
    "more",
    [
        "{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {a: hunter2-hunter2}}",
        as_yaml(
            o.deployment(container={"env": [{"name": "PASSWORD", "value": "hunter2-hunter2"}]})
        ),
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {a: '{{ randAlpha 9 }}'}}",
    ],
)
def test_a_render_with_a_secret_or_a_random_value_is_not_kept(repo, more):
    bump(repo, f"{SETTINGS % ''}---\n{more}")
    assert changed(repo)["data.size"] == "3" and on_disk() == ""


@pytest.mark.parametrize("secret", ["hunter2-hunter2", "h2x"])
def test_a_render_that_repeats_a_password_of_the_values_is_not_kept(repo, secret):
    bump(repo, SETTINGS % "{{ .Values.password }}")
    write("shop/own.yaml", {"size": 3, "password": secret})
    assert changed(repo)["data.size"] == "3"
    assert 'size: \\"2' in on_disk() and secret not in on_disk()


def test_nor_one_that_encodes_it(repo):
    bump(repo, SETTINGS % "{{ .Values.password | default `` | b64enc }}")
    write("shop/own.yaml", {"size": 3, "password": "hunter2-hunter2"})
    assert changed(repo)["data.size"] == "3" and 'size: \\"3' not in on_disk()


def test_a_render_that_leaves_the_password_out_is_kept(repo):
    bump(repo, SETTINGS % "")
    write("shop/own.yaml", {"size": 3, "password": "hunter2-hunter2"})
    assert changed(repo)["data.size"] == "3"
    assert 'size: \\"3' in on_disk() and "hunter2" not in on_disk()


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
