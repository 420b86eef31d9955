"""Helm's errors without the values that they quote, since any value may be bound for a Secret."""

import re
from collections.abc import Iterable

from planner.kube.redaction import SHORTEST, Redactor
from planner.text import HIDDEN, is_secret_key
from planner.yamlio.fields import FieldPath, Json

#: The chart's own text: the place in a template, and the expression there.
_CHART_TEXT = re.compile(r"([\w./-]+/templates/[\w./-]+(?::[0-9]+)*| at <[^<>\s\"]{1,200}>)")
#: The YAML reader quotes the start of a value of the wrong type, and `tpl` a word of its text.
_PART_OF_VALUE = re.compile(r"`[^`]{1,10}\.\.\.`|(?<=function )\"\w+\"(?= not defined)")
_FRAME = re.compile(r"([#=*!~_-])\1{2,}")

Values = Iterable[tuple[FieldPath, Json]]


def without_values(message: str, given: Values, defaults: Values) -> str:
    """A short value, or a default that is a plain word, counts only under a key such as `token`."""
    values = []
    for is_given, found in ((True, given), (False, defaults)):
        for path, value in found:
            if value is None or isinstance(value, bool):
                continue
            text = str(value)
            is_word = not is_given and text.isalpha()
            if is_secret_key(path[-1:]) or (len(text) >= SHORTEST and not is_word):
                values.append(text)
    redactor = Redactor(values, short_too=True)

    def part_of_value(found: re.Match[str]) -> str:
        part = found[0].strip('`".')
        return HIDDEN if any(part in value for value in values) else found[0]

    parts = _CHART_TEXT.split(_PART_OF_VALUE.sub(part_of_value, message))
    return "".join(part if n % 2 else redactor.message(part) for n, part in enumerate(parts))


def without_frame(message: str) -> str:
    """Some charts draw a banner around what they say."""
    return " ".join(word for word in message.split() if not _FRAME.fullmatch(word))
