import json
import os
import shlex
import shutil
from pathlib import Path

import pytest

from tests.support import objects as o
from tests.support.cli import Plan, shell, write
from tests.support.servers import chart, commit

pytestmark = pytest.mark.needs("helm", "kustomize")
ONE, TWO = [o.config_map(a="1")], [o.config_map(a="2")]
SHOWS = (
    "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: shown}\ndata: {a: {{ quote .Values.a }} }\n"
)
REMOVED = {("blocker", "application-removed"), ("blocker", "data-loss")}


def fields(entries):
    return {name: Plan(entry["plan"]).fields.get("data.a") for name, entry in entries.items()}


def remote(url, version, **more):
    return {"repoURL": url, "chart": "mailroom", "targetRevision": version, **more}


def test_each_kind_of_input_and_only_the_affected(repo):
    def fleet(value):
        values = {"repoURL": o.REPOSITORY, "ref": "values"}
        repo.app("plain", [o.config_map(a=value)])
        repo.app("inline", source=o.folder_source("chart", helm={"valuesObject": {"a": value}}))
        repo.app(
            "file",
            sources=[
                o.folder_source("chart", helm={"valueFiles": ["$values/values/a.yaml"]}),
                values,
            ],
        )
        write("values/a.yaml", {"a": value})
        write("base/all.yaml", [o.config_map(a=value)])
        chart("library", "1.0.0", [o.config_map(a=value)], name="library")

    chart("chart", "1.0.0", SHOWS)
    chart(
        "umbrella",
        "1.0.0",
        "",
        dependencies=[{"name": "library", "version": "*", "repository": "file://../library"}],
    )
    write("base/kustomization.yaml", {"resources": ["all.yaml"]})
    write("overlay/kustomization.yaml", {"resources": ["../base"]})
    Path("linked").mkdir()
    Path("linked/all.yaml").symlink_to("../plain/all.yaml")
    for name in ("overlay", "umbrella", "linked"):
        repo.app(name)
    repo.app("untouched", source=o.folder_source("chart"))
    repo.app("pinned", source=o.folder_source("plain", targetRevision="release"))
    fleet("1")
    repo.branch()
    fleet("2")
    assert fields(repo.entries()) == dict.fromkeys(
        ("file", "inline", "linked", "overlay", "plain", "umbrella"), ("1", "2")
    )


def test_the_merge_base_counts_and_the_work_tree_is_left_alone(repo, cli):
    repo.app("mine", ONE)
    repo.app("theirs", ONE)
    repo.branch()
    write("mine/all.yaml", TWO)
    commit()
    shell("git", "switch", "--quiet", "main")
    write("theirs/all.yaml", TWO)
    commit()
    write("mine/all.yaml", "not: [committed")
    assert cli.run("pr", "--base=main", "--head=change").stdout.startswith(
        "✅ `mine`: safe. 1 updated;"
    )
    assert shell("git", "status", "--porcelain") == " M mine/all.yaml\n"
    assert "fetch the whole history" in cli.error("pr", "--base=absent")


def test_a_bump_and_the_command_that_its_comment_prints(repo, cli, mailroom):
    repo.app("mail", source=remote(mailroom.url, "1.0.0"))
    repo.branch()
    repo.app("mail", source=remote(mailroom.url, "2.0.0"))
    report = repo.run("--fail-on=blocker", code=1).stdout
    assert "`mail` `1.0.0` → `2.0.0`: blocked" in report
    cli.run(*shlex.split(next(line for line in report.splitlines() if "planner apply" in line))[1:])
    assert repo.entries("--fail-on=blocker")["mail"]["verdict"] == "review"


def test_an_umbrella_charts_dependency(repo, mailroom):
    def umbrella(version):
        chart(
            "mail",
            "0.1.0",
            "",
            dependencies=[{"name": "mailroom", "version": version, "repository": mailroom.url}],
        )

    repo.app("mail")
    umbrella("1.0.0")
    repo.branch()
    umbrella("2.0.0")
    plan = repo.entries()["mail"]["plan"]
    assert (plan["from"], plan["to"], plan["verdict"]) == ("1.0.0", "2.0.0", "blocked")


def test_a_sync_policy(repo):
    objects = [o.huge_crd()]
    repo.app("big", objects, options=["ServerSideApply=true"])
    repo.branch()
    repo.app("big")
    (finding,) = repo.entries()["big"]["plan"]["findings"]
    assert (finding["rule"], finding["new"]) == ("too-large-to-apply", True)


def test_added_removed_and_renamed(repo):
    for name, finalizer in (("cascading", True), ("orphaning", False), ("before", True)):
        repo.app(name, [o.claim(name)], finalizer=finalizer)
    repo.app("moved", ONE)
    repo.branch()
    shutil.rmtree("apps")
    repo.app("after", source=o.folder_source("before"), finalizer=True)
    repo.app("moved", file="apps/team/moved.yaml")
    repo.app("fresh", TWO)
    entries = repo.entries()
    assert {name: (e["status"], e["verdict"]) for name, e in entries.items()} == {
        "after": ("renamed", "blocked"),
        "cascading": ("removed", "blocked"),
        "fresh": ("added", "safe"),
        "orphaning": ("removed", "safe"),
    }
    assert (
        "deletes `PersistentVolumeClaim demo/cascading`"
        in entries["cascading"]["plan"]["findings"][0]["message"]
    )


def test_another_spelling_of_the_destination_deletes_nothing(repo):
    repo.app("db", [o.claim()], finalizer=True)
    repo.branch()
    repo.app("db", finalizer=True, destination={"name": "east", "namespace": "demo"})
    assert repo.rules() == {"db": {("warning", "destination-changed")}}
    write("clusters.yaml", "- {name: east, server: 'https://kubernetes.default.svc'}")
    assert repo.rules("--clusters=clusters.yaml") == {"db": set()}


def application_set(name, clusters, source):
    spec = o.application(source=source, destination={"name": "{{cluster}}", "namespace": "demo"})[
        "spec"
    ]
    generators = [{"list": {"elements": [{"cluster": cluster} for cluster in clusters]}}]
    body = {
        "generators": generators,
        "template": {"metadata": {"name": "db-{{cluster}}"}, "spec": spec},
    }
    write("apps/set.yaml", o.thing("argoproj.io/v1alpha1", "ApplicationSet", name, spec=body))


def test_an_application_set_that_shrinks_or_is_renamed(repo):
    write("db/all.yaml", [o.claim()])
    application_set("all", ["east", "west"], o.folder_source("db"))
    repo.branch()
    application_set("all", ["east"], o.folder_source("db"))
    assert repo.rules() == {"db-west": REMOVED}
    application_set("other", ["east", "west"], o.folder_source("db"))
    assert repo.rules() == {
        name: {("blocker", "application-removed")} for name in ("db-east", "db-west")
    }


def test_identical_inputs_are_rendered_and_shown_once(
    repo, mailroom, monkeypatch, tmp_path_factory
):
    def fleet(version):
        application_set("all", "abcd", remote(mailroom.url, version, helm={"releaseName": "mail"}))

    fleet("1.0.0")
    repo.branch()
    fleet("2.0.0")
    spy = tmp_path_factory.mktemp("spy")
    write(spy / "helm", f'#!/bin/sh\necho "$1" >> {spy}/calls\nexec {shutil.which("helm")} "$@"\n')
    (spy / "helm").chmod(0o755)
    monkeypatch.setenv("PATH", f"{spy}:{os.environ['PATH']}")
    report = repo.run().stdout
    assert (report.count("###"), report.count("planner apply")) == (1, 4)
    assert (spy / "calls").read_text().split().count("template") == 2
    shards = [set(repo.entries(f"--shard={k}/3")) for k in (1, 2, 3)]
    assert sorted(name for shard in shards for name in shard) == [
        "db-a",
        "db-b",
        "db-c",
        "db-d",
    ] and all(shards)


@pytest.mark.parametrize("with_root", [True, False])
def test_the_children_of_a_chart_of_applications(repo, with_root):
    child = json.dumps(
        o.application("child", source=o.folder_source("{{ .Values.path }}")), indent=1
    )
    write("one/all.yaml", ONE)
    write("two/all.yaml", TWO)
    chart("root", "1.0.0", child, "path: one\n")
    if with_root:
        repo.app("root")
    repo.branch()
    write("one/all.yaml", [o.config_map(a="3")])
    assert fields(repo.entries()) == {"child": ("1", "3")}
    write("root/values.yaml", "path: two\n")
    assert fields(repo.entries()) == {"child": ("1", "2")}


@pytest.mark.parametrize("how", ["unlisted", "moved", "root removed"])
def test_an_application_that_its_parent_drops(repo, how):
    repo.app("root", source=o.folder_source("apps"), file="root.yaml", finalizer=True)
    repo.app("db", [o.claim()], finalizer=True)
    repo.app("web", ONE)
    if how == "unlisted":
        write("apps/kustomization.yaml", {"resources": ["db.yaml", "web.yaml"]})
    repo.branch()
    if how == "unlisted":
        write("apps/kustomization.yaml", {"resources": ["web.yaml"]})
    elif how == "moved":
        Path("apps/db.yaml").rename("disabled.yaml")
    else:
        Path("root.yaml").unlink()
    assert repo.rules()["db"] == REMOVED


@pytest.mark.parametrize(
    ("brought", "user"),
    [
        ([o.crd()], o.widget()),
        ([o.issuer("own")], o.certificate("tls", "own")),
        ([o.webhook("secrets", "")], o.secret()),
    ],
)
def test_one_application_needs_what_another_brings(repo, brought, user):
    repo.app("first", ONE)
    repo.app("second", [o.account()])
    repo.branch()
    write("first/more.yaml", brought)
    write("second/more.yaml", [user])
    assert repo.rules() == {"first": set(), "second": {("warning", "application-order")}}
    assert repo.rules("--shard=2/2") == {"second": {("warning", "application-order")}}
    repo.app("first", destination={"name": "elsewhere", "namespace": "demo"})
    unmet = {("warning", "dangling-reference")} if user["kind"] == "Certificate" else set()
    assert repo.rules()["second"] == unmet


def test_an_object_that_moves_must_not_be_pruned_on_the_way(repo):
    user = o.deployment(**o.mounts("data", "persistentVolumeClaim"))
    repo.app("giver", [o.claim(), user])
    repo.app("taker", ONE)
    repo.branch()
    write("giver/all.yaml", [user])
    write("taker/claim.yaml", [o.claim()])
    assert repo.rules() == {"giver": {("blocker", "object-moved")}, "taker": set()}
    assert "Prune=false" in repo.run().stdout


def test_what_cannot_be_planned_does_not_stop_the_others(repo):
    for name in ("good", "broken", "jsonnet"):
        repo.app(name, ONE)
    repo.branch()
    write("good/all.yaml", TWO)
    write("broken/all.yaml", "apiVersion: v1\nkind: Secret\nmetadata: {}\n")
    write("jsonnet/more.jsonnet", "{}")
    write("planner.yaml", "accept: 1\n")
    verdicts = {name: entry["verdict"] for name, entry in repo.entries(code=2).items()}
    assert verdicts == {
        "good": "safe",
        **dict.fromkeys(("broken", "jsonnet", "planner.yaml"), "not planned"),
    }


def test_what_may_have_been_missed_is_said(repo):
    repo.app(
        "mirrored",
        ONE,
        source=o.folder_source("mirrored", repoURL="https://mirror.example.com/gitops"),
    )
    repo.branch()
    write("mirrored/all.yaml", TWO)
    assert repo.run().stdout.startswith("❓") and "--repo-url" in repo.run().stdout
    assert list(repo.entries("--repo-url=https://mirror.example.com/gitops.git")) == ["mirrored"]


def test_a_standing_warning_counts_only_if_each_sync_does_its_damage(repo):
    repo.app("scaled", [o.changed(o.deployment(), spec__replicas=2), o.autoscaler()])
    repo.app("hooked", [o.hook(o.secret(a="b")), o.deployment(**o.mounts("creds"))])
    repo.branch()
    write("scaled/more.yaml", ONE)
    report = repo.run("--fail-on=warning").stdout
    assert report.index("<details>") < report.index("controller-owned-field")
    write("hooked/more.yaml", TWO)
    report = repo.run("--fail-on=warning", code=1).stdout
    assert report.index("hook-deletes-resource") < report.index("<details>")


def test_only_a_new_mistake_in_an_application_stops_its_plan(repo):
    repo.app("old", [o.config_map(a="1")], syncOptions=[])
    repo.app("new", [o.config_map(a="1")])
    repo.branch()
    for name in ("old", "new"):
        repo.app(name, [o.config_map(a="2")], syncOptions=[], prune=False)
    planned, refused = sorted(repo.entries(code=2).values(), key=lambda entry: bool(entry["error"]))
    assert (planned["application"], planned["verdict"]) == ("old", "safe")
    assert "apps/new.yaml:18: `syncOptions` does nothing here" in refused["error"]


@pytest.mark.parametrize(("policy", "is_held"), [("sync", False), ("create-update", True)])
def test_a_set_that_may_not_delete_keeps_its_application(repo, policy, is_held):
    def generate(*names):
        template = {
            "metadata": {"name": "{{name}}"},
            "spec": o.application(source=o.folder_source("{{name}}"))["spec"],
        }
        spec = {
            "generators": [{"list": {"elements": [{"name": name} for name in names]}}],
            "template": template,
            "syncPolicy": {"applicationsSync": policy},
        }
        write("set.yaml", o.thing("argoproj.io/v1alpha1", "ApplicationSet", "all", spec=spec))

    for name in ("shop", "blog"):
        write(f"{name}/all.yaml", [o.config_map(name)])
    generate("shop", "blog")
    repo.branch()
    generate("shop")
    said = repo.run().stdout
    assert ("is not deleted" in said, "application-removed" in said) == (is_held, not is_held)
