"""What was not seen is said, and is not green."""

from pathlib import Path

import pytest

from tests.support import objects as o
from tests.support.cli import shell, write
from tests.support.servers import chart

SET = o.thing(
    "argoproj.io/v1alpha1",
    "ApplicationSet",
    "all",
    spec={"generators": [{"pullRequest": {}}], "template": {"metadata": {"name": "a"}}},
)


@pytest.mark.parametrize(
    ("name", "content", "is_listed"),
    [
        ("other/all.yaml", [o.account()], True),
        ("other/values-prod.yaml", {"size": 1}, True),
        ("shop/below/all.yaml", [o.account()], True),
        ("docs/sample.yaml", [o.account()], False),
        ("README.md", "kind: Example\napiVersion: v1\n", False),
        (".github/kind.yaml", [o.account()], False),
        ("renovate.json", "{}", False),
    ],
)
def test_a_file_that_no_application_reads(repo, name, content, is_listed):
    repo.app("shop", [o.config_map()])
    write("planner.yaml", {"ignore": ["docs"]})
    repo.branch()
    write(name, content)
    assert repo.report("--fail-on=blocker")["unread_files"] == [name] * is_listed
    said = repo.run("--fail-on=warning", code=int(is_listed)).stdout
    assert ("✅" in said.splitlines()[0], name in said) == (not is_listed, is_listed)


@pytest.mark.needs("helm")
def test_a_values_file_in_a_chart_that_nobody_names(repo):
    chart("shop", "1.0.0", [o.config_map()])
    repo.app("shop")
    repo.branch()
    write("shop/values-east.yaml", {"size": 2})
    assert repo.report()["unread_files"] == ["shop/values-east.yaml"]


@pytest.mark.needs("kustomize")
def test_what_a_root_has_beside_applications(repo):
    repo.app("shop", [o.config_map()])
    write("apps/kustomization.yaml", {"resources": ["shop.yaml", "more.yaml"]})
    write("apps/more.yaml", [o.config_map(a="1")])
    repo.branch()
    write("apps/more.yaml", [o.config_map(a="2")])
    assert repo.report()["unread_files"] == ["apps/more.yaml"]


def test_a_pull_request_cannot_exempt_its_own_files(repo):
    repo.app("shop", [o.config_map()])
    repo.branch()
    write("planner.yaml", {"ignore": ["**"]})
    write("other/all.yaml", [o.account()])
    assert repo.report()["verdict"] == "review"


@pytest.mark.parametrize("ignore", [[], ["set.yaml"], ["ApplicationSet/all"]])
def test_a_set_that_cannot_be_expanded(repo, ignore):
    repo.app("shop", [o.config_map()])
    write("set.yaml", SET)
    write("planner.yaml", {"ignore": ignore})
    repo.branch()
    write("shop/all.yaml", [o.config_map(a="b")])
    report = repo.report("--fail-on=warning")
    assert [gap["counts"] for gap in report["gaps"]] == ([] if ignore else [False])
    assert ("does not reach `ApplicationSet/all`" in repo.run().stdout) == (not ignore)
    code, verdict = (0, "safe") if ignore else (1, "not planned")
    assert repo.check("--fail-on=blocker", code=code)["verdict"] == verdict


def previews(path="previews/{{branch}}"):
    spec = o.application(source=o.folder_source(path))["spec"]
    template = {"metadata": {"name": "pr-{{number}}"}, "spec": spec}
    return o.changed(SET, spec__template=template)


@pytest.mark.parametrize(
    ("file", "counts"),
    [("previews/one/all.yaml", True), ("set.yaml", True), ("shop/all.yaml", False)],
)
def test_a_gap_counts_if_the_change_reaches_into_it(repo, file, counts):
    repo.app("shop", [o.config_map()])
    write("previews/one/all.yaml", [o.config_map()])
    write("set.yaml", previews())
    repo.branch()
    write(file, o.noted(previews(), {"a": "b"}) if file == "set.yaml" else [o.config_map(a="b")])
    report = repo.report("--fail-on=blocker", code=2 if counts else 0)
    (gap,) = report["gaps"]
    assert (gap["reason"], gap["counts"]) == ("unexpanded-set", counts)
    assert gap["scope"]["applications"] == ["pr-*"] and "previews/one" in gap["scope"]["files"]


@pytest.mark.parametrize("is_merged", [True, False])
def test_stand_ins_for_a_generator_come_from_the_base(repo, is_merged):
    stand_ins = {"generators": {"ApplicationSet/all": [{"number": "1", "branch": "one"}]}}
    write("previews/one/all.yaml", [o.claim(), o.account()])
    write("set.yaml", previews())
    write("planner.yaml", stand_ins if is_merged else {})
    repo.branch()
    write("planner.yaml", stand_ins)
    write("previews/one/all.yaml", [o.account()])
    report = repo.report(code=0 if is_merged else 2)
    assert report["verdict"] == ("blocked" if is_merged else "not planned")


@pytest.mark.parametrize("is_new", [True, False])
def test_an_unreadable_file_counts_only_for_the_branch_that_brings_it(repo, is_new):
    broken = "apiVersion: argoproj.io/v1alpha1\nkind: Application\nspec: [\n"
    repo.app("shop", [o.config_map()])
    write("apps/other.yaml", "" if is_new else broken)
    repo.branch()
    write("apps/other.yaml", broken)
    write("shop/all.yaml", [o.config_map(a="b")])
    (gap,) = repo.report("--fail-on=warning", code=2 if is_new else 0)["gaps"]
    assert (gap["reason"], gap["counts"]) == ("unreadable-file", is_new)


NEEDS_A_SIZE = """apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data: {size: "{{ required "size" .Values.size }}"}
"""


def two_environments(repo):
    """One of them is broken."""
    chart("shop", "1.0.0", NEEDS_A_SIZE)
    for name, values in (("east", {"size": 1}), ("west", {"sise": 1})):
        write(f"shop/values-{name}.yaml", values)
        source = o.folder_source("shop", helm={"valueFiles": [f"values-{name}.yaml"]})
        repo.app(name, source=source, destination={"name": name, "namespace": "demo"})
    repo.branch()


@pytest.mark.needs("helm")
def test_an_application_that_is_broken_already_and_is_not_reached(repo):
    two_environments(repo)
    write("shop/values-east.yaml", {"size": 2})
    report = repo.report("--fail-on=warning")
    assert [entry["application"] for entry in report["applications"]] == ["east"]
    assert report["gaps"] == []


def test_an_application_that_is_broken_already_and_gets_only_a_comment(repo):
    repo.app("west", [o.thing("extensions/v1beta1", "Ingress", "web")])
    repo.branch()
    write("west/all.yaml", "# Ours.\n" + Path("west/all.yaml").read_text())
    report = repo.report("--fail-on=warning")
    assert report["applications"] == []
    assert [(gap["reason"], gap["name"]) for gap in report["gaps"]] == [
        ("broken-application", "west")
    ]


@pytest.mark.needs("helm")
def test_an_application_that_is_broken_already_and_is_reached(repo):
    two_environments(repo)
    write("shop/values-west.yaml", {"sise": 2})
    assert repo.entries(code=2)["west"]["error"]


@pytest.mark.needs("helm")
def test_an_application_that_the_branch_mends_passes(repo):
    two_environments(repo)
    write("shop/values-west.yaml", {"size": 1})
    assert repo.entries("--fail-on=warning")["west"]["verdict"] == "safe"


@pytest.mark.parametrize("is_listed", [True, False])
def test_a_root_that_the_branch_deletes(repo, is_listed):
    repo.app("shop", [o.config_map()])
    write("old/all.yaml", "# nothing\n")
    write("planner.yaml", {"roots": [{"path": "old"}]})
    repo.branch()
    shell("git", "rm", "-rq", "old")
    write("planner.yaml", {"roots": [{"path": "old"}] if is_listed else []})
    gaps = repo.report("--fail-on=blocker", code=int(is_listed))["gaps"]
    assert [gap["reason"] for gap in gaps] == (["absent-root"] if is_listed else [])


def test_no_application_at_all(repo):
    repo.branch()
    write("notes.txt", "a")
    assert "No Application was found" in repo.run("--fail-on=blocker", code=1).stdout


@pytest.mark.parametrize(("revision", "is_named"), [("release", True), ("v1.0.0", False)])
def test_a_source_at_another_revision(repo, revision, is_named):
    repo.app("shop", [o.config_map()], o.folder_source("shop", targetRevision=revision))
    repo.branch()
    shell("git", "branch" if is_named else "tag", revision)
    write("shop/all.yaml", [o.config_map(a="b")])
    said = repo.run("--fail-on=warning").stdout
    assert (f"synced from `{revision}`" in said, "✅" in said) == (is_named, not is_named)


@pytest.mark.parametrize(("file", "counts"), [("wiki/all.yaml", True), ("shop/all.yaml", False)])
def test_a_set_of_every_folder_counts_for_a_file_that_nothing_else_reads(repo, file, counts):
    every = {"git": {"repoURL": "https://127.0.0.1:1/a.git", "directories": [{"path": "*"}]}}
    repo.app("shop", [o.config_map()])
    write("wiki/all.yaml", [o.config_map()])
    write("set.yaml", o.changed(previews("{{path}}"), spec__generators=[every]))
    repo.branch()
    write(file, [o.config_map(a="b")])
    (gap,) = repo.report("--fail-on=blocker", code=2 if counts else 0)["gaps"]
    assert gap["counts"] == counts


@pytest.mark.needs("kustomize", "git")
def test_a_base_that_cannot_be_fetched_is_named_as_the_cause(repo):
    write("base/kustomization.yaml", {"resources": ["https://127.0.0.1:1/a/b.git//c?ref=v1"]})
    repo.app("shop", source=o.folder_source("shop"))
    write("shop/kustomization.yaml", {"resources": ["../base"]})
    repo.branch()
    write("shop/kustomization.yaml", {"resources": ["../base"], "namePrefix": "a-"})
    (entry,) = repo.report(code=2)["applications"]
    assert "unable to access" in entry["error"] and "must resolve to a file" not in entry["error"]
    assert "planner-" not in entry["error"]
