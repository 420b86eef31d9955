"""Texts that a regular expression is likely to match, for telling whether another accepts less."""

import random
import re
import warnings
from typing import Any

_TRIES, _LONGEST = 120, 300
_PRINTABLE = [chr(point) for point in range(0x20, 0x7F)]
_CATEGORIES = {"DIGIT": "0179", "WORD": "aZ0_", "SPACE": " "}


def samples(pattern: str) -> list[str]:
    """Seeded, so that a plan is the same each time. Not every text need match."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = re._parser.parse(pattern)  # type: ignore[attr-defined]
    except (re.error, RecursionError, OverflowError):
        return []
    chance = random.Random(0)
    found = set()
    for _ in range(_TRIES):
        text: list[str] = []
        _write(tree, text, chance, [4 * _LONGEST])
        found.add("".join(text))
    padded = {f"{pad}{text}{pad}" for text in sorted(found)[:5] for pad in ("", "!")}
    return sorted(text for text in found | padded if text.isprintable())


def _write(tree: Any, text: list[str], chance: random.Random, budget: list[int]) -> None:
    for operator, argument in tree:
        name, budget[0] = str(operator), budget[0] - 1
        if budget[0] < 0:
            return
        if name == "LITERAL":
            text.append(chr(argument))
        elif name in ("ANY", "NOT_LITERAL") or (name == "IN" and str(argument[0][0]) == "NEGATE"):
            text.append(chance.choice(_PRINTABLE))
        elif name == "IN":
            text.append(_member(chance.choice(argument), chance))
        elif name == "BRANCH":
            _write(chance.choice(argument[1]), text, chance, budget)
        elif name == "SUBPATTERN":
            _write(argument[3], text, chance, budget)
        elif name.endswith("REPEAT"):
            least, most, inner = argument
            times = chance.choice([least, least + 1, least + 3, most if most < 70 else least + 9])
            for _ in range(min(times, most, _LONGEST)):
                _write(inner, text, chance, budget)


def _member(item: Any, chance: random.Random) -> str:
    operator, argument = item
    if str(operator) == "LITERAL":
        return chr(argument)
    if str(operator) == "RANGE":
        return chr(chance.choice([*argument, chance.randint(*argument)]))
    return chance.choice(_CATEGORIES.get(str(argument).removeprefix("CATEGORY_"), "a-"))
