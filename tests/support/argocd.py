"""A real Argo CD on a throw-away control plane. No container runs, so pods are marked ready."""

import ctypes
import errno
import json
import os
import platform
import socket
import struct
import subprocess
import threading
from contextlib import ExitStack, contextmanager

from planner.rehearsal.control_plane import control_plane, wait_for
from tests.support import objects as o
from tests.support.cli import shell

PROGRAMS = (
    "etcd",
    "kube-apiserver",
    "kube-controller-manager",
    "kubectl",
    "argocd",
    "redis-server",
)
_MERGE = {"Content-Type": "application/merge-patch+json"}
_SOCKET_CALLS = {
    "x86_64": {"bind": 49, "listen": 50, "accept4": 288},
    "aarch64": {"bind": 200, "listen": 201, "accept4": 242},
}


class ArgoCd:
    def __init__(self, plane):
        self.plane = plane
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
                self.plane.http.patch(path, json={"status": ready}, headers=_MERGE)


@contextmanager
def argocd():
    with control_plane() as plane, ExitStack() as stack:
        found = ArgoCd(plane)
        _install(found)
        _start_servers(found, stack)
        stop = threading.Event()

        def kubelet():
            while not stop.wait(0.5):
                found.mark_pods_ready()

        (thread := threading.Thread(target=kubelet)).start()
        stack.callback(thread.join)
        stack.callback(stop.set)
        yield found


def _install(found):
    found.apply(o.namespace("argocd"), *map(_crd, ("Application", "ApplicationSet", "AppProject")))
    found.sh("kubectl wait --for=condition=Established crd --all")
    everything = [{"group": "*", "kind": "*", "server": "*", "namespace": "*"}]
    project = {
        "sourceRepos": ["*"],
        "destinations": everything,
        "clusterResourceWhitelist": everything,
    }
    own = {
        "metadata__namespace": "argocd",
        "metadata__labels": {"app.kubernetes.io/part-of": "argocd"},
    }
    settings = [
        o.thing("v1", "ConfigMap", "argocd-cm"),
        o.thing("v1", "Secret", "argocd-secret", stringData={"server.secretkey": "unused"}),
        o.thing("argoproj.io/v1alpha1", "AppProject", "default", spec=project),
    ]
    found.apply(*(o.changed(one, **own) for one in settings))


def _crd(kind):
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    version = {"name": "v1alpha1", "served": True, "storage": True, "schema": schema}
    version["subresources"] = {"status": {}} if kind == "ApplicationSet" else {}
    names = {"kind": kind, "plural": f"{kind.lower()}s"}
    spec = {"group": "argoproj.io", "names": names, "scope": "Namespaced", "versions": [version]}
    name = f"{names['plural']}.argoproj.io"
    return o.thing("apiextensions.k8s.io/v1", "CustomResourceDefinition", name, spec=spec)


def _start_servers(found, stack):
    home = found.plane.home
    with ExitStack() as held:
        ports = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(4)]
        redis, repo, metrics, webhook = (port.getsockname()[1] for port in ports)
    nobody = stack.enter_context(socket.socket())
    nobody.bind(("127.0.0.1", 0))
    refusing = "{}:{}".format(*nobody.getsockname())
    settings = json.loads(found.plane.kubeconfig.read_text())
    settings["contexts"][0]["context"]["namespace"] = "argocd"
    (home / "argocd.json").write_text(json.dumps(settings))
    (home / "nothing").mkdir()
    env = {
        "PATH": os.environ["PATH"],
        "KUBECONFIG": str(home / "argocd.json"),
        "NO_PROXY": "127.0.0.1",
        "ARGOCD_FAKE_IN_CLUSTER": "true",
        "ARGOCD_GPG_ENABLED": "false",
        "ARGOCD_ASK_PASS_SOCK": str(home / "askpass"),
        **dict.fromkeys(("HOME", "TMPDIR"), str(home)),
        **dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY"), f"http://{refusing}"),
        **dict.fromkeys(
            (f"ARGOCD_{n}PATH" for n in ("APP_CONF_", "SSH_DATA_", "TLS_DATA_", "PLUGINSOCKFILE")),
            str(home / "nothing"),
        ),
    }
    cache, repo_server = f"--redis=127.0.0.1:{redis}", f"127.0.0.1:{repo} --repo-server-plaintext"
    commands = {
        "redis": f"redis-server --bind 127.0.0.1 --port {redis}",
        "argocd-repo-server": f"argocd {cache} --disable-tls --address=127.0.0.1 --port={repo} "
        f"--metrics-address=127.0.0.1 --metrics-port={metrics}",
        "argocd-application-controller": f"argocd {cache} --repo-server={repo_server} "
        f"--commit-server={refusing} --metrics-port=0",
        "argocd-applicationset-controller": f"argocd --argocd-repo-server={repo_server} "
        f"--metrics-addr=0 --probe-addr=0 --webhook-addr=127.0.0.1:{webhook} "
        "--enable-progressive-syncs --enable-scm-providers=false",
    }
    for name, command in commands.items():
        log = stack.enter_context((home / f"{name}.log").open("wb"))
        server = subprocess.Popen(
            command.split(),
            cwd=home,
            env={**env, "ARGOCD_BINARY_NAME": name},
            stdout=log,
            stderr=log,
            preexec_fn=_never_listen if name == "argocd-application-controller" else None,
        )
        stack.callback(server.wait)
        stack.callback(server.kill)
        if name == "argocd-repo-server":
            assert wait_for(lambda: _answers(repo), 120), (home / f"{name}.log").read_text()


def _answers(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def _never_listen():
    """The controller serves its metrics on every interface, and has no flag against that.

    A seccomp filter lets `bind` and `listen` succeed without doing anything.
    """
    calls, fails_with, allows = _SOCKET_CALLS[platform.machine()], 0x0005_0000, 0x7FFF_0000

    def instruction(code, value, skip=0):
        return struct.pack("HBBI", code, 0, skip, value)

    program = instruction(0x20, 0)  # Load the call's number.
    for name, number in calls.items():
        result = fails_with + (errno.EAGAIN if name == "accept4" else 0)
        program += instruction(0x15, number, skip=1) + instruction(0x06, result)
    program += instruction(0x06, allows)
    text = ctypes.create_string_buffer(program)
    libc = ctypes.CDLL(None)
    assert libc.prctl(38, 1, 0, 0, 0) == 0  # PR_SET_NO_NEW_PRIVS
    assert libc.prctl(22, 2, struct.pack("HP", len(program) // 8, ctypes.addressof(text))) == 0
