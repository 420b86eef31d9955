"""Keeps one comment up to date."""

import re
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import NoReturn, TypeVar
from urllib.parse import parse_qs, urlencode, urlsplit

import requests
from tenacity import (
    RetryCallState,
    Retrying,
    retry_if_exception_type,
    retry_if_result,
    wait_exponential,
)

from planner.common import limits
from planner.common.errors import PlannerError
from planner.forges.forge import Forge
from planner.model.review import Shard
from planner.system import signals, web
from planner.yamlio.fields import Body, Json, integer, mappings, string

_TRIES = 4
_MOST_PAGES = 200
T = TypeVar("T")


class _Refused(Exception):
    """The token lacks the right, as on a pull request from a fork."""


class _Unanswered(Exception):
    """No answer, or a server's error: the request may or may not have taken effect."""


def marker(key: str, shard: Shard | None) -> str:
    name = re.sub(r"[^\w./]+", "_", key) + (f" {shard}" if shard else "")
    return f"<!-- planner: {name} -->"


def post(forge: Forge, mark: str, report: str, create: bool) -> str:
    """Says what it did. Without `create`, only a comment that is there already is changed."""
    if not forge.token:
        return f"Did not comment: {forge.token_variable} is not set, as is usual for a fork."
    if not forge.token.isascii() or not forge.token.isprintable():
        raise PlannerError(f"{forge.token_variable} holds characters that no token has")
    with web.session(forge.ca_file) as client:
        client.headers.update({**forge.headers, "Authorization": f"Bearer {forge.token}"})
        try:
            return _Poster(forge, client, mark).keep(f"{mark}\n{report}", create)
        except _Refused as refusal:
            return f"Did not comment: the token is read-only or not valid here (HTTP {refusal})."
        except _Unanswered as cause:
            raise PlannerError(f"could not comment: {cause}") from None


class _Poster:
    def __init__(self, forge: Forge, client: requests.Session, mark: str) -> None:
        self._forge, self._client, self._mark = forge, client, mark
        #: The seconds left, over all requests, to wait for no answer, and for a rate limit.
        self._patience, self._rate_patience = (
            float(limits.REQUEST_SECONDS),
            float(limits.RATE_LIMIT_SECONDS),
        )

    def keep(self, body: str, create: bool) -> str:
        forge = self._forge
        try:
            author = string(_json(self._repeatable("GET", f"{forge.api}/user")), forge.author[1])
        except _Refused:
            author = forge.default_author
        has_tried = False

        def list_and_write() -> str:
            """A new comment may have arrived without an answer, so each try lists them first."""
            nonlocal has_tried
            if own := next(self._own_comments(author), None):
                if string(own, "body").replace("\r\n", "\n").strip() == body.strip():
                    return "Posted the comment." if has_tried else "The comment is up to date."
                url = f"{forge.api}{forge.comment}/{integer(own, 'id')}"
                self._repeatable(forge.update_method, url, body)
                return "Updated the comment."
            if not create:
                return "Nothing to comment on."
            has_tried = True
            self._send("POST", forge.api + forge.comments, body)
            return "Posted the comment."

        return self._with_retries(list_and_write)

    def _own_comments(self, author: str) -> Iterator[Body]:
        """Anyone can paste the marker, so the author must be right too."""
        first = url = f"{self._forge.api}{self._forge.comments}?per_page=100"
        for _ in range(_MOST_PAGES):
            answer = self._repeatable("GET", url)
            for comment in mappings(_json(answer)):
                own = string(comment, *self._forge.author) == author and not comment.get("system")
                if own and string(comment, "body").startswith(self._mark):
                    yield comment
            # Only the page's number is taken, so that the token goes nowhere but to the forge.
            link = parse_qs(urlsplit(answer.links.get("next", {}).get("url", "")).query)
            if not (page := link.get("page", [answer.headers.get("x-next-page")])[0]):
                return
            url = f"{first}&{urlencode({'page': page})}"

    def _repeatable(self, method: str, url: str, body: str | None = None) -> requests.Response:
        return self._with_retries(lambda: self._send(method, url, body))

    def _with_retries(self, work: Callable[[], T]) -> T:
        def pause(seconds: float) -> None:
            self._patience -= seconds
            time.sleep(seconds)

        return Retrying(
            retry=retry_if_exception_type(_Unanswered),
            wait=wait_exponential(),
            stop=lambda state: (
                state.attempt_number >= _TRIES or state.upcoming_sleep >= self._patience
            ),
            sleep=pause,
            reraise=True,
        )(work)

    def _send(self, method: str, url: str, body: str | None) -> requests.Response:
        """Waits out a rate limit."""

        def attempt() -> requests.Response:
            started = time.monotonic()
            try:
                return _checked(self._request(method, url, body))
            except _Unanswered:
                self._patience -= time.monotonic() - started
                raise

        def pause(seconds: float) -> None:
            self._rate_patience -= seconds
            time.sleep(seconds)

        return Retrying(
            retry=retry_if_result(_is_rate_limit),
            wait=_until_lifted,
            stop=lambda state: (
                state.attempt_number >= _TRIES or state.upcoming_sleep > self._rate_patience
            ),
            sleep=pause,
            retry_error_callback=_give_up,
        )(attempt)

    def _request(self, method: str, url: str, body: str | None) -> requests.Response:
        host, content = urlsplit(url).hostname or url, None if body is None else {"body": body}
        request = partial(self._client.request, method, url, json=content, allow_redirects=False)
        try:
            return signals.within(self._patience, host, request)
        except (signals.TimedOut, *web.FAILURES) as error:
            if isinstance(error, signals.TimedOut) or web.is_timeout(error):
                raise _Unanswered(
                    f"no answer from {host} within {limits.REQUEST_SECONDS} s"
                ) from None
            raise _Unanswered(f"{type(error).__name__} from {host}") from None


def _checked(answer: requests.Response) -> requests.Response:
    if _is_rate_limit(answer):
        return answer
    if answer.status_code in (401, 403, 404):
        raise _Refused(answer.status_code)
    if answer.status_code >= 500:
        raise _Unanswered(f"the forge answered {answer.status_code}")
    if answer.status_code >= 300:
        raise PlannerError(f"could not comment: the forge answered {answer.status_code}")
    return answer


def _json(answer: requests.Response) -> Json:
    try:
        return answer.json()
    except ValueError:
        raise PlannerError("could not comment: the forge's answer is not JSON") from None


def _is_rate_limit(answer: requests.Response) -> bool:
    if answer.status_code != 403:
        return answer.status_code == 429
    return _stated_wait(answer) is not None or "rate limit" in answer.text.lower()


def _stated_wait(answer: requests.Response) -> float | None:
    headers = answer.headers
    if headers.get("retry-after", "").isdecimal():
        return float(headers["retry-after"])
    reset = headers.get("ratelimit-reset", "") if answer.status_code == 429 else ""
    if headers.get("x-ratelimit-remaining") == "0":
        reset = headers.get("x-ratelimit-reset", "")
    return max(float(reset) - time.time(), 0) + 1 if reset.isdecimal() else None


def _until_lifted(state: RetryCallState) -> float:
    stated = _stated_wait(state.outcome.result()) if state.outcome else None
    return 30.0 * 2**state.attempt_number if stated is None else stated


def _give_up(_: RetryCallState) -> NoReturn:
    raise PlannerError("could not comment: the forge's rate limit did not lift in time")
