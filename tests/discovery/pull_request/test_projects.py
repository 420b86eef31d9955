"""AppProjects that the repository defines."""

from pathlib import Path

import pytest

from tests.support import objects as o
from tests.support.cli import write
from tests.support.gitops import findings
from tests.support.servers import commit

ANYWHERE = [{"server": "*", "namespace": "*"}]
NAMESPACES = [{"group": "", "kind": "Namespace"}]
DENIED = {("shop", "blocker", "project-denies", "Namespace/more")}


def project(**spec):
    spec = {"sourceRepos": ["*"], "destinations": ANYWHERE, **spec}
    return o.thing("argoproj.io/v1alpha1", "AppProject", "retail", spec=spec)


@pytest.fixture
def retail(repo):
    write("projects/retail.yaml", project(clusterResourceWhitelist=NAMESPACES))
    repo.app("shop", [o.account(), o.namespace("more")], project="retail")
    repo.app("till", [o.account("till")], project="retail")
    repo.branch()


def test_a_narrowed_project_is_judged_against_the_applications_that_it_hurts(repo, retail):
    write("projects/retail.yaml", project())
    report = repo.report("--fail-on=blocker", code=1)
    assert findings(report) == DENIED and len(report["applications"]) == 1


def test_a_widened_project_affects_nothing_and_counts_as_read(repo, retail):
    write(
        "projects/retail.yaml",
        project(clusterResourceWhitelist=[*NAMESPACES, {"group": "*", "kind": "*"}]),
    )
    report = repo.report("--fail-on=warning")
    assert (report["applications"], report["unread_files"]) == ([], [])


def test_a_deleted_project_and_one_that_only_moves(repo, retail):
    Path("projects/retail.yaml").rename("projects/all.yaml")
    assert repo.report()["applications"] == []
    Path("projects/all.yaml").unlink()
    assert {found[:3] for found in findings(repo.report())} == {
        (name, "blocker", "project-denies") for name in ("shop", "till")
    }


def test_a_new_source_is_denied(repo, retail):
    write(
        "projects/retail.yaml",
        project(clusterResourceWhitelist=NAMESPACES, sourceRepos=["https://other.example.com/*"]),
    )
    assert ("till", "blocker", "project-denies", "Application/till") in findings(repo.report())


def test_one_pull_request_may_allow_what_it_adds(repo):
    write("projects/retail.yaml", project())
    repo.app("shop", [o.account()], project="retail")
    repo.branch()
    write("shop/more.yaml", o.namespace("more"))
    assert findings(repo.report()) == DENIED
    write("projects/retail.yaml", project(clusterResourceWhitelist=NAMESPACES))
    assert findings(repo.report()) == set()


@pytest.mark.needs("kustomize")
def test_a_project_counts_as_its_application_renders_it(repo):
    write("projects/retail.yaml", project())
    patch = "- {op: add, path: /spec/clusterResourceWhitelist, value: [{group: '*', kind: '*'}]}"
    patches = [{"target": {"kind": "AppProject"}, "patch": patch}]
    write("projects/kustomization.yaml", {"resources": ["retail.yaml"], "patches": patches})
    repo.app("projects")
    repo.app("shop", [o.account()], project="retail")
    repo.branch()
    write("shop/more.yaml", o.namespace("more"))
    assert findings(repo.report()) == set()
    write("projects/kustomization.yaml", {"resources": ["retail.yaml"]})
    assert findings(repo.report()) >= DENIED


def test_with_global_projects_that_were_not_seen_nothing_is_denied(repo):
    write("projects/retail.yaml", project())
    write(
        "argocd/values.yaml", "configs:\n  cm:\n    globalProjects: |\n      - projectName: all\n"
    )
    repo.app("shop", [o.account()], project="retail")
    repo.branch()
    write("shop/more.yaml", o.namespace("more"))
    assert findings(repo.report()) == set()


def test_a_project_that_denies_what_runs_today_does_not_fail_the_pull_request(repo):
    write("projects/retail.yaml", project())
    repo.app("shop", [o.namespace("more")], project="retail")
    repo.branch()
    write("shop/more.yaml", o.account())
    assert repo.report("--fail-on=warning")["verdict"] == "safe"


@pytest.mark.parametrize("naming", ["--app=shop", "--application=apps/shop.yaml"])
def test_a_plan_finds_it_in_the_checkout(repo, cli, naming):
    write("projects/retail.yaml", project())
    repo.app("shop", [o.account()], project="retail")
    commit()
    write("shop/more.yaml", o.namespace("more"))
    assert cli.json(naming, "--base=HEAD", "--to=HEAD").alarms == {found[1:] for found in DENIED}


def test_a_misspelt_project(repo, retail):
    repo.app("till", project="retial")
    assert findings(repo.report()) == {("till", "warning", "project-denies", "Application/till")}
    repo.app("till", project="default")
    repo.app("mail", [o.account("mail")], project="made-elsewhere")
    assert findings(repo.report()) == set()


@pytest.mark.parametrize(("duration", "hurt"), [("1d", {"till"}), ("1h30m", set())])
def test_a_sync_window_that_cannot_be_read(repo, retail, duration, hurt):
    window = {
        "kind": "deny",
        "schedule": "0 22 * * 1-5",
        "duration": duration,
        "applications": ["t*"],
    }
    write(
        "projects/retail.yaml", project(clusterResourceWhitelist=NAMESPACES, syncWindows=[window])
    )
    assert {name for name, *_ in findings(repo.report())} == hurt


@pytest.mark.parametrize("entry", ["context: 123", "context: ''", "contxt: prod"])
def test_a_context_that_would_be_passed_over_is_an_error(repo, cli, retail, entry):
    write("clusters.yaml", f"- {{name: prod, server: 'https://prod.example.com', {entry}}}\n")
    assert "clusters.yaml" in cli.error("check", "--clusters=clusters.yaml")
    assert "--context is empty" in cli.error("check", "--context=")
