"""OCI registries, through the oras library, with the logins that Helm or Docker has stored."""

import hashlib
import json
import re
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar
from urllib.parse import urlsplit

import oras.auth
import oras.container
import oras.provider
import requests
from oras.logger import logger

from planner.common import limits
from planner.common.errors import PlannerError, Unreachable
from planner.sources.downloads import bounded
from planner.sources.helm_settings import is_on_loopback
from planner.sources.logins import HUB, Login, login_for
from planner.system import signals, web
from planner.system.workspace import Workspace
from planner.yamlio.fields import Body, mapping, string

T = TypeVar("T")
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


class Absent(NamedTuple):
    #: The registry itself says so. Otherwise the 404 may be a proxy's, or hide a private image.
    is_stated: bool


class _Auth(oras.auth.TokenAuth):  # type: ignore[misc]
    """Answers both kinds of challenge, with any kind of login."""

    def __init__(self, login: Login, session: requests.Session, prefix: str) -> None:
        super().__init__()
        self._login, self.session, self.prefix, self._tls_verify = login, session, prefix, True
        self.token = login.registry_token or None
        if login.basic:
            self._basic_auth = login.basic

    def authenticate_request(self, answer: requests.Response, headers: Body, **more: Any) -> Any:
        # After a redirect, the challenge is another host's.
        if any(urlsplit(one.url).netloc != urlsplit(answer.url).netloc for one in answer.history):
            return headers, False
        if answer.headers.get("WWW-Authenticate", "").lower().startswith("basic"):
            basic = self._login.basic
            return {**headers, "Authorization": f"Basic {basic}"}, bool(basic)
        return super().authenticate_request(answer, headers, refresh=True)

    def request_anonymous_token(self, challenge: Any) -> Any:
        return None if self._login.identity_token else super().request_anonymous_token(challenge)

    def request_token(self, challenge: Any) -> Any:
        if not self._login.identity_token:
            return super().request_token(challenge)
        form = {
            "grant_type": "refresh_token",
            "refresh_token": self._login.identity_token,
            "client_id": "planner",
            "service": challenge.service,
            "scope": challenge.scope,
        }
        answer = self.session.post(challenge.realm, data=form, allow_redirects=False)
        return string(answer.json(), "access_token") if answer.status_code == 200 else None


class _Client(oras.provider.Registry):  # type: ignore[misc]
    host = ""

    def do_request(self, url: str, *given: Any, **named: Any) -> Any:
        """Without the library's two minutes of retries. The link to a next page may go anywhere."""
        if urlsplit(url)[:2] != (self.prefix, self.host):
            raise ValueError("it links to another host")
        return oras.provider.Registry.do_request.__wrapped__(self, url, *given, **named)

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
        found = self.look_for(wanted)
        return None if isinstance(found, Absent) else found

    def look_for(self, wanted: str) -> tuple[str, Body] | Absent:
        def read(client: _Client) -> tuple[str, Body] | Absent:
            answer = self._get(client, f"manifests/{wanted.replace('+', '_')}", _MANIFESTS)
            if answer.status_code == requests.codes.not_found:
                return Absent(bool(re.search(b"(MANIFEST|NAME)_UNKNOWN", web.body_of(answer))))
            data = _checked(answer, wanted)
            return f"sha256:{hashlib.sha256(data).hexdigest()}", mapping(json.loads(data))

        is_name = _DIGEST.fullmatch(wanted) or re.fullmatch(r"\w[\w.+-]{0,127}", wanted, re.ASCII)
        return self._ask(f"read {wanted}", read) if is_name else Absent(False)

    def blob(self, digest: str) -> bytes:
        if not _DIGEST.fullmatch(digest):
            raise PlannerError(f"{self._shown}: {digest[:80]!r} is not a digest")
        path = f"blobs/{digest}"
        return self._ask("read a layer", lambda client: _checked(self._get(client, path), digest))

    def _container(self) -> Any:
        container = oras.container.Container("host.invalid/name")
        container.registry = HUB[-1] if self._host in HUB else self._host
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
                failure = (
                    Unreachable if isinstance(error, requests.ConnectionError) else PlannerError
                )
                raise failure(f"{self._shown}: cannot {what}: {cause}") from None

        return bounded(self._shown, attempt, self._workspace)

    def _client(self) -> _Client:
        client = _Client(insecure=is_on_loopback(f"oci://{self._host}"))
        client.host, client.session = self._container().registry, web.session(retries=web.RETRIES)
        client.auth = _Auth(login_for(self._host, self._workspace), client.session, client.prefix)
        return client


def _checked(answer: requests.Response, wanted: str) -> bytes:
    if not answer.ok:
        raise ValueError(f"the registry answered {answer.status_code}")
    data = web.body_of(answer)
    if len(data) > limits.INPUT_BYTES:
        raise ValueError("it is larger than the limit")
    if _DIGEST.fullmatch(wanted) and wanted != f"sha256:{hashlib.sha256(data).hexdigest()}":
        raise ValueError("what came does not have that digest")
    return data
