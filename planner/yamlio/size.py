"""Counts the values of a text without building them, which would take minutes and gigabytes."""

import re
from collections import Counter
from itertools import islice

import yaml

_JSON_START = re.compile(r'\s*[\[{][\s\[{]*["\]}0-9]')
_JSON_VALUE = re.compile(r'"(?:[^"\\]++|\\.)*+"|[\[{]|[^\s,:\[\]{}"]++')
_STARTS = (yaml.ScalarEvent, yaml.AliasEvent, yaml.MappingStartEvent, yaml.SequenceStartEvent)
_BATCH = 2**16


def has_more_values(text: str, limit: int) -> bool:
    """False if the text stops being YAML before that many. A key counts as a value."""
    if len(text) <= limit or _at_most(text) <= limit:
        return False
    if _JSON_START.match(text) and "\n---" not in text:
        return next(islice(_JSON_VALUE.finditer(text), limit, None), None) is not None
    # An empty map or list is one value, as a number is, but takes twice as long to read.
    parser = yaml.CSafeLoader(text.replace("[]", "0").replace("{}", "0"))
    kinds, values = map(type, iter(parser.get_event, None)), 0
    try:
        while values <= limit and (batch := Counter(islice(kinds, _BATCH))):
            values += sum(batch[kind] for kind in _STARTS)
    except yaml.YAMLError:
        return False
    return values > limit


def _at_most(text: str) -> int:
    """Each value is a document, a key, what follows a key, or an item."""
    entries = sum(map(text.count, ":,{?"))
    return 1 + 2 * entries + sum(map(text.count, ("- ", "-\n", "-\r", "[")))
