"""HTTP to the user's servers: through their proxy, and trusting the system's certificates."""

import ssl
from typing import Any

import requests
import truststore
from requests.adapters import HTTPAdapter
from urllib3.exceptions import HTTPError
from urllib3.util import Retry

from planner.common import limits

#: What a request can raise. A malformed URL or proxy is a ValueError.
FAILURES = (requests.RequestException, HTTPError, ValueError)
_LONGEST_WAIT = 3


class _Retry(Retry):
    def parse_retry_after(self, retry_after: str) -> float:
        return min(super().parse_retry_after(retry_after), _LONGEST_WAIT)


#: As Helm does it. A server that cannot be reached is not tried again.
RETRIES = _Retry(
    status=5,
    connect=0,
    read=0,
    other=0,
    allowed_methods=None,
    status_forcelist=(408, 429, 500, 502, 503, 504),
    backoff_factor=0.25,
    backoff_max=_LONGEST_WAIT,
    raise_on_status=False,
)


class _Adapter(HTTPAdapter):
    def __init__(self, trust: ssl.SSLContext, retries: Retry | int) -> None:
        super().__init__(max_retries=retries)
        self._trust = trust

    def build_connection_pool_key_attributes(self, *given: Any, **named: Any) -> Any:
        host, pool = super().build_connection_pool_key_attributes(*given, **named)
        return host, {**pool, "ssl_context": self._trust}

    def send(self, request: requests.PreparedRequest, *given: Any, **named: Any) -> Any:
        return super().send(request, *given, **{**named, "timeout": limits.REQUEST_SECONDS})


def session(ca_file: str | None = None, retries: Retry | int = 0) -> requests.Session:
    trust = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if ca_file:
        trust.load_verify_locations(ca_file)
    made = requests.Session()
    # Otherwise a login in ~/.netrc would take the place of a token.
    made.auth = lambda request: request
    for scheme in ("http://", "https://"):
        made.mount(scheme, _Adapter(trust, retries))
    return made


def is_timeout(error: Exception) -> bool:
    """One while the body is read comes as a broken connection."""
    return isinstance(error, requests.Timeout) or "timed out" in str(error)


def cause_of(error: BaseException) -> str:
    """The innermost error says it best."""
    while inner := error.__cause__ or error.__context__:
        error = inner
    if error.args and isinstance(error.args[-1], BaseException):
        error = error.args[-1]
    said = getattr(error, "strerror", None) or str(error) or type(error).__name__
    return said.splitlines()[0]


def body_of(answer: requests.Response) -> bytes:
    """A little past the limit on one input at most."""
    data = bytearray()
    for part in answer.iter_content(2**16):
        data += part
        if len(data) > limits.INPUT_BYTES:
            break
    return bytes(data)
