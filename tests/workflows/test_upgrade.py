"""`planner upgrade`: version, values and patches as one change."""

import subprocess
from pathlib import Path

import pytest

from tests.support import layouts
from tests.support import objects as o
from tests.support.cli import read, shell, write
from tests.support.servers import MAILROOM, chart, commit, helm_repository, init
from tests.support.upstream import push

pytestmark = pytest.mark.needs("helm", "kustomize")
FINE = [o.stateful_set()]
BREAKS = [o.changed(o.stateful_set(), spec__serviceName="other")]
#: Its hook needs an account that comes later, and no value annotates either.
UNPATCHABLE = [*FINE, o.account(), o.hook(o.job(serviceAccountName="web"))]
RELEASES = {"1.0.0": FINE, "1.1.0": FINE, "1.2.0": FINE, "2.0.0": BREAKS, "0.9.0": UNPATCHABLE}


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    home = tmp_path_factory.mktemp("charts")
    charts = [chart(home / version, version, made, name="db") for version, made in RELEASES.items()]
    with helm_repository(home / "served", *charts, MAILROOM / "1.0.0", MAILROOM / "2.0.0") as own:
        yield own.url


def source(url, name="db", **more):
    return {"repoURL": url, "chart": name, "targetRevision": "1.0.0", **more}


def spec(name):
    return read(f"apps/{name}.yaml")[0]["spec"]["source"]


def changes():
    return shell("git", "status", "--porcelain")


def versions(report):
    return {e["application"]: (e["plan"]["from"], e["plan"]["to"]) for e in report["applications"]}


@pytest.fixture
def mail(repo, url):
    repo.app("mail", source=source(url, "mailroom", helm={"valuesObject": {"replicaCount": 3}}))
    commit()


def test_one_run_does_it_all_and_a_second_nothing(cli, mail):
    said = cli.run("upgrade", "mail", "--fail-on=blocker").stdout
    assert spec("mail")["targetRevision"] == "2.0.0"
    values = spec("mail")["helm"]["valuesObject"]
    assert values["server"] == {"replicas": 3} and "replicaCount" not in values
    assert values["migration"]["annotations"]["argocd.argoproj.io/hook"] == "Sync"
    for words in ('+    targetRevision: "2.0.0"', "is now server.replicas", "Back up the database"):
        assert words in said
    once = Path("apps/mail.yaml").read_bytes()
    again = cli.json("mail", verb="upgrade")
    assert (again["edits"]["files"], again["verdict"]) == ([], "review")
    assert Path("apps/mail.yaml").read_bytes() == once


def test_a_dry_run_shows_the_same_diff_and_writes_nothing(cli, mail):
    shown = cli.json("mail", "--dry-run", "--commit", verb="upgrade")["edits"]
    assert not changes() and shown["withheld"] and not shown["commit"]
    assert cli.json("mail", verb="upgrade")["edits"]["diff"] == shown["diff"]


@pytest.mark.parametrize("looks_first", [False, True])
def test_the_commit_has_only_its_edits_and_says_what_is_left(cli, mail, looks_first):
    if looks_first:
        cli.run("upgrade", "mail")
    write("notes.txt", "mine")
    shell("git", "add", "notes.txt")
    cli.run("upgrade", "mail", "--commit")
    assert changes() == "A  notes.txt\n"
    message = shell("git", "log", "-1", "--format=%B")
    assert message.startswith("Upgrade mail to 2.0.0\n")
    assert "2.0.0: review" in message and "Manual steps:\n- before: Back up" in message
    assert cli.json("mail", "--commit", verb="upgrade")["edits"]["commit"] is None


def test_a_file_with_other_edits_is_not_committed(cli, mail):
    edited = Path("apps/mail.yaml").read_text() + "# mine\n"
    write("apps/mail.yaml", edited)
    assert "apps/mail.yaml has uncommitted edits" in cli.error("upgrade", "mail", "--commit")
    assert Path("apps/mail.yaml").read_text() == edited
    cli.run("upgrade", "mail")
    assert "# mine" in Path("apps/mail.yaml").read_text()


def test_a_commit_that_a_hook_refuses_leaves_nothing(cli, mail):
    Path(write(".git/hooks/pre-commit", "#!/bin/sh\necho not today >&2\nexit 1\n")).chmod(0o700)
    assert "not today" in cli.error("upgrade", "mail", "--commit")
    assert not changes()


def test_a_patch_that_has_no_place_leaves_nothing(repo, cli, url):
    repo.app("db", source=source(url))
    commit()
    assert "--wrap DIR" in cli.error("upgrade", "db", "--to=0.9.0")
    assert not changes()
    cli.run("upgrade", "db", "--to=0.9.0", "--wrap=wrapped", "--fail-on=blocker")
    assert read("wrapped/kustomization.yaml")[0]["helmCharts"][0]["version"] == "0.9.0"


@pytest.mark.parametrize(
    ("to", "version", "verdict"),
    [("latest", "2.0.0", "blocked"), ("safe", "1.2.0", "safe"), ("v1.1.0", "1.1.0", "safe")],
)
def test_which_version(repo, cli, url, to, version, verdict):
    repo.app("db", source=source(url))
    commit()
    assert cli.json("db", f"--to={to}", verb="upgrade")["verdict"] == verdict
    assert spec("db")["targetRevision"] == version
    assert not cli.json("db", f"--to={to}", verb="upgrade")["edits"]["files"]


def test_a_patch_for_a_warning_that_has_no_place_is_left(repo, cli, tmp_path_factory):
    home = tmp_path_factory.mktemp("charts")
    releases = [
        chart(home / "a", "1.0.0", FINE, name="db"),
        chart(home / "b", "1.1.0", FINE, name="db"),
    ]
    write(
        home / "b/templates/key.yaml", o.changed(o.secret(), stringData={"a": "x{{ randAlpha 9 }}"})
    )
    with helm_repository(home / "served", *releases) as server:
        layouts.root_with_a_list(server.url, "db", {"a": 1}, dev="1.0.0", live="1.0.0")
        commit()
        report = cli.json("db@dev", verb="upgrade")
    assert (report["verdict"], changes()) == ("review", " M root/values-dev.yaml\n")
    assert "left for you" in report["edits"]["notes"][0]
    assert report["applications"][0]["plan"]["application_patch"]


def test_a_root_that_manages_itself_has_each_application_once(repo, cli, url):
    apps = [
        o.application("db", source=source(url)),
        o.application("root", source=o.folder_source("root")),
    ]
    chart("root", "1.0.0", apps, name="root")
    write("root/values-seed.yaml", {"seed": True})
    seeded = {"path": "root", "values": ["root/values-seed.yaml"]}
    write("planner.yaml", {"roots": [{"path": "root"}, seeded]})
    commit()
    assert [entry["application"] for entry in repo.check()["applications"]] == ["db", "root"]
    assert versions(cli.json("db", "--to=1.1.0", verb="upgrade")) == {"db": ("1.0.0", "1.1.0")}


def test_bad_requests(repo, cli, url):
    repo.app("db", source=source(url))
    repo.app("both", sources=[source(url), source(url, "mailroom")])
    repo.app("plain", [o.account()])
    assert "no commit yet" in cli.error("upgrade", "db")
    commit()
    assert "has no version 7.0.0" in cli.error("upgrade", "db", "--to=7.0.0")
    assert "Nearest: db" in cli.error("upgrade", "dbs")
    assert "plain has no chart" in cli.error("upgrade", "db", "plain")
    assert "--chart. It has: db and mailroom" in cli.error("upgrade", "both")
    assert not changes()
    assert versions(cli.json("both", "--chart=db", verb="upgrade")) == {"both": ("1.0.0", "2.0.0")}


def test_it_goes_to_a_release_that_cannot_be_skipped(repo, cli, url):
    fact = {
        "from": "<1.1.0",
        "to": ">1.1.0",
        "why": "It converts.",
        "source": "https://example.com",
    }
    guide = {
        "project": "db",
        "match": {"charts": ["db"]},
        "facts": [{**fact, "stop": {"version": "1.1.0"}}],
    }
    write("planner.yaml", {"guides": [write("guide.yaml", {"format_version": 1, **guide})]})
    repo.app("db", source=source(url))
    commit()
    for _ in range(2):
        assert "run planner upgrade db --to 2.0.0" in cli.run("upgrade", "db").stdout
        assert spec("db")["targetRevision"] == "1.1.0"
    commit()
    assert versions(cli.json("db", verb="upgrade")) == {"db": ("1.1.0", "2.0.0")}


def test_one_environment_goes_first(repo, cli, url):
    layouts.root_with_a_list(url, "mailroom", {"replicaCount": 3}, dev="1.0.0", live="1.0.0")
    commit()
    assert "choose one of" in cli.error("upgrade", "mailroom")
    cli.run("upgrade", "mailroom@dev", "--fail-on=blocker")
    assert changes() == " M root/values-dev.yaml\n"
    cli.run("upgrade", "mailroom@*", "--fail-on=blocker")
    dev, live = (read(f"root/values-{name}.yaml")[0]["applications"] for name in ("dev", "live"))
    assert dev == live and live[0]["values"]["server"] == {"replicas": 3}


def test_a_shared_version_needs_every_name(repo, cli, url, monkeypatch):
    needs = [{"name": "mailroom", "version": "1.0.0", "repository": url}]
    chart("umbrella", "0.1.0", "", {"mailroom": {"replicaCount": 3}}, dependencies=needs)
    shell("helm", "dependency", "update", "umbrella")
    for name in ("dev", "live"):
        repo.app(name, source=o.folder_source("umbrella"))
    commit()
    assert "would also change live. If that is meant, add live" in cli.error("upgrade", "dev")
    monkeypatch.chdir("apps")
    report = cli.json("dev", "live", "--commit", "--fail-on=blocker", verb="upgrade")
    assert versions(report) == dict.fromkeys(("dev", "live"), ("1.0.0", "2.0.0"))
    assert [path.name for path in Path("../umbrella/charts").iterdir()] == ["mailroom-2.0.0.tgz"]
    assert "replicas: 3" in shell("helm", "template", "../umbrella") and not changes()
    shell("helm", "repo", "add", "own", url)
    shell("helm", "dependency", "build", "../umbrella")


def test_a_chart_in_the_base_of_a_kustomization(repo, cli, url):
    own = {"name": "mailroom", "version": "1.0.0", "repo": url, "releaseName": "mail"}
    write("base/kustomization.yaml", {"helmCharts": [{**own, "valuesInline": {"replicaCount": 3}}]})
    write("mail/kustomization.yaml", {"resources": ["../base"]})
    repo.app("mail")
    commit()
    report = cli.json("mail", "--fail-on=blocker", verb="upgrade")
    assert versions(report) == {"mail": ("1.0.0", "2.0.0")}
    (now,) = read("base/kustomization.yaml")[0]["helmCharts"]
    assert (now["version"], now["valuesInline"]) == ("2.0.0", {"server": {"replicas": 3}})


def test_a_pinned_url(repo, cli, tmp_path_factory):
    init(upstream := tmp_path_factory.mktemp("upstream") / "db.git")
    for tag, made in (("v1.0.0", FINE), ("v1.1.0", FINE), ("v2.0.0", BREAKS)):
        write(upstream / "deploy/all.yaml", made)
        write(upstream / "deploy/kustomization.yaml", {"resources": ["all.yaml"]})
        commit(upstream, tag)
    pinned = f"file://{upstream}//deploy?ref=v1.0.0"
    write("db/own.yaml", [o.account()])
    write("db/kustomization.yaml", {"resources": ["own.yaml", pinned]})
    repo.app("db")
    commit()
    assert versions(cli.json("db", "--to=safe", verb="upgrade")) == {"db": ("v1.0.0", "v1.1.0")}
    expected = ["own.yaml", pinned.replace("v1.0.0", "v1.1.0")]
    assert read("db/kustomization.yaml")[0]["resources"] == expected


@pytest.mark.needs("docker-registry")
@pytest.mark.parametrize("has_digest", [False, True])
def test_an_image_of_one_overlay(repo, cli, host, has_digest):
    for tag in ("1.2-alpine3.19", "1.3-alpine3.19", "1.3-alpine3.20", "1.4", "1.4.1-alpine3.20"):
        push(host, f"web:{tag}", source="", User=f"100{len(tag)}", Cmd=[tag])
    digest = {"digest": f"sha256:{'0' * 64}"} if has_digest else {}
    image = {"name": "app", "newName": f"{host}/web", "newTag": "1.2-alpine3.19", **digest}
    write("base/all.yaml", [o.deployment()])
    write("base/kustomization.yaml", {"resources": ["all.yaml"], "images": [image]})
    for name in ("dev", "live"):
        write(f"{name}/kustomization.yaml", {"resources": ["../base"]})
        repo.app(name)
    commit()
    rows = cli.json(verb="outdated")["applications"]
    assert {(row["current"], row["latest"]) for row in rows} == {("1.2", "1.3")}
    assert versions(cli.json("dev", verb="upgrade")) == {"dev": ("1.2", "1.3")}
    assert changes() == " M dev/kustomization.yaml\n"
    built = shell("kustomize", "build", "dev")
    assert f"{host}/web:1.3-alpine3.20" + ("@sha256:" if has_digest else "\n") in built
    assert "0" * 64 not in built
    assert not cli.json("dev", verb="upgrade")["edits"]["files"]


def test_a_git_tag_and_line_ends_that_git_converts(repo, cli):
    for tag in ("v1.0.0", "v1.1.0"):
        write("web/all.yaml", [o.config_map(at=tag)])
        commit(tag=tag)
    repo.app("web", source=o.folder_source("web", targetRevision="v1.0.0"))
    shell("git", "config", "core.autocrlf", "true")
    write("apps/web.yaml", Path("apps/web.yaml").read_bytes().replace(b"\n", b"\r\n"))
    commit()
    cli.run("upgrade", "web", "--commit")
    assert b"targetRevision: v1.1.0\r\n" in Path("apps/web.yaml").read_bytes() and not changes()
    stored = subprocess.check_output(["git", "show", "HEAD:apps/web.yaml"])
    assert b"\r" not in stored
