"""Which of upstream's passages break something, and which of those concern this user."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from planner.model.programs import Origin, Passage

_MARKED = re.compile(
    r"(?i)(?<!no )(?<!non-)(?<!not )(?<!any )(?<!not a )\bbreaking\b|^\W*\w+(\([^)]*\))?!:"
    r"|backwards?[- ]incompatib|action required|:boom:|💥"
)
_BREAKING_SECTION = re.compile(r"(?i)^\W*(remov(ed|als?)|dropped)\b|incompatib|urgent")
_TAKES_AWAY = re.compile(
    r"(?i)\b(remov(e[ds]?|al|ing)|renam(e[ds]?|ing)|replaced|drop(s|ped)?|deleted|no longer"
    r"|(is|are) now (required|mandatory|ignored|an error)|now (requires?|fails?|rejects?|defaults)"
    r"|not (supported|available) any ?more|default \w+ .{0,60}chang|chang\w+ (the )?default)\b"
    r"|\[CHANGE\]"
)
#: It goes on working for now.
_LATER = re.compile(
    r"(?i)deprecat|(will|may|to) be (removed|dropped)|\bfuture\b|still (work|support|accept)"
)
_IS_GONE = re.compile(r"(?i)\b(remov(e[ds]?|al of)|drop(s|ped)?|no longer)\b")
_NOT_YET = re.compile(
    r"(?i)(will|may|to|would) be (\w+ )?(removed|dropped)|for removal|will no longer"
)
_FIX = re.compile(r"(?i)^\W*(bug ?)?fix|^\W*(docs?|tests?|ci|build|refactor|chore|perf)\b[^!]*?:")
_ACT = "install|upgrade|update|run|migrate|appl|delete|recreate|reindex|convert|rebuil|re-?creat"
_STEP = re.compile(
    rf"(?i)\b(must|need to|needs to|have to|required to) (\w+ly )?(first )?(be )?(\w+ly )?({_ACT})"
    rf"|^first,? ({_ACT})|\brun the (\w+ )?migration"
    r"|manual (step|action|migration)s? (is |are )?required"
)
_OF_THE_UPGRADE = re.compile(r"(?i)\b(before|prior to|after|when) (you )?(upgrad|updat)|\bfirst\b")
_FOR_SOME = re.compile(
    r"(?i)\b(if|unless|may|might|(when|while) using|(users|those) (of|who|with|using)|no)\b"
)
_SENTENCE = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)\s+(?=[A-Z`])")
_TOKEN = re.compile(r"-{0,2}[A-Za-z][\w./-]*\w")
#: No plain word looks like this.
_DISTINCT = re.compile(r"\w[_./-]\w|[a-z][A-Z]")


class Setup(NamedTuple):
    """The names in a user's render."""

    options: frozenset[str]
    keys: frozenset[str]


def is_breaking(passage: Passage) -> bool:
    return _is_marked(passage) or _takes_away(passage.text, passage)


def _is_marked(passage: Passage) -> bool:
    return bool(
        passage.origin is Origin.COMMIT
        or _MARKED.search(passage.text)
        or any(_MARKED.search(t) or _BREAKING_SECTION.search(t) for t in passage.above[-3:])
    )


def _takes_away(text: str, passage: Passage) -> bool:
    if any(_FIX.search(title) for title in (text, *passage.above[-1:])):
        return False
    is_gone = _IS_GONE.search(text) and not _NOT_YET.search(text)
    return bool(_TAKES_AWAY.search(text) and (is_gone or not _LATER.search(text)))


def concerns(passage: Passage, setup: Setup) -> dict[str, str]:
    """If it is breaking, each of the user's names in it, with the sentence that has it."""
    is_marked, found = _is_marked(passage), dict[str, str]()
    for sentence in _SENTENCE.split(passage.text):
        if is_marked or _takes_away(sentence, passage):
            for name in _named(sentence, setup, is_marked):
                found.setdefault(name, sentence)
    return found


def _named(sentence: str, setup: Setup, is_marked: bool) -> Iterable[str]:
    tokens = set(_TOKEN.findall(sentence))
    bare = {token.lstrip("-") for token in tokens}
    quoted = {t for span in re.findall("`([^`]+)`", sentence) for t in _TOKEN.findall(span)}
    words = f" {' '.join(re.findall('[a-z0-9]+', sentence.lower()))} "
    for name in sorted(setup.options):
        own = name.lstrip("-")
        is_spelled = name in tokens and (name != own or name in quoted)
        # Under a mark, "the default targets" is taken for `--default-targets`.
        is_told = is_marked and name != own and f" {re.sub('[._-]', ' ', own.lower())} " in words
        if is_spelled or (_DISTINCT.search(own) and (own in bare or is_told)):
            yield name
    for token in sorted(quoted | {t for t in tokens if "_" in t or "/" in t or not t.islower()}):
        parts = [token] if token in setup.keys else token.split(".")
        if set(parts) - {"spec"} <= setup.keys and _DISTINCT.search(token):
            yield token


def required_step(passage: Passage) -> str:
    """The sentence, if it tells everyone who upgrades to do something."""
    if passage.origin is Origin.COMMIT or any(map(_FOR_SOME.search, passage.above[-1:])):
        return ""
    is_for_upgraders = passage.origin is Origin.GUIDE or _is_marked(passage)
    for sentence in _SENTENCE.split(passage.text):
        if _FOR_SOME.search(sentence):
            return ""  # What follows a condition depends on it.
        if _STEP.search(sentence) and (is_for_upgraders or _OF_THE_UPGRADE.search(sentence)):
            return sentence
    return ""
