"""Which of upstream's passages break something, and which of those concern this user."""

import re
from collections.abc import Iterable
from functools import cached_property

from planner.common.records import record
from planner.common.text import SENTENCE_END
from planner.model.programs import Origin, Passage

_MARKED = re.compile(
    r"(?i)(?<!no )(?<!non-)(?<!not )(?<!any )(?<!not a )\bbreaking\b|^\W*\w+(\([^)]*\))?!:"
    r"|backwards?[- ]incompatib|action required|:boom:|💥"
)
_BREAKING_SECTION = re.compile(r"(?i)^\W*(remov(ed|als?)|dropped)\b|incompatib|urgent")
_LISTS_WHAT_GOES = re.compile(
    r"(?i)(?<!be )\b(remove[ds]|rename[ds]|drops|dropped|no longer)\b.*:$"
)
_TAKES_AWAY = re.compile(
    r"(?i)\b(remov(e[ds]?|al|ing)|renam(e[ds]?|ing)|replaced|drop(s|ped)?|deleted|no longer"
    r"|(is|are) now (required|mandatory|ignored|an error)|now (requires?|fails?|rejects?)"
    r"|not (supported|available) any ?more)\b"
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
#: But not for a version of something, which is mostly what it is built with.
_DEMAND = re.compile(r"(?i)(: requires?|\bis now required|\bmust now be set)\b(?![^#(]*[0-9])")
_OF_A_DEFAULT = re.compile(r"(?i)\bdefault value|\bnow defaults to|\bchang\w+ (the )?default\b")
_OF_THE_UPGRADE = re.compile(r"(?i)\b(before|prior to|after|when) (you )?(upgrad|updat)|\bfirst\b")
_FOR_SOME = re.compile(
    r"(?i)\b(if|unless|may|might|(when|while) using|(users|those) (of|who|with|using)|no)\b"
)
_TOKEN = re.compile(r"-{0,2}[A-Za-z][\w./-]*\w")
#: It is a name even without backticks.
_NO_PROSE = re.compile(r"[_/A-Z]|\w-\w+-\w")
#: No plain word looks like this.
_DISTINCT = re.compile(r"\w[_./-]\w|[a-z][A-Z]")


@record
class Setup:
    """The names in a user's render."""

    options: frozenset[str]
    keys: frozenset[str]

    @cached_property
    def by_letters(self) -> dict[str, str]:
        """Notes write `ScanSchedule` or `scan.schedule` for the variable `APP_SCAN_SCHEDULE`."""
        found = {_letters(key): key for key in sorted(self.keys) if _DISTINCT.search(key)}
        for name in sorted(name for name in self.options if not name.startswith("-")):
            parts = name.split("_")
            sections = (parts[1:end] for end in range(3, len(parts)))
            found |= {_letters("".join(own)): name for own in (*sections, parts[1:], parts[2:])}
        return found


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()


def is_breaking(passage: Passage) -> bool:
    return _is_marked(passage) or _takes_away(passage.text, passage)


def _is_marked(passage: Passage) -> bool:
    return bool(
        passage.origin is Origin.COMMIT
        or _MARKED.search(passage.text)
        or any(_LISTS_WHAT_GOES.search(title) for title in passage.above[-1:])
        or any(_MARKED.search(t) or _BREAKING_SECTION.search(t) for t in passage.above[-3:])
    )


def _takes_away(text: str, passage: Passage) -> bool:
    is_history = passage.origin is Origin.HISTORY
    if not is_history and any(_FIX.search(title) for title in (text, *passage.above[-1:])):
        return False
    is_gone = _IS_GONE.search(text) and not _NOT_YET.search(text)
    return bool(_TAKES_AWAY.search(text) and (is_gone or not _LATER.search(text)))


def concerns(passage: Passage, setup: Setup) -> dict[str, str]:
    """If it is breaking, each of the user's names in it, with the sentence that has it."""
    is_marked, found = _is_marked(passage), dict[str, str]()
    for sentence in SENTENCE_END.split(passage.text):
        takes_away = _takes_away(sentence, passage)
        # This user sets it, so neither a new demand for it nor a new default is of concern.
        is_moot = _DEMAND.search(sentence) or _OF_A_DEFAULT.search(sentence)
        if (is_marked or takes_away) and not is_moot:
            is_plain = is_marked and (takes_away or bool(_MARKED.search(sentence)))
            for name in (*_named(sentence, setup), *(_told(sentence, setup) if is_plain else ())):
                found.setdefault(name, sentence)
    return found


def _told(sentence: str, setup: Setup) -> Iterable[str]:
    """Where a sentence is plainly breaking, "the default targets" are `--default-targets`."""
    words = f" {' '.join(re.findall('[a-z0-9]+', sentence.lower()))} "
    for name in sorted(setup.options):
        parts = re.findall("[a-z0-9]+", name.lower())
        tails = [parts] if name.startswith("-") else [parts[1:], parts[2:]]
        if any(len(tail) > 1 and f" {' '.join(tail)} " in words for tail in tails):
            yield name


def _named(sentence: str, setup: Setup) -> Iterable[str]:
    tokens = set(_TOKEN.findall(sentence))
    bare = {token.lstrip("-") for token in tokens}
    quoted = {t for span in re.findall("`([^`]+)`", sentence) for t in _TOKEN.findall(span)}
    if sentence.strip("`") in setup.keys & quoted:  # An item of a list, however plain its word.
        yield sentence.strip("`")
    for name in sorted(setup.options):
        own = name.lstrip("-")
        is_spelled = name in tokens and (name != own or name in quoted)
        if is_spelled or (_DISTINCT.search(own) and own in bare):
            yield name
    for token in sorted(quoted | {t for t in tokens if _NO_PROSE.search(t)}):
        # The flag `store.max-age` is the key `max_age` of a config file.
        forms = (form for form in (token, token.rpartition(".")[2]) if _DISTINCT.search(form))
        if own := next(filter(None, (setup.by_letters.get(_letters(f)) for f in forms)), ""):
            yield own
        elif "." in token and set(token.split(".")) - {"spec"} <= setup.keys:
            yield token


def required_step(passage: Passage) -> str:
    """The sentence, if it tells everyone who upgrades to do something."""
    if passage.origin is Origin.HISTORY or any(map(_FOR_SOME.search, passage.above[-1:])):
        return ""
    is_marked = _is_marked(passage)
    is_for_upgraders = passage.origin is Origin.GUIDE or is_marked
    for sentence in SENTENCE_END.split(passage.text):
        if _FOR_SOME.search(sentence):
            return ""  # What follows a condition depends on it.
        if _STEP.search(sentence) and (is_for_upgraders or _OF_THE_UPGRADE.search(sentence)):
            return sentence
        if is_marked and _DEMAND.search(sentence):
            return sentence
    return ""
