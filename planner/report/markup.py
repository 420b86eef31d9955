"""Markdown in which text from manifests stays text: no markup, mention, link or quick action."""

import html
import re
from collections.abc import Iterable, Sequence

from planner.common.text import one_line

_MARKUP = re.compile(r"[\\`*_{}\[\]|~$]")
_ACTS = re.compile(r"@|[#!%&](?=\w)|://|\bwww\.|\bG[HL]-(?=\d)", re.IGNORECASE)
_JOINER = "\u2060"


def escaped(text: str) -> str:
    """An invisible joiner parts a sigil from the name that would make it act."""
    quiet = _ACTS.sub(lambda act: act[0][0] + _JOINER + act[0][1:], one_line(text))
    return html.escape(_MARKUP.sub(r"\\\g<0>", quiet), quote=False)


def inline(message: str, in_table: bool = False) -> str:
    """A message, whose backticks mark input text. A stray one cannot open a span."""
    parts = one_line(message).split("`")
    if len(parts) % 2 == 0:
        parts[-2:] = ["'".join(parts[-2:])]
    spans = (part.replace("|", "¦") if in_table else part for part in parts)
    marked = [
        f"`{part.strip() or '·'}`" if number % 2 else escaped(part)
        for number, part in enumerate(spans)
    ]
    return "".join(
        part or (_JOINER if 0 < number < len(marked) - 1 else "")
        for number, part in enumerate(marked)
    )


def fenced(lines: Iterable[str], language: str = "", indent: int = 0) -> str:
    """The fence is longer than any run of backticks inside, and no line starts with a slash."""
    body = [re.sub("^/", " /", one_line(line)) for line in lines]
    fence = "`" * max([2, *(len(run) for line in body for run in re.findall("`+", line))]) + "`"
    return "\n".join(" " * indent + line for line in (fence + language, *body, fence))


def folded(title: str, blocks: Iterable[str]) -> str:
    """`title` is our own text."""
    body = "\n\n".join(filter(None, blocks))
    return f"<details><summary>{title}</summary>\n\n{body}\n\n</details>" if body else ""


def table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Each cell is a message."""
    body = ([inline(cell, in_table=True) for cell in cells] for cells in rows)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (head, ["---"] * len(head), *body))
