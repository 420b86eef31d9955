"""`planner outdated`, `--to latest`, and a folder's chart without an Application."""

import pytest

from planner.sources.repositories import Repositories
from tests.support import objects as o
from tests.support.cli import shell, write
from tests.support.servers import chart, commit, helm_repository

pytestmark = pytest.mark.needs("helm", "kustomize")
FINE = [o.stateful_set()]
BREAKS = [o.changed(o.stateful_set(), spec__serviceName="other")]
RELEASES = {"1.0.0": FINE, "1.1.0": BREAKS, "1.2.0": FINE, "2.0.0": BREAKS, "3.0.0-rc.1": FINE}


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    home = tmp_path_factory.mktemp("charts")
    charts = [chart(home / version, version, made, name="db") for version, made in RELEASES.items()]
    with helm_repository(home / "served", *charts) as server:
        yield server.url


@pytest.fixture
def folders(repo, url):
    pinned = {"name": "db", "version": "1.0.0"}
    chart("umbrella", "0.1.0", "", dependencies=[{**pinned, "repository": url}])
    write("inflated/kustomization.yaml", {"helmCharts": [{**pinned, "repo": url}]})
    write("overlay/kustomization.yaml", {"resources": ["../inflated"]})


def test_each_kind_of_version_is_listed_and_planned(repo, cli, url, folders):
    for name, revision in (("chart", "1.0.0"), ("newest", "2.0.0"), ("range", "1.x")):
        repo.app(name, source={"repoURL": url, "chart": "db", "targetRevision": revision})
    for tag in ("v1.0.0", "v1.1.0"):
        write("tagged/all.yaml", [o.config_map(at=tag)])
        commit(tag=tag)
    repo.app("tagged", source=o.folder_source("tagged", targetRevision="v1.0.0"))
    for name in ("umbrella", "overlay"):
        repo.app(name)
    repo.app("plain", [o.account()])
    rows = cli.json("--plan", verb="outdated")["applications"]
    assert [tuple(row.values())[:6] for row in rows] == [
        ("chart", "db", "1.0.0", "2.0.0", "blocked", "1.2.0"),
        ("newest", "db", "2.0.0", "2.0.0", None, None),
        ("overlay", "db", "1.0.0", "2.0.0", "blocked", "1.2.0"),
        ("range", "db", "1.x", "2.0.0", "blocked", None),
        ("tagged", "gitops", "v1.0.0", "v1.1.0", "safe", "v1.1.0"),
        ("umbrella", "db", "1.0.0", "2.0.0", "blocked", "1.2.0"),
    ]
    assert list(cli.json(verb="outdated")["applications"][0]) == [
        *("application", "name", "current", "latest", "error", "environment")
    ]
    assert "newest db 2.0.0 up to date" in " ".join(cli.run("outdated").stdout.split())
    assert (
        "| `chart, overlay and umbrella` | `db` | `1.0.0` | `2.0.0` |"
        in cli.run("outdated", "--format=markdown").stdout
    )


def test_what_cannot_be_listed_does_not_stop_the_rest(repo, cli, url):
    for name in ("absent", "db"):
        repo.app(name, source={"repoURL": url, "chart": name, "targetRevision": "1.0.0"})
    absent, found = cli.json(verb="outdated", code=2)["applications"]
    assert absent["error"] and (absent["latest"], found["latest"]) == (None, "2.0.0")


@pytest.mark.parametrize("folder", ["umbrella", "inflated"])
@pytest.mark.parametrize("flag", ["--source", "--from"])
def test_a_folder_and_a_version_need_no_application(cli, folders, folder, flag):
    plan = cli.json(f"{flag}={folder}", "--to=latest")
    assert (plan["from"], plan["to"], plan["verdict"]) == ("1.0.0", "2.0.0", "blocked")


def test_latest_is_the_newest_version_unless_git_has_that_ref(repo, cli, url, folders):
    assert cli.json(f"--source={url}", "--chart=db", "--to=latest")["to"] == "2.0.0"
    repo.app("umbrella")
    assert cli.json("--application=apps/umbrella.yaml", "--to=latest")["to"] == "2.0.0"
    repo.app("tagged", [o.account()], o.folder_source("tagged", targetRevision="v1.0.0"))
    for tag in ("v1.0.0", "v1.1.0"):
        commit(tag=tag)
    words = ("--application=apps/tagged.yaml", "--to=latest")
    assert cli.json(*words)["to"] == "v1.1.0"
    shell("git", "branch", "latest")
    assert cli.json(*words)["to"] == "latest"


def test_a_safe_version_beyond_many_unsafe_ones(repo, cli):
    for minor in range(15):
        write("db/all.yaml", FINE if minor in (0, 13) else BREAKS)
        commit(tag=f"v1.{minor}.0")
    repo.app("db", source=o.folder_source("db", targetRevision="v1.0.0"))
    assert cli.json("--plan", verb="outdated")["applications"][0]["safe_to"] == "v1.13.0"


@pytest.mark.parametrize(
    ("url", "repository", "version"),
    [
        ("github.com/a/b/config/default?ref=v1.2.0", "https://github.com/a/b", "v1.2.0"),
        (
            "https://github.com/a/b/releases/download/v1.2.0/c.yaml",
            "https://github.com/a/b",
            "v1.2.0",
        ),
        ("https://raw.githubusercontent.com/a/b/1.2.0/c.yaml", "https://github.com/a/b", "1.2.0"),
        (
            "https://git.example.com/a/b.git//c?ref=v1.2.0",
            "https://git.example.com/a/b.git",
            "v1.2.0",
        ),
        ("https://git.example.com/a/b.git//c?ref=main", None, None),
    ],
)
def test_releases_that_a_kustomization_pins(repo, cli, monkeypatch, url, repository, version):
    asked = []
    monkeypatch.setattr(
        Repositories, "tags", lambda _, url: asked.append(url) or [version, "v1.3.0"]
    )
    write("web/kustomization.yaml", {"resources": [url]})
    repo.app("web")
    rows = [
        (r["name"], r["current"], r["latest"]) for r in cli.json(verb="outdated")["applications"]
    ]
    assert (rows, asked) == (([("b", version, "v1.3.0")], [repository]) if version else ([], []))
