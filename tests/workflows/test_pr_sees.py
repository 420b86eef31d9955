"""What decides a sync is planned or warned of, and a team's policy says what it counts as."""

import json
from functools import partial
from pathlib import Path

import pytest

from tests.support import objects as o
from tests.support.cli import shell, write
from tests.support.gitops import findings
from tests.support.servers import Files, chart, commit, serving

SWITCHED = "\n".join(
    [
        json.dumps(o.account()),
        "{{ if .Values.web.enabled }}",
        "---",
        json.dumps(o.deployment()),
        "{{ end }}",
    ]
)


def test_uncommitted_edits_are_planned_and_left_alone(repo, cli):
    repo.app("db", [o.claim(), o.account()])
    repo.branch()
    write("db/all.yaml", [o.account()])
    write("db/new.yaml", [o.config_map()])
    status = shell("git", "status", "--short")
    report = cli.json("--base=main", verb="pr")
    assert (report["verdict"], report["uncommitted"]) == ("blocked", ["db/all.yaml", "db/new.yaml"])
    assert "ncommitted" in cli.run("pr", "--base=main").stdout
    assert cli.json("--base=main", "--head=HEAD", verb="pr")["applications"] == []
    assert shell("git", "status", "--short") == status


@pytest.mark.parametrize(("merged", "code"), [("note", 0), ("blocker", 1), (None, 0)])
def test_a_severity_comes_from_the_base(repo, merged, code):
    repo.app("db", [o.account()], destination={"name": "east", "namespace": "demo"})
    write("planner.yaml", {"severity": {"destination-changed": merged}} if merged else {})
    repo.branch()
    write("planner.yaml", {"severity": {"destination-changed": "note"}})
    repo.app("db", destination={"name": "west", "namespace": "demo"})
    ((_, severity, _, _),) = findings(repo.report("--fail-on=blocker", code=code))
    assert severity == (merged or "warning")


def test_a_severity_for_no_rule_is_told(cli):
    write("planner.yaml", {"severity": {"data-los": "note"}})
    assert "Did you mean `data-loss`" in str(cli.plan([o.account()], [o.account()])["not_checked"])


@pytest.mark.needs("helm")
@pytest.mark.parametrize(
    ("values", "prune", "severity"),
    [
        ({"enable": True}, True, "blocker"),
        ({"enable": True}, False, "warning"),
        ({"enabled": False}, True, "note"),
    ],
)
def test_the_only_workload_goes(repo, values, prune, severity):
    chart("shop", "1.0.0", SWITCHED, {"web": {"enabled": True}})
    repo.app("shop", prune=prune)
    repo.branch()
    write("shop/values.yaml", {"web": values})
    found = {rule: level for level, rule in repo.rules()["shop"]}
    assert found.get("workloads-pruned") == severity


@pytest.mark.needs("helm")
@pytest.mark.parametrize(
    ("file", "values", "verdict"),
    [
        ("part.json", {"limits": {"size": "big"}}, "blocked"),
        ("part.json", {"limits": {"size": 2}}, "safe"),
        ("absent.json", {"limits": {"size": 2}}, "review"),
        ("absent.json", {"count": "many"}, "blocked"),
        ("absent.json", {"count": 2}, "safe"),
    ],
)
def test_a_schema_with_a_remote_part(repo, tmp_path_factory, file, values, verdict):
    served = tmp_path_factory.mktemp("schemas")
    write(served / "part.json", json.dumps({"properties": {"size": {"type": "integer"}}}))
    with serving(partial(Files, directory=str(served))) as server:
        fields = {"count": {"type": "integer"}, "limits": {"$ref": f"{server.url}/{file}"}}
        chart("shop", "1.0.0", [o.account()])
        write("shop/values.schema.json", json.dumps({"properties": fields}))
        repo.app("shop")
        repo.branch()
        repo.app("shop", source=o.folder_source("shop", helm={"valuesObject": values}))
        assert repo.entries(code=None)["shop"]["verdict"] == verdict


@pytest.mark.parametrize(
    ("kept", "is_broken"), [({"other": "a"}, True), ({"password": "a"}, False)]
)
def test_a_key_that_another_application_reads(repo, kept, is_broken):
    def secret(keys):
        return o.thing("v1", "Secret", "creds", data=dict.fromkeys(keys, "YQ=="))

    repo.app("platform", [secret(["password", "other"])])
    repo.app("shop", [o.deployment(container=o.reads("creds"))])
    repo.branch()
    write("platform/all.yaml", [secret(kept)])
    assert (("blocker", "breaks-other-application") in repo.rules()["platform"]) == is_broken


@pytest.mark.parametrize(("name", "is_refused"), [("abxq7z", True), ("abc", False)])
def test_a_narrower_pattern_is_tried_on_other_applications(repo, name, is_refused):
    def crd(pattern):
        return o.crd({"properties": {"name": {"type": "string", "pattern": pattern}}})

    repo.app("platform", [crd("^[a-z0-9]+$")])
    repo.app("shop", [o.widget(name="w") | {"spec": {"name": name}}])
    commit()
    repo.branch()
    write("platform/all.yaml", [crd("^([a-pr-z0-9]|q+[a-pr-z0-689]|q+$)+$")])
    assert (("blocker", "breaks-other-application") in repo.rules()["platform"]) == is_refused


@pytest.mark.parametrize(("target", "is_green"), [("link.yaml", False), ("absent.yaml", True)])
def test_a_link_that_leads_back_to_itself(repo, target, is_green):
    repo.app("shop", [o.config_map()])
    repo.branch()
    Path("shop/link.yaml").symlink_to(target)
    assert (repo.report(code=None)["verdict"] == "safe") == is_green
    assert (repo.check(code=None)["verdict"] == "safe") == is_green
