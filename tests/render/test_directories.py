"""Directory sources: Jsonnet, and the files that Argo CD fails on."""

import json
from pathlib import Path

import pytest

from tests.support import objects as o
from tests.support.cli import write
from tests.support.servers import commit, init

PROGRAM = """
local make = import 'maps.libsonnet';
function(size, name) [make(name, {size: std.toString(size + 1), app: std.extVar('app')}), null]
"""
LIBRARY = (
    "function(name, data) {apiVersion: 'v1', kind: 'ConfigMap', metadata: {name: name}, data: data}"
)
JSONNET = {
    "libs": ["vendor"],
    "extVars": [{"name": "app", "value": "$ARGOCD_APP_NAME"}],
    "tlas": [{"name": "size", "value": "1 + 1", "code": True}, {"name": "name", "value": "keep"}],
}


@pytest.fixture
def words(cli, monkeypatch):
    init("repository")
    monkeypatch.chdir("repository")
    write("m/keep.yaml", [o.config_map("keep")])
    commit()

    def of(**directory):
        write("app.yaml", o.application(source=o.folder_source("m", directory=directory)))
        blank = write("blank.yaml", [o.config_map("keep")])
        return "--application=app.yaml", f"--from={blank}", "--to=HEAD"

    return of


def test_jsonnet_gets_the_variables_and_the_libraries(cli, words):
    write("m/all.jsonnet", PROGRAM)
    write("vendor/maps.libsonnet", LIBRARY)
    fields = cli.json(*words(jsonnet=JSONNET, exclude="*.yaml")).fields
    assert (fields["data.size"][1], fields["data.app"][1]) == ("3", "app")


@pytest.mark.parametrize("name", ["../../outside.txt", "{absolute}", "link.txt"])
def test_jsonnet_imports_nothing_from_outside_the_checkout(cli, words, name):
    outside = Path(write("../outside.txt", "private")).resolve()
    Path("m/link.txt").symlink_to(outside)
    write("m/all.jsonnet", f"error importstr '{name.format(absolute=outside)}'")
    said = cli.error("plan", *words())
    assert "m/all.jsonnet" in said and "private" not in said


def test_a_change_of_a_jsonnet_library_affects_its_application(cli, words):
    write("m/all.jsonnet", PROGRAM)
    write("vendor/maps.libsonnet", LIBRARY)
    words(jsonnet=JSONNET, exclude="*.yaml")
    commit(tag="base")
    write("vendor/maps.libsonnet", LIBRARY.replace("data: data", "data: data + {more: 'x'}"))
    commit()
    assert "data.more" in cli.run("pr", "--base=base", "--format=json").stdout


@pytest.mark.parametrize(
    ("name", "content", "fails"),
    [
        ("a.json", json.dumps(o.config_map()), False),
        ("a.json", '{"name": "package"}', True),
        ("a.yaml", "replicas: 2\n", False),
        ("a.yaml", json.dumps([o.config_map()]), True),
    ],
)
def test_a_file_that_argo_cd_fails_on(cli, words, name, content, fails):
    write(f"m/{name}", content)
    rules = {rule for _, rule, _ in cli.json(*words(recurse=True)).alarms}
    assert rules == ({"render-fails"} if fails else set())


@pytest.mark.parametrize(("target", "fails"), [("../outside.yaml", True), ("inside.yaml", False)])
def test_a_link_must_stay_in_the_repository(cli, words, target, fails):
    Path("m/link.yaml").symlink_to(Path(write(target, [o.config_map()])).resolve())
    assert bool(cli.json(*words(recurse=True)).alarms) is fails


@pytest.mark.parametrize(("version", "created"), [("3.0", 1), ("3.1", 0)])
def test_the_mark_that_skips_a_file_counts_from_3_1(cli, words, version, created):
    write("m/a.yaml", f"# +argocd:skip-file-rendering\n{json.dumps(o.config_map())}")
    changes = cli.json(*words(recurse=True), f"--argocd-version={version}")["changes"]
    assert sum(change["action"] == "create" for change in changes) == created


def test_a_field_that_is_not_honoured_is_named(cli, words):
    plan = cli.json(*words(disableExtensionFilter=True), "--argocd-version=3.2")
    assert "`directory.disableExtensionFilter` only from 3.6" in json.dumps(plan)
