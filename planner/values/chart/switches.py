"""The flags and variables that a chart's new release puts behind a key of its values."""

import re
from collections.abc import Iterator
from pathlib import Path

from planner.common.text import decode
from planner.render.helm import charts

_PART = re.compile(
    r"\{\{-?\s*(?P<word>if|with|range|define|block|else|end)\b(?P<rest>.*?)\}\}"
    r"|(?<![\w-])(?P<flag>--[a-zA-Z][\w.-]*\w)|name: [\"']?(?P<variable>[A-Z][A-Z0-9_]+)",
    re.DOTALL,
)
_KEY = re.compile(r"\.Values\.([\w.]+\w)")


def new_switches(pairs: list[tuple[Path, Path]]) -> dict[str, str]:
    """Each with a key that the old templates did not read. `pairs` are old and new charts."""
    found: dict[str, str] = {}
    for old, new in pairs:
        was, now = (
            {decode(path.read_bytes()) for path in charts.templates(chart)} for chart in (old, new)
        )
        known = {key for text in was for key in _KEY.findall(text)} if now - was else set()
        for name, keys in (one for text in sorted(now - was) for one in _conditions(text)):
            if fresh := [key for key in keys if key not in known]:
                found.setdefault(name, fresh[-1])
    return found


def _conditions(template: str) -> Iterator[tuple[str, list[str]]]:
    """Each flag and variable, with the keys in the conditions around it."""
    around: list[list[str]] = []
    for part in _PART.finditer(template):
        if name := part["flag"] or part["variable"]:
            yield name, [key for keys in around for key in keys]
        elif part["word"] == "end":
            around = around[:-1]
        elif part["word"] != "else":
            around.append(_KEY.findall(part["rest"]))
        elif around:
            around[-1] = around[-1] + _KEY.findall(part["rest"])
