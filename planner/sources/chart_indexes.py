"""Cuts a Helm repository's index into one for each chart.

Helm parses the whole index for each version that it pulls, and a large one takes it seconds.
"""

import re
from collections.abc import Iterator

import yaml

from planner.common import versions
from planner.yamlio.fields import mappings, string, strings


def digest(index: str, chart: str, version: str) -> str:
    """The SHA-256 of the archive, if the index has one. That of a registry's chart is not one."""
    try:
        entries = mappings(yaml.load(index, yaml.CBaseLoader), "entries", chart)
    except yaml.YAMLError:
        return ""
    wanted = versions.parse(version)
    entries = [entry for entry in entries if versions.parse(string(entry, "version")) == wanted]
    entry = min(entries, key=lambda e: string(e, "version") != version, default={})
    found = string(entry, "digest").removeprefix("sha256:")
    is_in_registry = any(url.startswith("oci://") for url in strings(entry, "urls"))
    return found if re.fullmatch("[0-9a-f]{64}", found) and not is_in_registry else ""


def by_chart(text: str) -> dict[str, str]:
    """The index with all other charts cut out. A chart that needs another's anchors has none."""
    try:
        spans, start, end = _spans(yaml.parse(text, yaml.CSafeLoader))
    except (yaml.YAMLError, StopIteration):
        return {}
    head, tail = text[:start], text[end:]
    return {name: f"{head}{text[span].rstrip()}\n{tail}" for name, span in spans.items()}


def _spans(events: Iterator[yaml.Event]) -> tuple[dict[str, slice], int, int]:
    """Where each chart stands below `entries`, and where they all start and end."""
    next(event for event in events if isinstance(event, yaml.MappingStartEvent))
    while getattr(next(events), "value", None) != "entries":
        _skip_value(events)
    if not isinstance(next(events), yaml.MappingStartEvent):
        return {}, 0, 0
    spans, starts = {}, []
    while isinstance(key := next(events), yaml.ScalarEvent):
        starts.append(_start(key))
        end, has_alias = _skip_value(events)
        if not has_alias:
            spans[key.value] = slice(_start(key), end)
    return spans, min(starts, default=0), _start(key)


def _skip_value(events: Iterator[yaml.Event]) -> tuple[int, bool]:
    """Returns where it ends, and whether it has an alias."""
    depth, has_alias = 0, False
    while True:
        event = next(events)
        if isinstance(event, yaml.CollectionStartEvent):
            depth += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            depth -= 1
        elif isinstance(event, yaml.AliasEvent):
            has_alias = True
        if depth <= 0:
            assert event.end_mark is not None
            return event.end_mark.index, has_alias


def _start(event: yaml.Event) -> int:
    assert event.start_mark is not None
    return event.start_mark.index
