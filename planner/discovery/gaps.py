"""What could not be read of a fleet, each with the files that it could hide."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

from planner.argocd.application import Application
from planner.argocd.templates import as_glob
from planner.common import globs
from planner.common.errors import PlannerError
from planner.discovery.inputs import as_if_here, inputs, texts_of
from planner.discovery.members import DiscoveredApplication, Fleet, rendered_by
from planner.discovery.roots import as_application
from planner.load.config import DeclaredRoot
from planner.model.gaps import Gap, GapReason
from planner.sources.git import public
from planner.sources.repositories import Repositories, root_of
from planner.yamlio.fields import get, leaves, string

_ACTION = re.compile(r"\{\{.*?\}\}")

_VALUE = re.compile(r"""(?m)(?:: |- |[\[,] ?)["']?([\w./-]+)["']?(?= *(?:[,\]}#]|\r?$))""")


def is_exempt(name: str, ignore: Iterable[str]) -> bool:
    """A folder stands for all that is in it."""
    return any(
        name == pattern
        or globs.matches_path(name, pattern)
        or globs.matches_path(name, f"{pattern}/**")
        or name.startswith(f"{pattern}/")
        for pattern in ignore
    )


def may_hide(gap: Gap, patterns: Sequence[str]) -> bool:
    """Whether an Application that `--app` asks for could be behind it."""
    wanted = [pattern.partition("@")[0] for pattern in patterns]
    both = ((name, pattern) for name in gap.applications for pattern in wanted)
    return not (wanted and gap.applications) or any(
        globs.matches(name, pattern)
        or globs.matches(pattern, name)
        or ("*" in name and "*" in pattern)
        for name, pattern in both
    )


def gaps_of(fleet: Fleet, side: Repositories, ignore: tuple[str, ...]) -> list[Gap]:
    """But for those that planner.yaml passes over: by their name, their file or their folder."""
    found = [(_of_set(member, side), member.home) for member in fleet.unexpanded]
    found += (
        (_of_parent(home, fleet, side), _folder_of(parent)) for home, parent in fleet.lost.items()
    )
    # An Application that does not render, and has no sign of children, is reported by itself.
    others = {m.home for m in fleet.unexpanded} | {
        rendered_by(m.application) for m in fleet.members
    }
    for home, cause in fleet.failures.items():
        if home not in others and home not in fleet.lost:
            found.append(
                (
                    Gap(GapReason.UNREADABLE_FILE, home, cause, (home,), _mentioned([home], side)),
                    home,
                )
            )
    found += (
        (Gap(GapReason.ABSENT_ROOT, path, own_files=(path,)), path)
        for path in sorted(fleet.absent_roots)
    )
    gaps = [
        gap
        for gap, place in found
        if not is_exempt(gap.name, ignore) and not is_exempt(place, ignore)
    ]
    if not fleet.members and not fleet.unexpanded and not fleet.lost:
        gaps.append(Gap(GapReason.NO_APPLICATIONS, "", own_files=("**",)))
    top = f"{root_of(side)}/"
    return [replace(gap, cause=gap.cause.replace(top, "")) for gap in gaps]


def _folder_of(parent: Application) -> str:
    return string(parent.sources, 0, "path")


def _of_set(member: DiscoveredApplication, side: Repositories) -> Gap:
    """Any URL may be a mirror, and any revision may come to have the change."""
    template, name = member.application, f"ApplicationSet/{member.application.set_name}"
    generators = get(template.document.value, "spec", "generators")
    paths = [str(value) for at, value in leaves(generators) if at[-1:] == ("path",)]
    hidden = [as_glob(path) for path in paths if not path.startswith(("*", "{{"))]
    here = as_if_here(template, side, lambda source: not source.get("chart"))
    with suppress(PlannerError):
        hidden += (as_glob(path) for path in inputs(here, side) if not path.startswith("{{"))
    own = (member.home,) if member.in_file else ()
    names = (_ACTION.sub("*", template.name),)
    used = tuple(
        dict.fromkeys(re.findall(r"\{\{-?\s*\.?([\w.]+)\s*(?:\||-?\}\})", repr(template.body)))
    )
    read = _with_what_they_read(hidden, side)
    urls = (str(value) for at, value in leaves(generators) if at[-1:] == ("repoURL",))
    foreign = tuple({public(url): 0 for url in urls if not side.follows_checkout(url, "HEAD")})
    wild = tuple(glob for path in paths if path.startswith("*") for glob in (path, f"{path}/**"))
    return Gap(GapReason.UNEXPANDED_SET, name, member.error, own, read, names, used, foreign, wild)


def _of_parent(home: str, fleet: Fleet, side: Repositories) -> Gap:
    own: list[str] = []
    with suppress(PlannerError):
        own = inputs(fleet.lost[home], side)
    return Gap(
        GapReason.UNRENDERED_PARENT, home, fleet.failures[home], tuple(own), _mentioned(own, side)
    )


def _mentioned(paths: list[str], side: Repositories) -> tuple[str, ...]:
    """The folders and files of the repository that these files name."""
    text = _ACTION.sub("*", " ".join(texts_of(paths, side).values()))
    # A word with no slash may be prose, unless it is a whole value.
    slashed = (word for word in re.findall(r"[$\w.*/-]+", text) if "/" in word.strip("/"))
    words = {re.sub(r"^(\$\w+|\.)?/", "", w).rstrip("/") for w in (*slashed, *_VALUE.findall(text))}
    folders, names = _listing(side)
    known, tops = {*folders, *names}, {folder for folder in folders if "/" not in folder}
    found = (w for w in words if w in known or ("*" in w and w.partition("/")[0] in tops))
    return _with_what_they_read(sorted(found), side)


def _with_what_they_read(patterns: list[str], side: Repositories) -> tuple[str, ...]:
    """An overlay has bases, and a chart dependencies."""
    found = set(patterns)
    for folder in _listing(side)[0] if patterns else ():
        if folder in found or any(globs.matches_path(folder, p) for p in patterns if "*" in p):
            with suppress(PlannerError):
                found.update(inputs(as_application(DeclaredRoot(folder), side), side))
    return tuple(sorted(found))


def _listing(side: Repositories) -> tuple[list[str], list[str]]:
    return side.workspace.once(("listing", root_of(side)), side.own_tree.listing)
