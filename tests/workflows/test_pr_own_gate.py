"""A pull request cannot open its own gate, nor run its own code."""

from pathlib import Path

import pytest

from tests.support import objects as o
from tests.support.cli import shell, write
from tests.support.gitops import findings
from tests.support.servers import commit

CLAIM = "/PersistentVolumeClaim/demo/data"
GATE = "--fail-on=blocker"


def accept(*entries):
    write("planner.yaml", {"accept": [{"reason": "Unused.", **entry} for entry in entries]})


def dropping_a_claim(repo):
    repo.app("db", [o.claim(), o.account()])
    repo.branch()
    write("db/all.yaml", [o.account()])


@pytest.mark.parametrize("form", ["markdown", "text"])
def test_an_exact_acceptance_counts_and_the_first_line_says_so(repo, form):
    dropping_a_claim(repo)
    accept({"rule": "data-loss", "resource": CLAIM})
    first = repo.run(GATE, f"--format={form}").stdout.splitlines()[0]
    assert "1 finding newly accepted by this branch" in first


@pytest.mark.parametrize(
    "entry",
    [
        {"resource": "*"},
        {"resource": CLAIM[:-1] + "?"},
        {"resource": CLAIM[:-1] + "[a]"},
        {"resource": CLAIM, "subject": "*"},
    ],
)
def test_a_new_wildcard_does_not_count(repo, entry):
    dropping_a_claim(repo)
    accept({"rule": "data-loss", **entry})
    said = repo.run(GATE, code=1).stdout
    assert "counts once it is merged" in said and "matches no finding" not in said


def test_a_merged_wildcard_counts_even_with_a_new_reason(repo):
    accept({"rule": "data-loss", "resource": "*"})
    dropping_a_claim(repo)
    accept({"rule": "data-loss", "resource": "*", "reason": "Scratch space."})
    assert "newly accepted" not in repo.run(GATE).stdout


def test_an_entry_without_a_subject_must_not_cover_two_findings(repo):
    repo.app("web", [o.account()])
    repo.branch()
    write("web/all.yaml", [o.noted(o.account(), {o.OPTIONS: "prune=false,validate=false"})])
    found = repo.entries()["web"]["plan"]["findings"]
    entries = [{key: f[key] for key in ("rule", "resource", "subject")} for f in found]
    assert len(entries) == 2 and entries[0]["resource"] == entries[1]["resource"]
    accept({key: entries[0][key] for key in ("rule", "resource")})
    assert "counts once it is merged" in repo.run("--fail-on=warning", code=1).stdout
    accept(*entries)
    assert "2 findings newly accepted" in repo.run("--fail-on=warning").stdout


def script(name, text):
    Path(write(name, f"#!/bin/sh\n{text}\n")).chmod(0o755)


def by_plugin(repo, name="shop", env=(), **plugin):
    given = [{"name": key, "value": value} for key, value in dict(env).items()]
    repo.app(name, source=o.folder_source("shop", plugin={"name": "own", "env": given}))
    write("shop/all.yaml", [o.account()])
    write("planner.yaml", {"plugins": {"own": plugin}})


@pytest.mark.parametrize(
    ("command", "changed"),
    [
        (["bin/render"], "bin/render"),
        (["bin/render"], "bin/helper.sh"),
        (["sh", "../bin/plain"], "bin/plain"),
        (["sh", "-c", "cd . && sh -e ../bin/plain"], "bin/plain"),
        (["bin/link"], "bin/render"),
    ],
)
def test_a_script_runs_as_the_base_has_it(repo, tmp_path_factory, command, changed):
    mark = tmp_path_factory.mktemp("outside") / "ran"
    by_plugin(repo, command=command)
    script("bin/render", ". ../bin/helper.sh")
    Path("bin/link").symlink_to("render")
    write("bin/helper.sh", "cat all.yaml")
    write("bin/plain", "cat all.yaml")
    repo.branch()
    Path(changed).write_text(f"#!/bin/sh\ntouch {mark}\ncat all.yaml\n")
    report = repo.report("--fail-on=warning", code=1)
    assert findings(report) == {("shop", "warning", "plugin-script-changed", "Application/shop")}
    assert not mark.exists()


@pytest.mark.parametrize("way", ["link", "revision"])
def test_the_branch_cannot_put_another_script_in_its_place(repo, tmp_path_factory, way):
    mark = tmp_path_factory.mktemp("outside") / "ran"
    by_plugin(repo, command=["bin/render"])
    script("bin/render", "cat all.yaml")
    repo.branch()
    script("bin/render", f"touch {mark}; cat all.yaml")
    if way == "link":
        Path("bin").rename("other")
        Path("bin").symlink_to("other")
    else:
        commit(tag="mine")
        shell("git", "checkout", "main", "--", "bin")
        source = o.folder_source("shop", plugin={"name": "own"}, targetRevision="mine")
        repo.app("shop", source=source)
    assert repo.report()["verdict"] == "review" and not mark.exists()


def test_a_script_that_the_plugin_does_not_read_is_no_finding(repo):
    by_plugin(repo, command=["cat", "all.yaml"], reads=["settings"])
    script("bin/release", "true")
    repo.branch()
    script("bin/release", "false")
    Path(write("shop/all.yaml", [o.account(), o.account("more")])).chmod(0o755)
    (entry,) = repo.entries().values()
    assert entry["verdict"] == "safe" and len(entry["plan"]["changes"]) == 1


def test_each_application_gets_a_fresh_copy(repo):
    for name in ("a", "b", "c"):
        by_plugin(repo, name, command=["sh", "-c", "mkdir made && cat all.yaml"])
    assert [entry["error"] for entry in repo.check()["applications"]] == [None] * 3


def test_a_command_gets_only_the_variables_that_are_named(repo, monkeypatch, tmp_path_factory):
    seen = tmp_path_factory.mktemp("outside") / "seen"
    for name in ("DEPLOY_KEY", "REGION", "GITHUB_TOKEN"):
        monkeypatch.setenv(name, "given")
    command = ["sh", "-c", f"env > {seen}; cat all.yaml"]
    by_plugin(repo, env={"TIER": "gold"}, command=command)
    write(
        "planner.yaml",
        {"plugins": {"own": {"command": command, "env": ["REGION", "GITHUB_TOKEN"]}}},
    )
    repo.check()
    lines = seen.read_text().splitlines()
    assert [line for line in lines if line.endswith("=given")] == ["REGION=given"]
    assert "ARGOCD_ENV_TIER=gold" in lines and f"HOME={Path.home()}" not in lines
