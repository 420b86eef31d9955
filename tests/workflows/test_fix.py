"""`planner pr --fix`, and its push."""

import json
from pathlib import Path

import pytest

from tests.support import objects as o
from tests.support.cli import read, shell, write
from tests.support.servers import chart, commit

pytestmark = pytest.mark.needs("helm")


def git(*words):
    return shell("git", *words).strip()


def mail(repo, url, version, name="mail"):
    own = {"repoURL": url, "chart": "mailroom", "targetRevision": version}
    home = {"server": "https://kubernetes.default.svc", "namespace": name}
    repo.app(name, source={**own, "helm": {"valuesObject": {"replicaCount": 3}}}, destination=home)


@pytest.fixture
def origin(repo, mailroom, tmp_path_factory):
    """It has `main`, and `change` with a bare bump."""
    shell("git", "init", "--quiet", "--bare", bare := str(tmp_path_factory.mktemp("origin")))
    git("remote", "set-url", "--push", "origin", bare)
    mail(repo, mailroom.url, "1.0.0")
    repo.branch()
    mail(repo, mailroom.url, "2.0.0")
    commit()
    git("push", "--quiet", "origin", "main", "change")
    return lambda *words: git("-C", bare, *words)


@pytest.fixture
def in_ci(origin, monkeypatch, tmp_path_factory):
    def start(source="team/gitops"):
        head = {"sha": git("rev-parse", "change"), "ref": "change", "repo": {"full_name": source}}
        event = {"pull_request": {"number": 7, "head": head, "base": {"ref": "main"}}}
        path = write(tmp_path_factory.mktemp("ci") / "event.json", json.dumps(event))
        monkeypatch.setenv("GITHUB_EVENT_PATH", path)
        monkeypatch.setenv("GITHUB_REPOSITORY", "team/gitops")

    return start


def fix(cli, *words, **options):
    return cli.json("--base=main", "--fix", *words, verb="pr", **options)


def test_one_commit_of_its_own_edits_and_then_none(cli, origin):
    start = git("rev-parse", "HEAD")
    write("notes.txt", "mine")
    git("add", "notes.txt")
    report = fix(cli, "--fail-on=blocker")
    assert (report["verdict"], report["edits"]["commit"]) == ("review", git("rev-parse", "HEAD"))
    assert git("log", "-1", "--format=%P %ae %ce").split() == [
        start,
        *["planner@noreply.invalid"] * 2,
    ]
    assert git("show", "--name-only", "--format=") == "apps/mail.yaml"
    assert git("status", "--porcelain") == "A  notes.txt"
    assert read("apps/mail.yaml")[0]["spec"]["source"]["helm"]["valuesObject"]["server"]
    assert fix(cli)["edits"] is None and git("rev-parse", "HEAD~") == start
    assert origin("rev-parse", "change") == start


def test_a_file_with_uncommitted_edits_is_left_alone(cli, origin):
    start, edited = git("rev-parse", "HEAD"), Path("apps/mail.yaml").read_text() + "# mine\n"
    write("apps/mail.yaml", edited)
    report = fix(cli)
    assert report["verdict"] == "blocked" and "cannot take it" in report["edits"]["withheld"]
    assert (git("rev-parse", "HEAD"), Path("apps/mail.yaml").read_text()) == (start, edited)


def test_one_that_cannot_be_mended_does_not_stop_the_others(repo, cli, mailroom):
    mail(repo, mailroom.url, "1.0.0")
    chart("own", "1.0.0", [o.config_map()])
    repo.app("own")
    repo.branch()
    mail(repo, mailroom.url, "2.0.0")
    chart("own", "1.0.1", [o.account(), o.hook(o.job(serviceAccountName="web"))])
    commit()
    report = fix(cli)
    assert [entry["verdict"] for entry in report["applications"]] == ["review", "blocked"]
    assert any(note.startswith("`own` was not mended") for note in report["edits"]["notes"])


@pytest.mark.parametrize("checked_out", ["branch", "merge", "base"])
def test_it_pushes_to_the_branch_whatever_ci_checked_out(cli, origin, in_ci, checked_out):
    start = git("rev-parse", "HEAD")
    in_ci()
    if checked_out != "branch":
        git("switch", "--quiet", "--detach", "main")
    if checked_out == "merge":
        git("merge", "--quiet", "--no-ff", "--no-edit", "change")
    git("tag", "--annotate", "--message=local", "local", "change")
    git("config", "push.followTags", "true")
    said = cli.run("pr", "--head=HEAD", "--fix", "--push", "--fail-on=blocker").stdout
    assert origin("rev-parse", "change~") == start and not origin("tag")
    assert origin("rev-parse", "main") == git("rev-parse", "main")
    assert "`replicaCount` is now `server.replicas`" in said and "The patch" not in said


@pytest.mark.parametrize("cause", ["has moved", "is a fork's", "could not be pushed", "deleted"])
def test_otherwise_the_report_is_red_and_has_the_patch(cli, origin, in_ci, cause):
    in_ci("someone/gitops" if cause == "is a fork's" else "team/gitops")
    if cause == "has moved":
        origin("update-ref", "refs/heads/change", "main")
    elif cause == "deleted":
        origin("update-ref", "-d", "refs/heads/change")
    elif cause == "could not be pushed":
        hook = Path(origin("rev-parse", "--absolute-git-dir"), "hooks/pre-receive")
        Path(write(hook, "#!/bin/sh\nexit 1\n")).chmod(0o700)
    before = origin("for-each-ref"), git("rev-parse", "HEAD")
    said = cli.run("pr", "--fix", "--push", "--fail-on=blocker", code=1).stdout
    assert cause.replace("deleted", "has moved") in said
    assert (origin("for-each-ref"), git("rev-parse", "HEAD")) == before
    patch = said.partition("The patch</summary>\n\n```diff\n")[2].partition("```")[0]
    shell("git", "apply", "--unidiff-zero", input=patch)
    assert cli.json("--base=main", verb="pr")["verdict"] == "review"


def test_a_head_that_was_not_fetched_is(cli, origin, in_ci, tmp_path_factory, monkeypatch):
    in_ci("someone/gitops")
    origin("update-ref", "refs/pull/7/head", "change")
    origin("update-ref", "-d", "refs/heads/change")
    clone = tmp_path_factory.mktemp("clone")
    git(
        "clone",
        "--quiet",
        "--branch=main",
        f"file://{origin('rev-parse', '--absolute-git-dir')}",
        clone,
    )
    monkeypatch.chdir(clone)
    assert cli.json("--head=HEAD", verb="pr")["verdict"] == "blocked"


def test_it_never_pushes_to_the_base(cli, origin):
    start = git("rev-parse", "main")
    git("switch", "--quiet", "main")
    git("merge", "--quiet", "change")
    git("update-ref", "refs/remotes/origin/main", start)
    report = cli.json("--base=origin/main", "--fix", "--push", verb="pr")
    assert "own branch" in report["edits"]["withheld"] and origin("rev-parse", "main") == start


def test_nothing_of_the_branch_runs(repo, cli, mailroom, tmp_path_factory):
    """Its script, its planner.yaml, and a hook that a configured folder takes from it."""
    mark = tmp_path_factory.mktemp("outside") / "ran"
    plugin = {"command": ["./render.sh"]}
    write("planner.yaml", {"plugins": {"own": plugin}})
    Path(write("render.sh", "#!/bin/sh\ncat all.yaml\n")).chmod(0o700)
    repo.app("made", [o.config_map()], source=o.folder_source("made", plugin={"name": "own"}))
    mail(repo, mailroom.url, "1.0.0")
    repo.branch()
    mail(repo, mailroom.url, "2.0.0")
    for name in ("render.sh", "hooks/post-merge", "hooks/reference-transaction"):
        Path(write(name, f"#!/bin/sh\ntouch {mark}\n")).chmod(0o700)
    write("planner.yaml", {"plugins": {"own": {"command": ["touch", str(mark)]}}})
    commit()
    git("config", "core.hooksPath", "hooks")
    assert fix(cli)["edits"]["commit"] and not mark.exists()


def test_options_that_do_not_go_together(repo, cli):
    assert "--push needs --fix" in cli.error("pr", "--base=main", "--push")
    assert "shards" in cli.error("pr", "--base=main", "--fix", "--shard=1/2")
    assert "give --base" in cli.error("pr")
