"""Starts Argo CD's servers beside a throw-away control plane.

Argo CD's own objects are on an API server of their own. So an Application, a cluster's Secret or
an `argocd-cm` among the user's manifests is only stored, and cannot steer it.
"""

import base64
import json
import re
import secrets
import sys
from collections.abc import Mapping
from functools import cached_property

from planner.argocd.installation import SETTINGS
from planner.common import progress
from planner.common.errors import PlannerError
from planner.common.text import decode
from planner.kube import kinds
from planner.kube.resource import ResourceId
from planner.rehearsal import stand_ins
from planner.rehearsal.api import Api
from planner.rehearsal.argocd import no_listening
from planner.rehearsal.control_plane import PROGRAMS as PLANE_PROGRAMS
from planner.rehearsal.control_plane import ControlPlane
from planner.rehearsal.servers import LOOPBACK, free_ports, listens
from planner.system import process
from planner.yamlio.fields import Body, put

PROGRAMS = (*PLANE_PROGRAMS, "argocd", "redis-server", "git")
_CONTROLLER, _SET_CONTROLLER = "argocd-application-controller", "argocd-applicationset-controller"
_KINDS = (kinds.APPLICATION, kinds.APPLICATION_SET, kinds.APP_PROJECT)
_FOLDERS = ("APP_CONF_", "SSH_DATA_", "TLS_DATA_", "PLUGINSOCKFILE")
#: What the controller logs each time that it has gone over a running sync.
_PASS_ENDED = "sync/terminate complete"


def require() -> None:
    if not no_listening.is_possible():
        raise PlannerError(
            "a real Argo CD is rehearsed on Linux only, where its controller can be kept from "
            "listening on every interface. Use a container, or leave out --argocd and --steps"
        )
    process.require(*PROGRAMS)


class ArgoCD:
    def __init__(
        self, plane: ControlPlane, namespace: str, settings: Mapping[str, str], with_sets: bool
    ) -> None:
        """`plane` is its `in-cluster`, and `settings` are the data of `argocd-cm`."""
        progress.say("Starting Argo CD")
        self.namespace, self.servers, self._plane = namespace, plane.servers, plane
        #: Where its Applications and projects are.
        self.api = Api(plane.second or plane)
        self._install(settings)
        self._start(with_sets)

    @cached_property
    def version(self) -> str:
        said = process.run(["argocd", "version", "--client", "--short"], env=self._env, inherit=())
        return next(iter(re.findall(r"[0-9]+\.[0-9]+\.[0-9]+", decode(said.stdout))), "")

    @cached_property
    def own_cluster(self) -> str:
        """The address at which a parent Application applies its children."""
        http, authority = self.api.plane.http, (self.servers.home / "crt").read_bytes()
        tls = {"caData": base64.b64encode(authority).decode()}
        login = json.dumps({"bearerToken": http.token, "tlsClientConfig": tls})
        data = {"name": "argocd-itself", "server": http.url, "config": login}
        label = {"argocd.argoproj.io/secret-type": "cluster"}
        self._store(kinds.SECRET, "own-cluster", {"stringData": data}, label)
        return http.url

    def passes_over(self, application: str) -> int:
        """How often it has gone over a sync of that Application."""
        lines = decode(self.servers.log_of(_CONTROLLER).read_bytes()).splitlines()
        return sum(_PASS_ENDED in line and f'{application}"' in line for line in lines)

    def _store(self, kind: kinds.Kind, name: str, rest: Body, labels: Body | None = None) -> None:
        metadata = {"name": name, "labels": labels or {"app.kubernetes.io/part-of": "argocd"}}
        body = {"apiVersion": "v1", "kind": kind[1], "metadata": metadata, **rest}
        self.api.apply(ResourceId(*kind, self.namespace, name), body)

    def _install(self, settings: Mapping[str, str]) -> None:
        for kind in _KINDS:
            crd = stand_ins.stand_in(kind, kinds.plural(kind), True, ["v1alpha1"])
            parts = {"status": Body()} if kind == kinds.APPLICATION_SET else {}
            self.api.apply(crd.id, put(crd.body, ("spec", "versions", 0, "subresources"), parts))
        self.api.ensure_namespace(self.namespace)
        self._store(kinds.CONFIG_MAP, SETTINGS, {"data": dict(settings)})
        self._store(kinds.SECRET, "argocd-secret", {"stringData": {"server.secretkey": "unused"}})

        def has_kinds() -> bool:
            self.api.discover([kinds.APPLICATION[0]])
            return all(kind in self.api.served for kind in _KINDS)

        self.servers.wait_until_ready("Argo CD's API", has_kinds)

    @cached_property
    def _env(self) -> dict[str, str]:
        home, nowhere = self.servers.home, f"http://{self.servers.refusing_address()}"
        (home / "empty").mkdir()
        return {
            "HOME": str(home),
            "PATH": process.environment()["PATH"],
            "KUBECONFIG": str(self._plane.kubeconfig),
            "ARGOCD_FAKE_IN_CLUSTER": "true",
            "ARGOCD_GPG_ENABLED": "false",
            "ARGOCD_ASK_PASS_SOCK": "askpass",
            "ARGOCD_SYNC_WAVE_DELAY": "1",
            "REDIS_PASSWORD": secrets.token_hex(16),
            "GOGC": "400",
            "NO_PROXY": LOOPBACK,
            **dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY"), nowhere),
            **{f"ARGOCD_{name}PATH": str(home / "empty") for name in _FOLDERS},
        }

    def _start(self, with_sets: bool) -> None:
        servers, env = self.servers, self._env
        redis, repo, metrics, webhook = free_ports(4)
        lines = f'bind {LOOPBACK}\nport {redis}\nsave ""\nrequirepass {env["REDIS_PASSWORD"]}\n'
        (servers.home / "redis.conf").write_text(lines)
        servers.start("redis-server", ["redis-server", "redis.conf"])

        def start(name: str, words: str, before: tuple[str, ...] = (), **more: str) -> None:
            command = [*before, "argocd", "--logformat=json", *words.split()]
            servers.start(name, command, {**env, **more, "ARGOCD_BINARY_NAME": name})

        cache, repo_server = f"--redis={LOOPBACK}:{redis}", f"{LOOPBACK}:{repo}"
        start(
            "argocd-repo-server",
            f"{cache} --disable-tls --address={LOOPBACK} --port={repo} --metrics-port={metrics} "
            f"--metrics-address={LOOPBACK} --max-combined-directory-manifests-size=1G",
        )
        servers.wait_until_ready("Argo CD", lambda: listens(repo) and listens(redis))
        own = f"--kubeconfig={self.api.plane.kubeconfig.name} --namespace={self.namespace}"
        start(
            _CONTROLLER,
            f"{own} {cache} --repo-server={repo_server} --repo-server-plaintext "
            f"--commit-server={servers.refusing_address()} --metrics-port=0 "
            "--application-namespaces=* --persist-resource-health",
            (sys.executable, "-I", no_listening.__file__),
        )
        if with_sets:
            start(
                _SET_CONTROLLER,
                f"{own} --argocd-repo-server={repo_server} --repo-server-plaintext "
                f"--metrics-addr=0 --probe-addr=0 --webhook-addr={LOOPBACK}:{webhook} "
                "--applicationset-namespaces=* --enable-progressive-syncs "
                "--enable-scm-providers=false",
                KUBECONFIG=str(self.api.plane.kubeconfig),
            )
