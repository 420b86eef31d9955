"""What a repository added between two tags, in its notes and in its commits."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from urllib.parse import quote

from planner.common import limits
from planner.common.text import SENTENCE_END, decode
from planner.model.programs import Origin, Passage, Version
from planner.sources.blobs import Blob
from planner.upstream import markdown
from planner.upstream.asking import Asking, CutShort
from planner.upstream.clone import Clone
from planner.upstream.tags import Span

DOCUMENT = re.compile(
    r"(?i)\.(mdx?|markdown|rst|adoc)$|(^|/)(change_?log|changes|news|upgrad\w+)(\.txt)?$"
)
_GUIDE = re.compile(r"(?i)upgrad|migrat|breaking")
_LOG = re.compile(
    r"(?i)change_?-?logs?|changes\b|release[-_ ]?notes|(^|/)(releases|news|history)\b|whats-?new"
)
#: A document elsewhere is for the project's developers.
_MANUAL = re.compile(r"(?i)(^|/)(docs?|documentation|(web)?site|content|manual|wiki)/")
#: Others' code, test data, translations, the project's own processes, and its charts.
_ELSEWHERE = re.compile(
    r"(?i)(^|/)(vendor|node_modules|third_party|test(s|data|ing)?|e2e|i18n|translations?|locales?|\.[\w-]+"
    r"|zh([-_]\w+)?|ja|ko|ru|es|fr|de|pt([-_]br)?|charts?|helm(-charts?)?|design|proposals?|rfcs?"
    r"|contributing|develop(ment|ers?)|examples?)/"
)
_VERSION = re.compile(
    r"(?<![\d.])([0-9]{1,4})\.([0-9]+|[xX])(?:\.([0-9]+|[xX]))?(?![\d])|\bv([0-9]{1,3})\b(?!\.)"
)
_BREAKING_COMMIT = re.compile(
    r"(?im)^\W*\w+(\([^)]*\))?!:|^\W*breaking[ -]changes?\b|\A.*\[breaking|\A.*:boom:"
)

_TAKES_AWAY = re.compile(r"(?i)^\W*((feat|refactor|chore)\S*: *)?(remove|rename|drop)\b")


def is_notes(name: str) -> bool:
    return bool(DOCUMENT.search(name) and (_GUIDE.search(name) or _LOG.search(name)))


def added(
    clone: Clone, span: Span, was: Version, now: Version, asking: Asking
) -> Iterator[Passage]:
    """Of a document that is not named for upgrades, only the sections that are."""
    inside = component_folders(clone, span)

    def changed(own: dict[str, Blob], other: dict[str, Blob]) -> dict[str, Blob]:
        names = (
            n
            for n in own
            if DOCUMENT.search(n) and own[n] != other.get(n) and not _ELSEWHERE.search(n)
        )
        kept = (
            n for n in names if n.startswith(inside or "") and _is_crossed(n, was, now) is not False
        )
        return {n: own[n] for n in sorted(kept, key=lambda n: not is_notes(n))}

    sides = (changed(clone.old, clone.new), changed(clone.new, clone.old))
    old, new = (dict(islice(side.items(), limits.NOTES_FILES)) for side in sides)
    old |= {name: clone.old[name] for name in new if name in clone.old}
    read = dict(clone.read([*old.values(), *new.values()], asking))
    texts = {blob: decode(data[: limits.NOTES_BYTES]) for blob, data in read.items()}
    known = {_essence(line) for blob in old.values() for line in texts.get(blob, "").splitlines()}
    for name, blob in new.items():
        link = _link(span, name)
        earlier = _essence(texts.get(old[name], "")) if name in old else ""
        for block in _fresh(markdown.as_markdown(texts.get(blob, ""), name), known, asking):
            # A paragraph that is reworded in part brings only its new sentences.
            parts = SENTENCE_END.split(block.source)
            fresh = " ".join(part for part in parts if _essence(part) not in earlier)
            if fresh and (origin := _origin(name, block.above, was, now)):
                above = tuple(map(markdown.plain, block.above))
                yield Passage(markdown.plain(fresh), above, origin, f"{link}#L{block.line}")
    if len(new) < len(sides[1]):
        raise CutShort(f"only {len(new)} of {len(sides[1])} changed documents were read")
    if any(len(data) > limits.NOTES_BYTES for data in read.values()):
        raise CutShort("a very long document was read only in part")


def _link(span: Span, name: str) -> str:
    below = "blob" if re.search("github|gitlab", span.url.split("/")[2]) else "src/tag"
    return f"{span.url}/{below}/{quote(span.new)}/{quote(name)}"


def component_folders(clone: Clone, span: Span) -> tuple[str, ...]:
    """In a monorepo, those that are named as the tags are. None, if it is the repository's name."""
    if not span.component or span.component in span.url.rpartition("/")[2].lower():
        return ()
    pattern = re.compile(rf"(?:[^/]+/){{0,2}}?{re.escape(span.component)}/")
    return tuple(sorted({found[0] for found in map(pattern.match, clone.new) if found}))


def _essence(text: str) -> str:
    """A guide that is renewed for each release differs in its numbers, which is no news."""
    return re.sub(r"[\W\d_]+", "", text).lower()


def _fresh(text: str, known: set[str], asking: Asking) -> Iterator[markdown.Block]:
    """A change log grows at its top, so the rest is not parsed."""
    lines = text.splitlines()
    fresh = {n for n, line in enumerate(lines, 1) if _essence(line) not in known and _essence(line)}
    if not fresh or not asking.seconds_left:
        return
    end = next((n for n in range(max(fresh), len(lines)) if not lines[n].strip()), len(lines))
    found = list(markdown.blocks("\n".join(lines[:end])))
    for block, stop in zip(found, [*(b.line for b in found[1:]), end + 1], strict=False):
        if not fresh.isdisjoint(range(block.line, max(stop, block.line + 1))):
            yield block


def _origin(name: str, above: tuple[str, ...], was: Version, now: Version) -> Origin | None:
    """The nearest heading with a version decides whether the upgrade crosses it."""
    titles = [title for title in reversed(above) if len(title) < 100]
    crossed = next((c for c in (_is_crossed(t, was, now) for t in titles) if c is not None), None)
    if crossed is False:
        return None
    if _LOG.search(name):
        return Origin.LOG
    if _GUIDE.search(name) and (crossed or _is_crossed(name, was, now) or _is_for_upgraders(name)):
        return Origin.GUIDE
    if "/" in name and not _MANUAL.search(name):
        return None
    if any(re.search("(?i)upgrad|breaking", title) for title in titles):
        return Origin.GUIDE
    return Origin.LOG if crossed else None


def _is_for_upgraders(name: str) -> bool:
    """A migration may also be one from another product."""
    return bool(re.search(r"(?i)upgrad|breaking|migrat\w+\.\w+$", name))


def _is_crossed(title: str, was: Version, now: Version) -> bool | None:
    """By the last version in it. None if it has none, or none of this program's."""
    named = _VERSION.findall(re.sub(r"\(.*", "", title))
    if not named:
        return None
    version = tuple(int(part) for part in named[-1] if part.isdigit())
    if not was[0] - 3 <= version[0] <= now[0] + 1:
        return None
    if len(version) == 1 and was[0] == version[0] == now[0]:
        return None
    is_within = len(version) == 2 and was[:2] == version == now[:2]
    return None if is_within else was[: len(version)] < version <= now[: len(version)]


def of_commits(clone: Clone, span: Span, asking: Asking) -> Iterator[Passage]:
    for commit, message in clone.commits(asking, list(component_folders(clone, span))):
        link, title = f"{span.url}/commit/{commit}", message.partition("\n")[0]
        if _BREAKING_COMMIT.search(message):
            subject, *rest = (" ".join(part.split()) for part in re.split(r"\n\s*\n", message))
            marked = [part.lstrip("*- ") for part in rest if _BREAKING_COMMIT.search(part)]
            for text in marked if not _BREAKING_COMMIT.search(subject) else [subject, *marked]:
                yield Passage(text[:1000], (), Origin.COMMIT, link)
        elif _TAKES_AWAY.search(title):
            yield Passage(title[:1000], (), Origin.HISTORY, link)


def distinct(passages: Iterable[Passage]) -> list[Passage]:
    """A release often repeats the change log. Guides come first."""
    found: dict[str, Passage] = {}
    for passage in sorted(passages, key=lambda passage: passage.origin is not Origin.GUIDE):
        found.setdefault(re.sub(r"\W+", "", passage.text), passage)
    return [passage for text, passage in found.items() if text]
