"""OCI registries, through the oras library, with the logins that Helm or Docker has stored."""

import hashlib
import json
import os
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import oras.auth
import oras.container
import oras.provider
import requests
from oras.logger import logger

from planner.common import limits
from planner.common.errors import PlannerError
from planner.kube import secrets
from planner.sources.downloads import bounded
from planner.sources.helm_settings import helm_path, is_on_loopback
from planner.system import files, process, signals, web
from planner.system.workspace import Workspace
from planner.yamlio.fields import Body, mapping, string

T = TypeVar("T")
_HUB = ("docker.io", "index.docker.io", "registry-1.docker.io")
_HUB_LOGIN = "https://index.docker.io/v1/"
_MANIFESTS = ", ".join(
    f"application/vnd.{name}+json"
    for name in (
        "oci.image.manifest.v1",
        "oci.image.index.v1",
        "docker.distribution.manifest.v2",
        "docker.distribution.manifest.list.v2",
    )
)
_DIGEST = re.compile(r"sha256:[0-9a-f]{64}")
# It would write a server's answers to the terminal. Each failure reaches us as an error.
logger.handler = lambda _: None


class _Login(oras.auth.TokenAuth):  # type: ignore[misc]
    """Answers both kinds of challenge, and runs a credential helper as any other program."""

    def take_from(self, settings: list[Body], names: list[str]) -> None:
        for self._auth_config in settings:
            if any(map(self._load_auth, names)):
                return

    def _get_auth_from_creds_store(self, suffix: str, hostname: str) -> str | None:
        helper = [f"docker-credential-{suffix}", "get"]
        try:
            done = process.run(helper, stdin=hostname.encode(), seconds=limits.REQUEST_SECONDS)
            login = json.loads(done.stdout)
        except (PlannerError, ValueError):
            return None
        return secrets.encoded(f"{string(login, 'Username')}:{string(login, 'Secret')}")

    def authenticate_request(self, answer: requests.Response, headers: Body, **more: Any) -> Any:
        if not answer.headers.get("WWW-Authenticate", "").lower().startswith("basic"):
            return super().authenticate_request(answer, headers, refresh=True)
        login = getattr(self, "_basic_auth", "")
        return {**headers, "Authorization": f"Basic {login}"}, bool(login)


class _Client(oras.provider.Registry):  # type: ignore[misc]
    # Without the library's two minutes of retries.
    do_request = oras.provider.Registry.do_request.__wrapped__

    def _check_200_response(self, answer: requests.Response) -> None:
        if not answer.ok:
            raise ValueError(f"the registry answered {answer.status_code}")


class Repository:
    """One repository of a registry, such as `oci://registry.example.com/charts/web`."""

    def __init__(self, reference: str, workspace: Workspace) -> None:
        self._shown, self._workspace = reference, workspace
        self._host, _, self._name = reference.removeprefix("oci://").partition("/")

    def tags(self) -> list[str]:
        """A tag cannot hold `+`, so Helm stores a version's as `_`."""
        listed = self._ask("list its versions", lambda c: c.get_tags(self._container()))
        return [str(tag).replace("_", "+") for tag in listed]

    def manifest(self, wanted: str) -> tuple[str, Body] | None:
        """With its digest. None if there is no such tag or digest."""

        def read(client: _Client) -> tuple[str, Body] | None:
            answer = self._get(client, f"manifests/{wanted.replace('+', '_')}", _MANIFESTS)
            if answer.status_code == requests.codes.not_found:
                return None
            data = _checked(answer, wanted)
            return f"sha256:{hashlib.sha256(data).hexdigest()}", mapping(json.loads(data))

        is_name = _DIGEST.fullmatch(wanted) or re.fullmatch(r"\w[\w.+-]{0,127}", wanted, re.ASCII)
        return self._ask(f"read {wanted}", read) if is_name else None

    def blob(self, digest: str) -> bytes:
        if not _DIGEST.fullmatch(digest):
            raise PlannerError(f"{self._shown}: {digest[:80]!r} is not a digest")
        path = f"blobs/{digest}"
        return self._ask("read a layer", lambda client: _checked(self._get(client, path), digest))

    def _container(self) -> Any:
        container = oras.container.Container("host.invalid/name")
        container.registry = _HUB[-1] if self._host in _HUB else self._host
        container.namespace, container.repository = None, self._name
        return container

    def _get(self, client: _Client, path: str, accept: str = "*/*") -> requests.Response:
        url = f"{client.prefix}://{self._container().registry}/v2/{self._name}/{path}"
        answer: requests.Response = client.do_request(url, headers={"Accept": accept}, stream=True)
        return answer

    def _ask(self, what: str, request: Callable[[_Client], T]) -> T:
        def attempt() -> T:
            try:
                return request(self._workspace.once(("client", self._shown), self._client))
            except (*web.FAILURES, AttributeError) as error:
                if web.is_timeout(error):
                    raise signals.stalled(self._shown) from None
                cause = web.cause_of(error)
                if "authentication" in cause:
                    cause = "the registry wants a login (401); see `helm registry login`"
                raise PlannerError(f"{self._shown}: cannot {what}: {cause}") from None

        return bounded(self._shown, attempt, self._workspace)

    def _client(self) -> _Client:
        client = _Client(insecure=is_on_loopback(f"oci://{self._host}"))
        client.session, client.auth = web.session(), _Login()
        client.auth.session, client.auth.prefix = client.session, client.prefix
        client.auth._tls_verify = True
        names = [self._host, f"https://{self._host}", *([_HUB_LOGIN] * (self._host in _HUB))]
        logins = self._workspace.once("logins", partial(_logins, self._workspace))
        client.auth.take_from(logins, names)
        return client


def _logins(workspace: Workspace) -> list[Body]:
    """Helm's own file first, then Docker's, then Podman's."""
    docker = Path(os.environ.get("DOCKER_CONFIG") or Path.home() / ".docker") / "config.json"
    podman = Path(os.environ.get("XDG_RUNTIME_DIR") or "/nowhere") / "containers" / "auth.json"
    podman = Path(os.environ.get("REGISTRY_AUTH_FILE") or podman)
    paths = [helm_path("HELM_REGISTRY_CONFIG", workspace), docker, podman]
    return [mapping(files.read_yaml(path)) for path in paths if path and path.is_file()]


def _checked(answer: requests.Response, wanted: str) -> bytes:
    if not answer.ok:
        raise ValueError(f"the registry answered {answer.status_code}")
    data = web.body_of(answer)
    if len(data) > limits.INPUT_BYTES:
        raise ValueError("it is larger than the limit")
    if _DIGEST.fullmatch(wanted) and wanted != f"sha256:{hashlib.sha256(data).hexdigest()}":
        raise ValueError("what came does not have that digest")
    return data
