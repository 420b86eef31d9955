"""What a chart itself says about the versions that an upgrade crosses."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from planner.common import versions
from planner.common.sentences import is_sentence
from planner.common.text import decode
from planner.model.values import UpstreamNote
from planner.sources.chart_archives import metadata
from planner.values.moves.refusals import named_in
from planner.values.shapes import parsed
from planner.yamlio.fields import Body, FieldPath, sequence, string

_FILES = re.compile(r"(?i)(readme|upgrad\w*|change_?log|changes|migrat\w*|breaking\w*)\.md")
_HEADING = re.compile(r"(#{1,6}) +(.*)")
_HEADING_OF_A_VERSION = re.compile(r"#{2,3} +\[?v?[0-9]+\.[0-9]+\.[0-9]")
_FENCE = re.compile(r"\s*(`{3,}(?=[^`]*$)|~{3,})")
_OPENER = re.compile(r"(We|You|Please|This|The|If|It|See) ")
_ABOUT_UPGRADES = re.compile(r"(?i)upgrad|migrat|change|breaking|release notes")
_VERSION = re.compile(r"(?<![\w.])v?([0-9]+)\.([0-9]+|[xX])(?:\.([0-9]+|[xX]))?(?![\w.])")
_BREAKING = re.compile(r"(?i)(?<!no )(?<!-)(?<!not )(?<!any )breaking|^\W*\w+(\([^)]*\))?!:|:boom:")
_MANUAL = re.compile(r"(?i)manual(ly)?\b|kubectl (delete|apply|patch)|must be (deleted|recreated)")
_REMOVAL = re.compile(r"(?i)remov|renam|replac|\bmoved\b|no longer|\bdrop")
_IF_YOU_SET = re.compile(r"(?i)\bif you (had|have|made|set|use|overr|chang|custom)")
_LINK = re.compile(r"!\[[^\][]*\]\([^()]*\)|\[([^\][]*)\]\([^()]*\)")
_MOST_QUOTES, _LARGEST_FILE = 4, 4 * 2**20


class Section(NamedTuple):
    version: str
    place: str
    #: Paragraphs and items of lists.
    passages: list[str]
    #: Written for those who upgrade, where a changelog lists every commit.
    is_guide: bool


def sections(old: Path, new: Path) -> list[Section]:
    was, now = (versions.parse(str(metadata(chart).get("version"))) for chart in (old, new))
    if was is None or now is None or was >= now:
        return []

    def is_crossed(text: str) -> bool:
        version = versions.parse(text)
        return bool(version and was < version <= now.finalize_version())

    paths = [p for p in sorted(new.iterdir()) if _FILES.fullmatch(p.name)]
    paths += sorted(p for p in new.glob("[Cc]hangelog*/*.md") if _VERSION.search(p.stem))
    found: list[Section] = []
    for path in paths:
        if path.is_file() and path.stat().st_size <= _LARGEST_FILE:
            name = path.relative_to(new).as_posix()
            found += _of_file(decode(path.read_bytes()), name, is_crossed)
    listed = parsed(string(metadata(new), "annotations", "artifacthub.io/changes"))
    entries = [string(entry) or _entry(entry) for entry in sequence(listed)]
    return [*found, Section(str(now), "Chart.yaml", entries, False)] if entries else found


def _entry(entry: Body) -> str:
    return f"{string(entry, 'kind').capitalize()}: {string(entry, 'description')}"


def _of_file(text: str, name: str, is_crossed: Callable[[str], bool]) -> Iterator[Section]:
    """A section is headed by a version, and stands below a heading or in a file about upgrades."""
    is_log, is_readme = "change" in name.lower(), name.lower().startswith("readme")
    section, depth, is_open, in_context = None, 0, False, not is_readme
    for number, (line, is_code) in enumerate(_lines(text), 1):
        if is_code:
            is_open = False
            if section and _MANUAL.search(line):
                section.passages.append(line.strip())
        elif heading := _HEADING.fullmatch(line):
            title, is_open = _LINK.sub(r"\1", heading[2]), False
            in_context = in_context or bool(_ABOUT_UPGRADES.search(title))
            if depth and len(heading[1]) > depth:
                continue
            if section:
                yield section
            version = _last_version_in(title) if in_context else ""
            depth, section = len(heading[1]) if version else 0, None
            if is_crossed(version):
                section = Section(version, f"{name}:{number}", [], not is_log)
        elif section and (words := " ".join(_LINK.sub(r"\1", line).split()).lstrip("> ")):
            item = re.match(r"([-*+]|[0-9]+\.) ", words)
            if is_open and not item and not _starts_a_sentence(words, section.passages[-1]):
                section.passages[-1] += f" {words}"
            else:
                section.passages.append(words[item.end() :] if item else words)
            is_open = True
        else:
            is_open = False
    if section:
        yield section


def _lines(text: str) -> Iterator[tuple[str, bool]]:
    """Each with whether it is code. A fence that was never closed ends at the next version."""
    fence = ""
    for line in text.splitlines():
        if not fence:
            fence = opening[1] if (opening := _FENCE.match(line)) else ""
            yield line, bool(fence)
            continue
        is_heading = bool(_HEADING_OF_A_VERSION.match(line))
        if is_heading or (fence in line and not line.strip().strip(fence[0])):
            fence = ""
        yield line, not is_heading


def _starts_a_sentence(line: str, before: str) -> bool:
    """Where its author ended the one before with a line break, and with no full stop."""
    return before[-1:].isalnum() and bool(_OPENER.match(line))


def _last_version_in(title: str) -> str:
    named = _VERSION.findall(re.sub(r"\(.*", "", title))
    return ".".join(part if part.isdigit() else "0" for last in named[-1:] for part in last)


def notes(
    old: Path, new: Path, found: list[Section], prefix: FieldPath, values: Body
) -> Iterator[UpstreamNote]:
    """`values` are those for this chart, which are below `prefix` in the user's files."""
    was, now = metadata(old), metadata(new)
    name, quoted = string(now, "name"), set[str]()
    if now.get("deprecated") is True:
        quote, is_new = ("deprecated: true",), was.get("deprecated") is not True
        yield UpstreamNote(name, str(now.get("version")), "Chart.yaml", quote, is_new)
    for section in sorted(found, key=lambda section: not section.is_guide):
        passages = [text for text in section.passages if _essence(text) not in quoted]
        quoted.update(map(_essence, passages))
        keys = {text: named_in(text, values) for text in passages}
        is_major = _starts_a_major(str(was.get("version")), section.version)
        # One for those who set a key, which it quotes, is not for a user who does not.
        applying = [t for t in passages if keys[t] or "`" not in t or not _IF_YOU_SET.search(t)]
        alarming = [t for t in applying if _breaks(t, bool(keys[t]), is_major, section.is_guide)]
        is_breaking = bool(alarming or (section.is_guide and is_major and applying))
        if quotes := _quotes(passages, alarming, keys, section.is_guide) or tuple(alarming[:1]):
            named = tuple(dict.fromkeys((*prefix, *key) for text in quotes for key in keys[text]))
            yield UpstreamNote(name, section.version, section.place, quotes, is_breaking, named)


def _breaks(text: str, names_a_key: bool, is_major: bool, is_guide: bool) -> bool:
    return bool(
        _BREAKING.search(text)
        or (_REMOVAL.search(text) and (is_major or is_guide) and names_a_key)
        or (is_major and text.startswith("Removed: "))
        or (is_guide and _MANUAL.search(text))
    )


def _quotes(
    passages: list[str], alarming: list[str], keys: dict[str, list[FieldPath]], is_guide: bool
) -> tuple[str, ...]:
    passages = [text for text in passages if keys[text] or is_sentence(text)]
    alarming = [text for text in alarming if text in passages]
    ranked = sorted(
        passages if is_guide or not alarming else alarming,
        key=lambda text: (not keys[text], text not in alarming and text != passages[0]),
    )
    return tuple(ranked[:_MOST_QUOTES])


def _essence(text: str) -> str:
    """A changelog and `artifacthub.io/changes` often have the same lines."""
    return re.sub(r"\W", "", text).lower()


def _starts_a_major(old: str, version: str) -> bool:
    """The notes of 2.0 tell what broke, and those of 2.1 do not."""
    now = versions.parse(version)
    is_first = now is not None and not (now.major and now.minor)
    return is_first and versions.is_other_major(old, version, zero_dot=True)
