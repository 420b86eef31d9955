"""The rehearsal's Argo CD, with everything on one cluster, and pods that are marked ready."""

import json
import os
import threading
from contextlib import contextmanager

from planner.rehearsal.argocd import manifests
from planner.rehearsal.argocd.instance import ArgoCD
from planner.rehearsal.control_plane import control_plane
from tests.support import objects as o
from tests.support.cli import shell

_MERGE = {"Content-Type": "application/merge-patch+json"}


class Cluster:
    def __init__(self, plane):
        self.plane = plane
        #: How the names of the pods start that end well, and do not keep running.
        self.finishing = ()
        self.env = {**os.environ, **plane.environment, "KUBECONFIG": str(plane.kubeconfig)}

    def sh(self, command, stdin=None):
        return shell("sh", "-c", command, env=self.env, input=stdin)

    def apply(self, *objects):
        self.sh("kubectl apply -f -", "\n".join(map(json.dumps, objects)))

    def get(self, path):
        answer = self.plane.http.get(path)
        return answer.json() if answer.ok else {}

    def application(self, name):
        return self.get(f"/apis/argoproj.io/v1alpha1/namespaces/argocd/applications/{name}")

    def refresh(self, name):
        """As a webhook or a poll would."""
        self.sh(f"kubectl -n argocd annotate application/{name} argocd.argoproj.io/refresh=normal")

    def mark_pods_ready(self):
        ready = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
        for pod in self.get("/api/v1/pods").get("items", ()):
            if pod["status"]["phase"] == "Pending":
                path = "/api/v1/namespaces/{namespace}/pods/{name}/status".format(**pod["metadata"])
                is_hook = pod["metadata"]["name"].startswith(self.finishing)
                status = {"phase": "Succeeded"} if is_hook else ready
                self.plane.http.patch(path, json={"status": status}, headers=_MERGE)


@contextmanager
def argocd():
    with control_plane() as plane:
        ArgoCD(plane, "argocd", {}, with_sets=True)
        found, stop = Cluster(plane), threading.Event()
        found.apply(o.changed(manifests.open_project("argocd"), metadata__name="default"))

        def kubelet():
            while not stop.wait(0.5):
                found.mark_pods_ready()

        (thread := threading.Thread(target=kubelet)).start()
        try:
            yield found
        finally:
            stop.set()
            thread.join()
