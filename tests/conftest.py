import os
import re
import shutil
import socket
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.support.cli import Cli, shell
from tests.support.gitops import Repository
from tests.support.properties import USUAL
from tests.support.servers import MAILROOM, helm_repository, registry
from tests.support.upstream import Upstream

settings.register_profile(
    "seeded",
    max_examples=USUAL,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.register_profile("quick", settings.get_profile("seeded"), max_examples=USUAL // 10)
settings.load_profile("seeded")

FROM_CI = tuple("GITHUB_ GITLAB_ GITEA_ FORGEJO_ CI_ GH_ PLANNER_ HELM_ KUBE GIT_ NO_COLOR".split())


def pytest_addoption(parser):
    parser.addoption("--conformance", metavar="DIR", help="All of it, with the argocd in DIR.")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("conformance"):
        items[:] = [item for item in items if not item.get_closest_marker("conformance")]


def pytest_configure(config):
    config.addinivalue_line("markers", "conformance: left out of all but `make conformance`")
    config.addinivalue_line("markers", "needs(*programs): skipped, or failed in CI, without them")
    config.addinivalue_line("markers", "slow: left out of `make quick`")
    tools = Path(__file__).parents[1] / ".tools/bin"
    first = [Path(own).resolve()] if (own := config.getoption("conformance")) else []
    os.environ["PATH"] = os.pathsep.join(map(str, [*first, tools, os.environ["PATH"]]))


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    wanted = [name for mark in item.iter_markers("needs") for name in mark.args]
    if missing := [name for name in wanted if not shutil.which(name)]:
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop(f"{', '.join(missing)} is not on PATH, and `make tools` could not get it")


@pytest.fixture(autouse=True)
def isolated(tmp_path_factory, monkeypatch):
    """No test sees the user's settings, caches, cluster or forge."""
    home = tmp_path_factory.mktemp("home")
    for name in [name for name in os.environ if name.startswith(FROM_CI)]:
        monkeypatch.delenv(name)
    for kind in ("CACHE", "CONFIG", "DATA"):
        monkeypatch.setenv(f"XDG_{kind}_HOME", str(home / kind.lower()))
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "test")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "test@example.com")
    # Not the null device: a program that saves a setting would replace that with a file.
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(home / "gitconfig"))
    monkeypatch.setenv("KUBECONFIG", str(home / "kubeconfig"))
    monkeypatch.setenv("KUBECACHEDIR", str(home / "kubectl"))
    monkeypatch.setenv("PLANNER_DEBUG", "1")
    monkeypatch.setenv("PLANNER_OFFLINE", "1")


@pytest.fixture
def cli(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Cli()


@pytest.fixture(scope="session")
def argocd_version():
    return re.search(r"[0-9]+\.[0-9]+\.[0-9]+", shell("argocd", "version", "--client", "--short"))[
        0
    ]


@pytest.fixture
def mailroom(tmp_path_factory):
    """A Helm repository with the example chart."""
    folder = tmp_path_factory.mktemp("repository")
    with helm_repository(folder, MAILROOM / "1.0.0", MAILROOM / "2.0.0") as server:
        yield server


@pytest.fixture
def online(monkeypatch):
    """Look-ups are on, behind a proxy that refuses all but loopback."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for name in ("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{closed.getsockname()[1]}")
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.setenv(name, "127.0.0.1")
        monkeypatch.delenv("PLANNER_OFFLINE")
        yield


@pytest.fixture
def host(online, tmp_path_factory):
    """Of an empty registry."""
    with registry(tmp_path_factory.mktemp("registry")) as address:
        yield address


@pytest.fixture
def upstream(online, tmp_path_factory, monkeypatch):
    return Upstream(tmp_path_factory.mktemp("upstream") / "web", monkeypatch)


@pytest.fixture
def repo(cli):
    return Repository(cli)
