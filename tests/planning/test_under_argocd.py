"""The printed steps, followed under a real Argo CD in each arrangement, early and late."""

import re
from pathlib import Path

import pytest

from planner.rehearsal.argocd.instance import PROGRAMS
from planner.rehearsal.servers import wait_for
from tests.rules.remedies.cases import healing, relabelled
from tests.support import objects as o
from tests.support.argocd import argocd
from tests.support.cli import shell, write
from tests.support.objects import changed
from tests.support.servers import commit, init

pytestmark = [pytest.mark.needs(*PROGRAMS), pytest.mark.xdist_group("argocd")]
SECONDS = 180
DB = changed(o.stateful_set(), spec__volumeClaimTemplates=None)
PARALLEL = changed(DB, spec__podManagementPolicy="Parallel")
ROLLING = {"type": "RollingSync", "rollingSync": {"steps": [{"matchExpressions": []}]}}


@pytest.fixture(scope="module")
def argo():
    with argocd() as found:
        yield found


class Trial:
    """The Application has the test's name. Its old version runs, and the new one is on a branch."""

    def __init__(self, cli, argo, name):
        self.cli, self.argo, self.name = cli, argo, name
        self.url = Path.cwd().as_uri()
        init(remote=self.url)

    def application(self, name, path, revision="main"):
        source = {"repoURL": self.url, "path": path, "targetRevision": revision}
        body = healing("CreateNamespace=true", name=name, source=source)
        return changed(body, spec__destination__namespace=self.name)

    def install(self, old, new, owners="", pinned=False, strategy=None, **fields):
        """`owners` has `set`, `parent` or both."""
        for version, objects in (("1.0.0", old), ("1.1.0", new)):
            own = self.application(self.name, "db", version if pinned else "main")
            own = changed(own, **fields)
            if "set" in owners:
                template = {"metadata": {"name": self.name}, "spec": own["spec"]}
                spec = {"generators": [{"list": {"elements": [{"a": "b"}]}}], "template": template}
                spec |= {"strategy": strategy} if strategy else {}
                own = {**own, "kind": "ApplicationSet", "spec": spec}
            self.top = self.application(f"{self.name}-root", "apps") if "parent" in owners else own
            write("root.yaml", self.top if "parent" in owners else "")
            write("apps/app.yaml", own)
            write("db/all.yaml", objects)
            commit(tag=version)
            if version == "1.0.0":
                first = self.top
                shell("git", "switch", "--quiet", "--create", "change")
        shell("git", "switch", "--quiet", "main")
        if "automated" not in first["spec"].get("syncPolicy", {"automated": {}}):
            first = {**first, "operation": {"sync": {"syncOptions": ["CreateNamespace=true"]}}}
        self.argo.apply(first)
        self.reaches("1.0.0")
        self.policy = self.live["spec"]["syncPolicy"]

    @property
    def live(self):
        return self.argo.application(self.name)

    @property
    def operation(self):
        return self.live.get("status", {}).get("operationState", {})

    def reaches(self, version):
        wanted = ("Synced", shell("git", "rev-parse", version).strip(), "Healthy", "Succeeded")

        def state():
            status = self.live.get("status", {})
            sync, health = status.get("sync", {}), status.get("health", {})
            found = sync.get("status"), sync.get("revision"), health.get("status")
            return (*found, self.operation.get("phase"))

        assert wait_for(lambda: state() == wanted, SECONDS), (state(), self.live.get("status"))

    def merge(self, is_seen=False):
        shell("git", "merge", "--quiet", "--ff-only", "change")
        if is_seen:
            self.argo.refresh(self.top["metadata"]["name"])

    def follow(self):
        """Nothing but the steps tells Argo CD of the merge."""
        words = (
            "--application=apps/app.yaml",
            "--from=1.0.0",
            "--to=1.1.0",
            "--argocd-version=3.3.6",
        )
        for step in self.cli.json(*words)["steps"]:
            if step["title"].startswith("Merge"):
                self.merge()
            if "by hand, do so just before" in step["title"]:
                self.argo.apply(self.top)
            for command in step["commands"]:
                self.argo.sh(command)
        self.reaches("1.1.0")
        assert self.live["spec"]["syncPolicy"] == self.policy

    def get(self, root, name):
        return self.argo.get(f"{root}/namespaces/{self.name}/{name}")


@pytest.fixture
def trial(cli, argo, request):
    name = re.sub("[^a-z]+", "-", request.node.name.lower())[-40:].strip("-")
    return Trial(cli, argo, name)


ARRANGEMENTS = {
    "branch": {},
    "applied-by-hand": {"pinned": True},
    "synced-by-hand": {"spec__syncPolicy__automated": None},
    "parent": {"owners": "parent", "pinned": True},
    "set": {"owners": "set"},
    "set-and-parent": {"owners": "set parent", "pinned": True},
    "rolling-sync": {"owners": "set parent", "pinned": True, "strategy": ROLLING},
}


@pytest.mark.parametrize("arrangement", ARRANGEMENTS)
def test_before_the_merge(trial, arrangement):
    trial.install([DB], [PARALLEL], **ARRANGEMENTS[arrangement])
    pod = trial.get("/api/v1", "pods/db-0")["metadata"]["uid"]
    trial.follow()
    assert (
        trial.get("/apis/apps/v1", "statefulsets/db")["spec"]["podManagementPolicy"] == "Parallel"
    )
    assert trial.get("/api/v1", "pods/db-0")["metadata"]["uid"] == pod


@pytest.mark.parametrize("arrangement", ["branch", "parent", "rolling-sync"])
def test_after_a_failed_sync(trial, arrangement):
    new = relabelled(o.deployment())
    once = {"spec__syncPolicy__retry": {"limit": 1, "backoff": {"duration": "1s"}}}
    trial.install([o.deployment()], [new], **ARRANGEMENTS[arrangement], **once)
    trial.merge(is_seen=True)
    assert wait_for(lambda: trial.operation.get("phase") == "Failed", SECONDS), trial.operation
    trial.follow()
    assert (
        trial.get("/apis/apps/v1", "deployments/web")["spec"]["selector"] == new["spec"]["selector"]
    )


def test_while_it_retries_for_ever(trial):
    trial.install([DB], [PARALLEL], spec__syncPolicy__retry={"limit": -1})
    trial.merge(is_seen=True)
    assert wait_for(lambda: trial.operation.get("retryCount"), SECONDS)
    trial.follow()
    assert (
        trial.get("/apis/apps/v1", "statefulsets/db")["spec"]["podManagementPolicy"] == "Parallel"
    )


def test_a_delete_after_the_sync_without_self_heal(trial):
    trial.install([o.service(clusterIP="None")], [o.service()], spec__syncPolicy__automated={})
    trial.follow()
    assert trial.get("/api/v1", "services/web")["spec"]["clusterIP"] != "None"
