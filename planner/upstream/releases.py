"""The texts of the releases on GitHub, GitLab or Gitea."""

import json
import os
import re
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple
from urllib.parse import quote, urlsplit

import requests

from planner.common import limits, versions
from planner.common.errors import PlannerError, Unreachable
from planner.model.programs import Origin, Passage
from planner.system import web
from planner.upstream import markdown
from planner.upstream.asking import Asking, CutShort
from planner.upstream.tags import Span
from planner.yamlio.fields import Body, mappings, string

_MOST_PAGES = 5
_NUMBERS = re.compile(r"(.*?)v?([0-9]+(?:\.[0-9]+)*)")


class _Api(NamedTuple):
    #: It ends so that the number of a page can follow.
    url: str
    token: str = ""


def _apis(repository: str) -> list[_Api]:
    """A token goes only to the forge that CI names, which is the one that gave it."""
    env, (scheme, host, path, *_) = os.environ, urlsplit(repository)
    server = f"{scheme}://{host}"
    if server == env.get("GITHUB_SERVER_URL", "https://github.com").rstrip("/"):
        token = env.get("GITHUB_TOKEN") or env.get("GH_TOKEN") or ""
        token = token or (env.get("PLANNER_TOKEN", "") if env.get("GITHUB_REPOSITORY") else "")
        api = env.get("GITHUB_API_URL", "https://api.github.com").rstrip("/")
        return [_Api(f"{api}/repos{path}/releases?per_page=100&page=", token.strip())]
    if host == "github.com":
        return [_Api(f"https://api.github.com/repos{path}/releases?per_page=100&page=")]
    is_own = server == env.get("CI_SERVER_URL", "").rstrip("/")
    token = (env.get("PLANNER_TOKEN") or env.get("GITLAB_TOKEN") or "").strip() if is_own else ""
    project = quote(path.strip("/"), safe="")
    gitlab = _Api(f"{server}/api/v4/projects/{project}/releases?per_page=100&page=", token)
    gitea = _Api(f"{server}/api/v1/repos{path}/releases?limit=50&page=")
    return [gitlab] if is_own or "gitlab" in host else [gitea, gitlab]


def between(span: Span, asking: Asking) -> Iterator[Passage]:
    for api in _apis(span.url):
        if _asked(api, 1, asking) is False:
            continue
        below = "-/releases" if "/api/v4/" in api.url else "releases/tag"
        for release in (one for one in _listed(api, span, asking) if _is_crossed(one["tag"], span)):
            link = f"{span.url}/{below}/{quote(release['tag'])}"
            for block in markdown.blocks(release["text"]):
                above = tuple(map(markdown.plain, block.above))
                yield Passage(markdown.plain(block.source), above, Origin.LOG, link)
        return


def _is_crossed(tag: str, span: Span) -> bool:
    own, old, new = (_NUMBERS.fullmatch(name) for name in (tag, span.old, span.new))
    if not (own and old and new) or own[1] != new[1]:
        return False
    return tag == span.new or bool(versions.between(old[2], new[2], [own[2]]))


def _listed(api: _Api, span: Span, asking: Asking) -> Iterator[Body]:
    """The newest come first, so it ends with the page of the old one."""
    earlier: list[Body] = []
    for number in range(1, _MOST_PAGES + 1):
        if not (page := _asked(api, number, asking)) or page == earlier:
            return
        yield from page
        if any(one["tag"] == span.old for one in page):
            return
        earlier = page
    raise CutShort(f"only the newest {_MOST_PAGES} pages were read")


def _asked(api: _Api, number: int, asking: Asking) -> Any:
    """A page, or False if there is no such API."""
    url = f"{api.url}{number}"
    ask = partial(asking.ask, "web", url, partial(_page, url, api.token))
    return asking.remembered(("releases", url), limits.FRESH_SECONDS, ask)


def _page(url: str, token: str) -> list[Body] | bool:
    host, headers = urlsplit(url).netloc, {"Authorization": f"Bearer {token}"} if token else {}
    try:
        with web.session() as session, session.get(url, headers=headers, stream=True) as answer:
            if answer.status_code == requests.codes.not_found:
                return False
            if not answer.ok:
                raise PlannerError(f"{host} answered {answer.status_code}")
            listed = mappings(json.loads(web.body_of(answer)))
    except requests.ConnectionError as error:
        raise Unreachable(f"{host} cannot be reached: {web.cause_of(error)}") from None
    except (*web.FAILURES, RecursionError):
        raise PlannerError(f"{host} gave no list of releases") from None
    published = (one for one in listed if not one.get("draft"))
    texts = ((one, string(one, "body") or string(one, "description")) for one in published)
    return [{"tag": string(one, "tag_name"), "text": text[: 2**18]} for one, text in texts]
