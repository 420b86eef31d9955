"""Whole sentences out of what others wrote in Markdown."""

import re

from planner.common.text import shorten

_LABEL = re.compile(r"(?i)^\W*(breaking(?: changes?)?|note|warning|important) *[*:]+\s+")
_MARKUP = re.compile(r"\*\*|\[![A-Z]+\]|\s\*$|_(?=@)|(?<=\w)_(?=$|[.,])|:\w+:(?=\s|$)")
_END = re.compile(r"(?<!e\.g\.)(?<!i\.e\.)(?<=[.!?])\s+(?=[A-Z`'\"])")
_DATED = re.compile(r"(?i)\D{0,20}[0-9]{4}-[0-9]{2}-[0-9]{2}\W*")
_FEWEST_WORDS = 3


def is_sentence(text: str) -> bool:
    """A heading, a label or a date is none."""
    bare = _bare(text)
    return len(re.findall(r"\S*\w\S*", bare)) >= _FEWEST_WORDS and not _DATED.fullmatch(bare)


def first_sentences(text: str, width: int) -> str:
    """As many as fit, and at least one. One that only leads into a list is left out."""
    first, *rest = _END.split(_bare(text))
    for sentence in rest:
        if len(first) + len(sentence) >= width or sentence.endswith(":"):
            break
        first += f" {sentence}"
    return shorten(first, 399)


def without_commit_type(title: str) -> str:
    """`fix(ports)!: rename them` is `ports: rename them`."""
    return re.sub(r"^[a-z]+(?:\(([^)]+)\))?!?: ", lambda m: f"{m[1]}: " if m[1] else "", title)


def _bare(text: str) -> str:
    return " ".join(_MARKUP.sub("", _LABEL.sub("", text)).split())
