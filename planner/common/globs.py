"""The kinds of glob that Argo CD has, each by the place where it is used. Case always counts."""

import re
from collections.abc import Callable
from fnmatch import fnmatchcase
from functools import cache, partial

from planner.common.errors import PlannerError

_SPECIAL = re.compile(r"[*?\[\\{]")


def matches(text: str, pattern: str) -> bool:
    """As in `ignoreDifferences` and `argocd-cm`: `*` is any text, slashes included."""
    return _matcher(pattern, paths=False, braces=False)(text)


def matches_included(path: str, pattern: str) -> bool:
    """A directory source's `include` and `exclude`, which also have `{a,b}`."""
    return _matcher(pattern, paths=False, braces=True)(path)


def matches_pathspec(path: str, pattern: str) -> bool:
    """As `git ls-files` takes a Git generator's files: `*` crosses slashes, and a folder is all."""
    if pattern.startswith(":(glob)"):
        return matches_path(path, pattern.removeprefix(":(glob)"))
    return pattern == "." or path.startswith(f"{pattern}/") or matches(path, pattern)


def matches_folder(path: str, pattern: str) -> bool:
    """A Git generator's folders: nothing crosses a slash, not even `**`."""
    return _matcher(re.sub(r"\*+", "*", pattern), paths=True, braces=False)(path)


def matches_path(path: str, pattern: str) -> bool:
    """Values files: only `**` crosses slashes, and there is `{a,b}`."""
    return _matcher(pattern, paths=True, braces=True)(path)


def matches_url(url: str, pattern: str) -> bool:
    """A project's `sourceRepos`: only `**`, or a `*` by itself, crosses slashes."""
    parts = re.split(r"(\*\*|\*|\?)", "**" if pattern == "*" else pattern)
    wild = {"**": ".*", "*": "[^/]*", "?": "[^/]"}
    return bool(re.fullmatch("".join(wild.get(part) or re.escape(part) for part in parts), url))


@cache
def _matcher(pattern: str, paths: bool, braces: bool) -> Callable[[str], bool]:
    if not _SPECIAL.search(pattern):
        return pattern.__eq__
    if not paths and not _SPECIAL.search(pattern.replace("*", "")):
        return partial(fnmatchcase, pat=pattern)  # The usual case needs no more than this.
    from wcmatch import fnmatch, glob

    flags = glob.CASE | glob.DOTGLOB | glob.FORCEUNIX | (glob.BRACE if braces else 0)
    try:
        if paths:
            return glob.compile(pattern, flags=flags | glob.GLOBSTAR).match
        return fnmatch.compile(pattern, flags=flags).match
    except Exception:  # It has no public exception for too many alternatives.
        raise PlannerError(f"{pattern[:80]!r} is not a usable pattern") from None
