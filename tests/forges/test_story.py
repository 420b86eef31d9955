"""From Renovate's pull requests to a healthy cluster, with real programs on loopback."""

import json
import re

import pytest

from planner.rehearsal.argocd.instance import PROGRAMS
from planner.rehearsal.servers import wait_for
from tests.forges.gitea import REPOSITORY, gitea
from tests.support import objects as o
from tests.support.action import run_step
from tests.support.argocd import argocd
from tests.support.cli import shell, write
from tests.support.servers import MAILROOM, chart, commit, helm_repository, init

pytestmark = [pytest.mark.needs("gitea", "renovate", "helm", *PROGRAMS), pytest.mark.slow]


def write_repository(cli, forge, charts):
    init(remote=forge.clone_url)
    for name, values in (("mailroom", {"replicaCount": 3}), ("notes", {})):
        source = {"repoURL": charts, "chart": name, "targetRevision": "1.0.0"}
        source |= {"helm": {"valuesObject": values}} if values else {}
        write(f"apps/{name}.yaml", o.application(name, ["CreateNamespace=true"], source=source))
    said = cli.run("init", "--forge=gitea").stdout
    settings = json.loads("{" + re.search(r'"gitIgnoredAuthors": .*', said)[0] + "}")
    settings |= {"argocd": {"managerFilePatterns": ["apps/*.yaml"]}, "prHourlyLimit": 0}
    write("renovate.json", json.dumps({**settings, "rebaseWhen": "behind-base-branch"}))
    commit()
    shell("git", "push", "--quiet", forge.with_login("ops"), "main")


@pytest.fixture
def ci(tmp_path_factory):
    def run(forge, number, user="ci"):
        """The Action's own step, in a fresh clone of the pull request's head."""
        pull, temp = forge.ask("GET", f"pulls/{number}"), tmp_path_factory.mktemp("runner")
        shell("git", "clone", "--quiet", forge.clone_url, temp / "work")
        shell("git", "-C", temp / "work", "switch", "--quiet", "--detach", pull["head"]["sha"])
        env = {
            "GITEA_ACTIONS": "true",
            "GITHUB_SERVER_URL": forge.url,
            "GITHUB_API_URL": f"{forge.url}/api/v1",
            "GITHUB_REPOSITORY": REPOSITORY,
            "GITHUB_EVENT_PATH": write(temp / "event.json", json.dumps({"pull_request": pull})),
            "PLANNER_OFFLINE": "1",
        }
        token = forge.tokens[user]
        done, outputs = run_step("Plan", temp, env, temp / "work", fix="true", token=token)
        assert token not in done.stdout + done.stderr + (temp / "plan.md").read_text()
        return done.returncode, outputs["verdict"]

    return run


def authors(forge, branch):
    """Of the branch's own commits, the oldest first."""
    shell("git", "fetch", "--quiet", "origin")
    return shell("git", "log", "--reverse", "--format=%an", f"origin/main..origin/{branch}").split()


def comments(forge, number, user="ci"):
    found = forge.ask("GET", f"issues/{number}/comments")
    return [one["body"] for one in found if one["user"]["login"] == user]


def settled(forge, number):
    """Gitea moves a pull request's head a moment after the push."""

    def has_arrived():
        pull = forge.ask("GET", f"pulls/{number}")
        said = shell("git", "ls-remote", "origin", pull["head"]["ref"], f"refs/pull/{number}/head")
        return {line.split()[0] for line in said.splitlines()} == {pull["head"]["sha"]}

    assert wait_for(has_arrived, 60)
    return number


def merge(forge, number):
    assert wait_for(lambda: forge.succeeds("POST", f"pulls/{number}/merge", Do="merge"), 60)


def is_well(cluster, name, version):
    status = cluster.application(name).get("status", {})
    found = [status.get(part, {}).get("status") for part in ("sync", "health")]
    phase = status.get("operationState", {}).get("phase")
    return [*found, phase, status.get("sync", {}).get("revision")] == [
        *("Synced", "Healthy", "Succeeded", version)
    ]


def test_the_whole_story(cli, online, ci, tmp_path_factory):
    home = tmp_path_factory.mktemp("story")
    notes = [chart(home / v, v, [o.config_map(at=v)], name="notes") for v in ("1.0.0", "1.0.1")]
    charts = (*notes, MAILROOM / "1.0.0", MAILROOM / "2.0.0")
    with helm_repository(home / "charts", *charts) as served, gitea(home / "gitea") as forge:
        write_repository(cli, forge, served.url)
        log = forge.renovate()
        pulls = {re.search("notes|mailroom", p["title"])[0]: p for p in forge.ask("GET", "pulls")}
        assert len(pulls) == 2, log
        routine, breaking = (pulls[name]["number"] for name in ("notes", "mailroom"))
        branch = pulls["mailroom"]["head"]["ref"]

        assert ci(forge, routine) == (0, "safe")
        assert comments(forge, routine)[0].splitlines()[1].startswith("✅ `notes`")
        assert authors(forge, pulls["notes"]["head"]["ref"]) == ["renovate"]

        # A token that cannot write leaves it red, with the patch.
        assert ci(forge, breaking, "reader") == (1, "blocked")
        assert "+          replicas: 3" in comments(forge, breaking, "reader")[0]
        for _ in range(2):
            assert ci(forge, settled(forge, breaking)) == (0, "review")
            assert authors(forge, branch) == ["renovate", "planner"]

        with argocd() as cluster:
            cluster.finishing = ("mailroom-migrate",)
            apps = {"repoURL": forge.clone_url, "path": "apps", "targetRevision": "main"}
            cluster.apply(o.application("root", source=apps))
            assert wait_for(lambda: is_well(cluster, "mailroom", "1.0.0"), 120)

            # Renovate still rebases the branch, and the next run mends it again.
            merge(forge, routine)
            log = forge.renovate()
            assert authors(forge, branch) == ["renovate"], log
            assert ci(forge, settled(forge, breaking)) == (0, "review")
            (comment,) = comments(forge, breaking)
            assert "`replicaCount` is now `server.replicas`" in comment

            merge(forge, settled(forge, breaking))
            cluster.refresh("root")
            assert wait_for(lambda: is_well(cluster, "mailroom", "2.0.0"), 180)
            assert is_well(cluster, "notes", "1.0.1")
            running = cluster.get("/apis/apps/v1/namespaces/demo/deployments/mailroom")
            assert running["status"]["readyReplicas"] == 3
