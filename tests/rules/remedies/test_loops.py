"""The text of a plan joins like commands into one loop, which a rehearsal does not run."""

import json

import pytest

from planner.rehearsal.control_plane import control_plane
from tests.support import objects as o
from tests.support.cli import shell

KINDS, BOTH = ("Widget", "Gadget", "Dial"), ("v1beta1", "v1")


def apply(*objects):
    listed = json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})
    shell("kubectl", "apply", "--filename=-", input=listed)
    shell("kubectl", "wait", "--for=condition=Established", "crd", "--all")


@pytest.mark.needs("etcd", "kube-apiserver", "kubectl")
def test_one_loop_frees_every_crd_of_its_old_version(cli, monkeypatch):
    old = [o.crd(versions=BOTH, storage="v1", kind=kind) for kind in KINDS]
    new = [o.crd(kind=kind) for kind in KINDS]
    live = [{**crd, "status": {"storedVersions": list(BOTH)}} for crd in old]
    said = cli.run("plan", *cli.inputs(old, new, live=live)).stdout
    (loop,) = (line for line in said.splitlines() if "storedVersions" in line and "for crd" in line)
    with control_plane() as plane:
        monkeypatch.setenv("KUBECONFIG", str(plane.kubeconfig))
        apply(*(o.crd(versions=BOTH, storage="v1beta1", kind=kind) for kind in KINDS))
        apply(o.widget(version="v1beta1", size=1))
        apply(*old)
        shell("sh", "-c", loop)
        apply(*new)
        assert shell("kubectl", "get", "widgets.v1.example.com", "-o=name").endswith("/widget\n")
