"""Boots etcd, kube-apiserver and kube-controller-manager on loopback, and removes them again."""

import json
import os
import secrets
import socket
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import requests
from tenacity import Retrying, retry_if_not_result, stop_after_delay, wait_fixed

from planner.common import extras, limits, progress
from planner.common.errors import PlannerError
from planner.common.text import decode
from planner.system import process, signals

_LOOPBACK = "127.0.0.1"
_BOOT_SECONDS = 90
# Nothing could answer a webhook here, and a failed call would hide the server's own verdict.
_WEBHOOK_PLUGINS = ("MutatingAdmissionWebhook", "ValidatingAdmissionWebhook")


class Client(requests.Session):
    """Takes paths of the API server, and goes through no proxy."""

    def __init__(self, url: str, token: str, certificate: Path) -> None:
        super().__init__()
        self._url, self.verify, self.trust_env = url, str(certificate), False
        self.headers["Authorization"] = f"Bearer {token}"

    def request(self, method: Any, url: Any, *given: Any, **named: Any) -> requests.Response:
        named["timeout"] = limits.REQUEST_SECONDS
        return super().request(method, self._url + url, *given, **named)


@dataclass(frozen=True)
class ControlPlane:
    home: Path
    http: Client

    @property
    def kubeconfig(self) -> Path:
        return self.home / "kubeconfig"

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


def wait_for(done: Callable[[], object], seconds: float) -> bool:
    retrying = Retrying(
        retry=retry_if_not_result(bool),
        stop=stop_after_delay(seconds),
        wait=wait_fixed(0.1),
        retry_error_callback=lambda _: False,
    )
    return bool(retrying(done))


@contextmanager
def control_plane(
    *, controllers: bool = True, plugins_off: Sequence[str] = ()
) -> Iterator[ControlPlane]:
    manager = ["kube-controller-manager"] if controllers else []
    extras.require("trustme", "rehearse", "`planner rehearse`")
    process.require("etcd", "kube-apiserver", *manager, "kubectl")
    progress.say("Starting a control plane")
    with _cleaned_up() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="planner-")))
        client, peer, port = _free_ports(3)
        url, token = f"https://{_LOOPBACK}:{port}", secrets.token_hex(16)
        _write_certificate(home)
        _write_settings(home, url, token)
        http = stack.enter_context(Client(url, token, home / "crt"))
        children = [
            _start(_etcd(client, peer), home, stack),
            _start(_api_server(client, port, plugins_off), home, stack),
        ]
        _await(http, "/readyz", children, home)
        if controllers:
            children.append(_start(_controller_manager(), home, stack))
            _await(http, "/api/v1/namespaces/default/serviceaccounts/default", children, home)
        yield ControlPlane(home, http)


@contextmanager
def _cleaned_up() -> Iterator[ExitStack]:
    """A stack whose unwinding no signal cuts short."""
    stack = ExitStack()
    try:
        yield stack
    finally:
        with signals.uninterrupted():
            stack.close()


def _free_ports(number: int) -> list[int]:
    with ExitStack() as held:
        servers = [held.enter_context(socket.create_server((_LOOPBACK, 0))) for _ in range(number)]
        return [server.getsockname()[1] for server in servers]


def _start(command: list[str], home: Path, stack: ExitStack) -> subprocess.Popen[bytes]:
    log = stack.enter_context((home / f"{command[0]}.log").open("wb"))
    child = subprocess.Popen(
        command,
        cwd=home,
        env={"PATH": os.environ["PATH"], "HOME": str(home), "TMPDIR": str(home)},
        stdin=subprocess.DEVNULL,
        stdout=log,
        stderr=log,
    )
    stack.callback(child.wait, limits.REQUEST_SECONDS)
    stack.callback(child.kill)
    return child


def _await(http: Client, path: str, children: list[subprocess.Popen[bytes]], home: Path) -> None:
    def answers() -> bool:
        for child in children:
            if child.poll() is not None:
                name = str(child.args[0] if isinstance(child.args, list) else child.args)
                last = decode((home / f"{name}.log").read_bytes()).strip()[-400:]
                raise PlannerError(f"{name} stopped while starting: {last}")
        try:
            return http.get(path).ok
        except requests.RequestException:
            return False

    if not wait_for(answers, _BOOT_SECONDS):
        raise PlannerError(f"the control plane was not ready within {_BOOT_SECONDS} s")


def _etcd(client: int, peer: int) -> list[str]:
    clients, peers = (f"http://{_LOOPBACK}:{port}" for port in (client, peer))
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
    ]


def _api_server(etcd: int, port: int, plugins_off: Sequence[str]) -> list[str]:
    return [
        "kube-apiserver",
        f"--etcd-servers=http://{_LOOPBACK}:{etcd}",
        f"--bind-address={_LOOPBACK}",
        f"--advertise-address={_LOOPBACK}",
        f"--secure-port={port}",
        "--tls-cert-file=crt",
        "--tls-private-key-file=key",
        "--token-auth-file=tokens",
        "--authorization-mode=RBAC",
        "--allow-privileged",
        "--service-account-key-file=crt",
        "--service-account-signing-key-file=key",
        f"--service-account-issuer=https://{_LOOPBACK}:{port}",
        "--endpoint-reconciler-type=none",
        "--service-cluster-ip-range=10.96.0.0/12",
        "--enable-aggregator-routing",
        "--egress-selector-config-file=egress",
        f"--disable-admission-plugins={','.join([*_WEBHOOK_PLUGINS, *plugins_off])}",
    ]


def _controller_manager() -> list[str]:
    return [
        "kube-controller-manager",
        "--kubeconfig=kubeconfig",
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
    server = authority.issue_cert(_LOOPBACK)
    # One file serves as the server's chain and as what clients trust.
    (home / "crt").write_bytes(server.cert_chain_pems[0].bytes() + authority.cert_pem.bytes())
    (home / "key").write_bytes(server.private_key_pem.bytes())


def _write_settings(home: Path, url: str, token: str) -> None:
    (home / "tokens").write_text(f"{token},admin,admin,system:masters\n")
    kubeconfig = {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "rehearsal",
        "clusters": [{"name": "own", "cluster": {"server": url, "certificate-authority": "crt"}}],
        "users": [{"name": "admin", "user": {"token": token}}],
        "contexts": [{"name": "rehearsal", "context": {"cluster": "own", "user": "admin"}}],
    }
    (home / "kubeconfig").write_text(json.dumps(kubeconfig))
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
