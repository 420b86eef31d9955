"""Boots etcd, kube-apiserver and kube-controller-manager on loopback, and removes them again."""

import json
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import requests

from planner.common import extras, limits, progress
from planner.common.records import record
from planner.rehearsal.servers import LOOPBACK, Servers, free_ports, servers
from planner.system import process

PROGRAMS = ("etcd", "kube-apiserver", "kube-controller-manager", "kubectl")
# Nothing could answer a webhook here, and a failed call would hide the server's own verdict.
_WEBHOOK_PLUGINS = ("MutatingAdmissionWebhook", "ValidatingAdmissionWebhook")


class Client(requests.Session):
    """Takes paths of the API server, and goes through no proxy."""

    def __init__(self, url: str, token: str, certificate: Path) -> None:
        super().__init__()
        self.url, self.token, self.verify, self.trust_env = url, token, str(certificate), False
        self.headers["Authorization"] = f"Bearer {token}"

    def request(self, method: Any, url: Any, *given: Any, **named: Any) -> requests.Response:
        named["timeout"] = limits.REQUEST_SECONDS
        return super().request(method, self.url + url, *given, **named)

    def answers(self, path: str) -> bool:
        try:
            return self.get(path).ok
        except requests.RequestException:
            return False


@record
class ControlPlane:
    servers: Servers
    http: Client
    kubeconfig: Path
    #: A second API server, for Argo CD's own objects.
    second: "ControlPlane | None" = None

    @property
    def home(self) -> Path:
        return self.servers.home

    @property
    def environment(self) -> dict[str, str]:
        """With it, and in `home`, kubectl knows of this server and no other."""
        return {
            "KUBECONFIG": self.kubeconfig.name,
            "KUBECACHEDIR": str(self.home / "kubectl"),
            "HOME": str(self.home),
            "KUBERC": "off",
            "NO_PROXY": "*",
            "no_proxy": "*",
        }


@contextmanager
def control_plane(
    *, controllers: bool = True, plugins_off: Sequence[str] = (), with_second: bool = False
) -> Iterator[ControlPlane]:
    extras.require("trustme", "rehearse", "`planner rehearse`")
    process.require(*(name for name in PROGRAMS if controllers or "controller" not in name))
    progress.say("Starting a control plane")
    with servers() as own:
        etcd, peer, port, second_port = free_ports(4)
        token = secrets.token_hex(16)
        _write_certificate(own.home)
        _write_settings(own.home, token)
        own.start("etcd", _etcd(etcd, peer))

        def api_server(name: str, port: int) -> ControlPlane:
            own.start(name, [*_api_server(etcd, port, plugins_off), f"--etcd-prefix=/{name}"])
            client = Client(f"https://{LOOPBACK}:{port}", token, own.home / "crt")
            file = own.home / f"{name}.kubeconfig"
            file.write_text(json.dumps(_kubeconfig(client)))
            return ControlPlane(own, own.stack.enter_context(client), file)

        plane = api_server("kube-apiserver", port)
        second = api_server("second-kube-apiserver", second_port) if with_second else None
        own.wait_until_ready("the control plane", lambda: plane.http.answers("/readyz"))
        if controllers:
            own.start("kube-controller-manager", _controller_manager(plane.kubeconfig))
            account = "/api/v1/namespaces/default/serviceaccounts/default"
            own.wait_until_ready("the control plane", lambda: plane.http.answers(account))
        if second:
            own.wait_until_ready("the control plane", lambda: second.http.answers("/readyz"))
        yield replace(plane, second=second)


def _etcd(client: int, peer: int) -> list[str]:
    clients, peers = (f"http://{LOOPBACK}:{port}" for port in (client, peer))
    return [
        "etcd",
        "--data-dir=data",
        f"--listen-client-urls={clients}",
        f"--advertise-client-urls={clients}",
        f"--listen-peer-urls={peers}",
        f"--initial-advertise-peer-urls={peers}",
        f"--initial-cluster=default={peers}",
        "--heartbeat-interval=10",
        "--election-timeout=100",
        "--unsafe-no-fsync",
    ]


def _api_server(etcd: int, port: int, plugins_off: Sequence[str]) -> list[str]:
    return [
        "kube-apiserver",
        f"--etcd-servers=http://{LOOPBACK}:{etcd}",
        f"--bind-address={LOOPBACK}",
        f"--advertise-address={LOOPBACK}",
        f"--secure-port={port}",
        "--tls-cert-file=crt",
        "--tls-private-key-file=key",
        "--token-auth-file=tokens",
        "--authorization-mode=RBAC",
        "--allow-privileged",
        "--service-account-key-file=crt",
        "--service-account-signing-key-file=key",
        f"--service-account-issuer=https://{LOOPBACK}:{port}",
        "--endpoint-reconciler-type=none",
        "--service-cluster-ip-range=10.96.0.0/12",
        "--enable-aggregator-routing",
        "--egress-selector-config-file=egress",
        f"--disable-admission-plugins={','.join([*_WEBHOOK_PLUGINS, *plugins_off])}",
    ]


def _controller_manager(kubeconfig: Path) -> list[str]:
    return [
        "kube-controller-manager",
        f"--kubeconfig={kubeconfig}",
        "--secure-port=0",
        "--leader-elect=false",
        "--root-ca-file=crt",
        "--service-account-private-key-file=key",
        "--flex-volume-plugin-dir=flex",
        # The pods are on a node that does not exist.
        "--controllers=*,-node-lifecycle-controller,-pod-garbage-collector-controller,"
        "-horizontal-pod-autoscaler-controller",
        "--kube-api-qps=500",
        "--kube-api-burst=1000",
    ]


def _write_certificate(home: Path) -> None:
    import trustme

    authority = trustme.CA()
    server = authority.issue_cert(LOOPBACK)
    # One file serves as the server's chain and as what clients trust.
    (home / "crt").write_bytes(server.cert_chain_pems[0].bytes() + authority.cert_pem.bytes())
    (home / "key").write_bytes(server.private_key_pem.bytes())


def _kubeconfig(client: Client) -> dict[str, object]:
    cluster = {"server": client.url, "certificate-authority": "crt"}
    return {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "rehearsal",
        "clusters": [{"name": "own", "cluster": cluster}],
        "users": [{"name": "admin", "user": {"token": client.token}}],
        "contexts": [{"name": "rehearsal", "context": {"cluster": "own", "user": "admin"}}],
    }


def _write_settings(home: Path, token: str) -> None:
    (home / "tokens").write_text(f"{token},admin,admin,system:masters\n")
    # All of the server's outgoing traffic but etcd's goes to a socket that does not exist.
    nowhere = {"proxyProtocol": "HTTPConnect", "transport": {"uds": {"udsName": f"{home}/none"}}}
    egress = {
        "apiVersion": "apiserver.k8s.io/v1beta1",
        "kind": "EgressSelectorConfiguration",
        "egressSelections": [
            {"name": name, "connection": nowhere} for name in ("cluster", "controlplane")
        ],
    }
    (home / "egress").write_text(json.dumps(egress))
