"""The Action's steps and the GitLab job under each event, and what they show on lines."""

import hashlib
import io
import json
import os
import platform
import subprocess
import sys
import tarfile
from functools import partial
from pathlib import Path

import pytest

from planner.forges import ci
from planner.workflows import tools
from planner.yamlio import reader
from tests.support import objects as o
from tests.support.action import run_step
from tests.support.cli import shell, write
from tests.support.servers import Files, chart, commit, serving

BREAKS = o.changed(o.stateful_set(), spec__serviceName="other")


def git(*words):
    return shell("git", *words).strip()


@pytest.fixture
def blocked(repo):
    repo.app("db", [o.account(), o.stateful_set()])
    repo.branch()
    git("update-ref", "refs/remotes/origin/main", "main")
    write("db/all.yaml", [o.account(), BREAKS])
    commit()
    return repo


@pytest.mark.parametrize("event", ["pull_request", "pull_request_target", "merge_group"])
def test_the_action_plans_the_change_under_each_event(blocked, tmp_path_factory, event):
    base, head, temp = (
        git("rev-parse", "main"),
        git("rev-parse", "HEAD"),
        tmp_path_factory.mktemp("ci"),
    )
    body = {"pull_request": {"number": 7, "base": {"ref": "main"}, "head": {"sha": head}}}
    if event == "merge_group":
        body = {event: {"base_sha": base, "base_ref": "refs/heads/main", "head_sha": head}}
    git("switch", "--quiet", "--detach", base if event == "pull_request_target" else head)
    env = {"GITHUB_REPOSITORY": "team/gitops"}
    env["GITHUB_EVENT_PATH"] = write(temp / "event.json", json.dumps(body))
    done, outputs = run_step("Plan", temp, env)
    assert (done.returncode, outputs) == (1, {"verdict": "blocked"}), done.stderr
    assert "::error file=db/all.yaml,line=" in done.stderr
    assert all("immutable-field" in (temp / name).read_text() for name in ("plan.md", "plan.html"))


@pytest.mark.parametrize("fix", ["true", "false"])
def test_the_gitlab_jobs_script(blocked, fix):
    job = reader.single(ci.job_text("gitlab"), "job")["upgrade-plan"]
    env = {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "GITLAB_CI": "true",
        "CI_API_V4_URL": "http://127.0.0.1:9",
        "CI_MERGE_REQUEST_PROJECT_ID": "12",
        "CI_MERGE_REQUEST_IID": "7",
        "CI_MERGE_REQUEST_DIFF_BASE_SHA": git("rev-parse", "main"),
        "PLANNER_FAIL_ON": job["variables"]["PLANNER_FAIL_ON"],
        "PLANNER_FIX": fix,
    }
    done = subprocess.run(["sh", "-ec", "\n".join(job["script"])], env={**os.environ, **env})
    assert (done.returncode, Path("plan.env").read_text()) == (1, "verdict=blocked\n")


def test_sarif_puts_each_cause_on_a_changed_line(blocked, cli):
    write("lost/a b[1].yaml", [o.account()])
    commit()
    (run,) = json.loads(cli.run("pr", "--base=main", "--format=sarif").stdout)["runs"]
    places = [one["locations"][0]["physicalLocation"] for one in run["results"]]
    assert [(one["ruleId"], one["level"]) for one in run["results"]] == [
        ("immutable-field", "error"),
        ("not-planned", "warning"),
    ]
    assert [at["artifactLocation"]["uri"] for at in places] == [
        "db/all.yaml",
        "lost/a%20b%5B1%5D.yaml",
    ]
    assert {rule["id"] for rule in run["tool"]["driver"]["rules"]} == {
        "immutable-field",
        "not-planned",
    }
    line = Path("db/all.yaml").read_text().splitlines()[places[0]["region"]["startLine"] - 1]
    assert line.strip() == "serviceName: other"


@pytest.mark.needs("helm")
def test_a_bump_is_annotated_on_its_version(repo, cli, mailroom, monkeypatch):
    def at(version, **more):
        source = {"repoURL": mailroom.url, "chart": "mailroom", "targetRevision": version}
        repo.app("mail", source=source, file="apps/a,b%.yaml", **more)

    at("1.0.0")
    repo.branch()
    at("2.0.0", prune=False)
    assert "::" not in repo.run().stderr
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    lines = Path("apps/a,b%.yaml").read_text().splitlines()
    number = next(n for n, line in enumerate(lines, 1) if "2.0.0" in line)
    assert (
        f"::error file=apps/a%2Cb%25.yaml,line={number},title=hook-ordering::" in repo.run().stderr
    )


@pytest.mark.needs("helm")
@pytest.mark.parametrize(("argocd", "is_told"), [("3.1", True), ("3.5", False)])
def test_a_report_names_a_helm_that_is_not_argo_cds(repo, argocd, is_told):
    chart("web", "1.0.0", [o.config_map(a="1")])
    repo.app("web")
    repo.branch()
    chart("web", "1.0.0", [o.config_map(a="2")])
    assert ("uses Helm 3" in repo.run(f"--argocd-version={argocd}").stdout) is is_told


@pytest.mark.parametrize(
    ("forge", "present", "written"),
    [
        ("gitea", None, ".gitea"),
        ("forgejo", None, ".forgejo"),
        ("forgejo", ".gitea", ".gitea"),
        ("gitea", ".github", ".github"),
    ],
)
def test_init_hides_no_workflow_of_gitea_or_forgejo(repo, cli, forge, present, written):
    repo.app("web", [o.account()])
    if present:
        write(f"{present}/workflows/lint.yml", "on: push\n")
    assert (
        '"gitIgnoredAuthors": ["planner@noreply.invalid"]'
        in cli.run("init", f"--forge={forge}").stdout
    )
    assert list(map(str, Path().glob(".*/workflows/planner.yml"))) == [
        f"{written}/workflows/planner.yml"
    ]


@pytest.fixture
def mirror(monkeypatch, tmp_path_factory):
    """It has a stand-in for each release, and the table has their checksums."""
    folder = tmp_path_factory.mktemp("mirror")
    for name, release in tools.RELEASES.items():
        with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as archive:
            archive.add(write(folder / "file", name), f"linux-amd64/{name.split()[0]}")
        file = release["url"].format(system="linux", machine="amd64").rpartition("/")[2]
        write(folder / file, packed.getvalue())
        checksum = hashlib.sha256(packed.getvalue()).hexdigest()
        monkeypatch.setitem(release["sha256"], "linux-amd64", checksum)
    monkeypatch.setattr(platform, "system", lambda: "Linux")
    monkeypatch.setattr(platform, "machine", lambda: "x86_64")
    with serving(partial(Files, directory=str(folder))) as server:
        monkeypatch.setenv("PLANNER_TOOLS_URL", server.url)
        yield folder


def installed():
    return {path.name: path.read_text() for path in Path("bin").glob("*")}


def test_a_runner_without_helm_gets_that_of_its_argo_cd(cli, mirror, monkeypatch):
    monkeypatch.setenv("PATH", "")
    write("planner.yaml", 'argocd-version: "3.1"\n')
    cli.run("tools", "bin")
    assert installed() == {"helm": "helm 3", "kustomize": "kustomize"}
    for archive in mirror.glob("helm-v4*"):
        archive.write_bytes(b"something else")
    assert "does not have the checksum" in cli.error("tools", "bin", "--argocd-version=3.5")


@pytest.mark.needs("helm", "kustomize")
@pytest.mark.parametrize(("argocd", "expected"), [("3.5", {}), ("3.1", {"helm": "helm 3"})])
def test_only_a_helm_of_another_major_is_replaced(cli, mirror, argocd, expected):
    cli.run("tools", "bin", f"--argocd-version={argocd}")
    assert installed() == expected
