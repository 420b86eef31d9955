"""What was not seen is said, and is not green."""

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
    code, verdict = (0, "safe") if ignore else (1, "not planned")
    assert repo.report("--fail-on=blocker", code=code)["verdict"] == verdict
    assert repo.check("--fail-on=blocker", code=code)["verdict"] == verdict
    assert repo.run().stdout.startswith("✅" if ignore else "## ❓")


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
