"""Finds a program's Git repository, and the tags of its two versions."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from planner.common import limits
from planner.common.errors import PlannerError, Unreachable
from planner.kube.images import Image
from planner.model.programs import Question, Version
from planner.sources.helm_settings import is_on_loopback
from planner.upstream.asking import Asking
from planner.upstream.clone import run_git

_URL = re.compile(r"(https?://[\w.-]+(?::[0-9]+)?)((?:/[\w~][\w.~-]*)+)", re.ASCII)
#: What follows the repository in the address of one of its pages.
_BELOW = re.compile(r"/(tree|blob|src|releases|pkgs)(/.*)?$|\.git(/.*)?$")
_TAG = re.compile(r"(.*?)([0-9]+(?:[._][0-9]+)*)")
#: A tag's prefix with no other words is the program's own, and not a component's.
_GENERAL = frozenset("app controller r rel release releases server stable v ver version".split())
_PUBLIC = ("docker.io", "quay.io")
_MOST_REPOSITORIES = 5


class Span(NamedTuple):
    url: str
    old: str
    new: str
    #: In a monorepo, the component that the tags are of.
    component: str


def find(question: Question, labelled: str, is_public: bool, asking: Asking) -> Span:
    """The first repository that has both tags. A label may be that of the base image."""
    named = [question.listed_url, labelled, *question.chart_urls]
    urls = list(dict.fromkeys(filter(None, map(_repository, named))))[:_MOST_REPOSITORIES]
    failure = None
    for url in urls:
        try:
            if span := _span(url, question, asking):
                return span
        except PlannerError as error:
            failure = failure or error
    for url in (url for url in _guessed(question.new, is_public) if url not in urls):
        with suppress(PlannerError):
            if span := _span(url, question, asking):
                return span
    if failure or not urls:
        raise failure or PlannerError("its source repository is not known")
    raise PlannerError(f"{urls[0]} has no tags for these versions")


def _repository(written: str) -> str:
    """Empty for all but a server's web address: the text is a stranger's, and may name a file."""
    found = _URL.match(re.sub(r"^git@([\w.-]+):", r"https://\1/", written.removeprefix("git+")))
    if not found or (found[1].startswith("http:") and not is_on_loopback(found[1])):
        return ""
    path = _BELOW.sub("", found[2])
    if found[1].endswith(("//github.com", "//www.github.com")):
        parts = found[2].split("/")
        return f"https://github.com/{parts[1]}/{parts[2].removesuffix('.git')}" if parts[2:] else ""
    is_forge = (
        re.search("git|forge|code", found[1]) or is_on_loopback(found[1]) or ".git" in written
    )
    return found[1] + path if is_forge else ""


def _guessed(image: Image, is_public: bool) -> Iterator[str]:
    """An image is mostly named as its repository on GitHub, which must learn no private name."""
    host, owner, *rest = image.address.split("/")
    is_official = (host, owner) == ("docker.io", "library")
    if rest and (host == "ghcr.io" or is_official or (host in _PUBLIC and is_public)):
        yield f"https://github.com/{rest[0] if is_official else owner}/{rest[0]}"
    elif host == "registry.k8s.io":
        yield from (f"https://github.com/{o}/{owner}" for o in ("kubernetes-sigs", "kubernetes"))


def _span(url: str, question: Question, asking: Asking) -> Span | None:
    words = {
        word for text in (question.new.repository, url.rpartition("/")[2]) for word in _words(text)
    }
    by_prefix: dict[str, dict[Version, str]] = {}
    for tag in _tags(url, asking):
        if (found := _TAG.fullmatch(tag)) and set(_words(found[1])) <= words | _GENERAL:
            by_prefix.setdefault(found[1], {})[tuple(map(int, re.split("[._]", found[2])))] = tag
    own = set(_words(question.new.name)) - _GENERAL

    def rank(prefix: str) -> tuple[int, int]:
        return -len(own.intersection(_words(prefix))), len(prefix)

    prefixes = sorted(by_prefix, key=rank)
    # A project may change its mind on the `v`.
    plain = {**by_prefix.get("", {}), **by_prefix.get("v", {})}
    for prefix, tags in (*((prefix, by_prefix[prefix]) for prefix in prefixes), ("", plain)):
        if (old := _tag_of(question.was, tags)) and (new := _tag_of(question.now, tags)):
            named = [word for word in _words(prefix) if word not in _GENERAL]
            return Span(url, old, new, "-".join(named))
    return None


def _words(text: str) -> list[str]:
    return re.findall("[a-z0-9]+", text.lower())


def _tag_of(version: Version, tags: dict[Version, str]) -> str:
    """The tag `1.2` of an image follows the newest 1.2.x."""
    if len(version) < 3 and (later := [v for v in tags if v[: len(version)] == version]):
        return tags[max(later)]
    return tags.get(version) or tags.get(version[:-1] if version[-1] == 0 else (), "")


def _tags(url: str, asking: Asking) -> list[str]:
    def listed() -> list[str]:
        try:
            said = run_git(
                asking.workspace.folder(), asking, "ls-remote", "--tags", "--refs", "--", url
            )
        except PlannerError as error:
            if re.search(
                "(?i)resolve|connect|proxy|CONNECT|unreachable|returned error: 403", str(error)
            ):
                host = url.split("/")[2]
                raise Unreachable(
                    f"{host} cannot be reached: {str(error).rpartition(': ')[2]}"
                ) from None
            raise
        return [line.partition("refs/tags/")[2] for line in os.fsdecode(said).splitlines()]

    ask = partial(asking.ask, "git", url, listed)
    return list(asking.remembered(("tags", url), limits.FRESH_SECONDS, ask))
