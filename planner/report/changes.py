"""The changes of a plan in words: one line for all of them, and a few for each."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import Any

from planner.argocd.prune import Removal
from planner.common.text import count, listing, one_line, shorten
from planner.model.plan import PAST_TENSE, Change, FieldChange
from planner.model.values import key_name

_STAYS = {
    Removal.AWAITS_PRUNE: "stays until a sync prunes it",
    Removal.PROTECTED: "stays in the cluster: Prune=false",
    Removal.LEFT: "stays in the cluster: it is not pruned",
}
_SIGNS = str.maketrans({" ": "·", "\t": "→", "\r": "␍", "\n": "␊", "\xa0": "⍽"})


def note(change: Change) -> str:
    """Why two names are taken for one object, or why one that is not rendered stays."""
    return _STAYS.get(change.removal, "") if change.removal else change.rename_evidence


def tally(changes: Iterable[Change]) -> str:
    numbers = Counter(
        "left behind" if c.removal in _STAYS else PAST_TENSE[c.action] for c in changes
    )
    words = (*PAST_TENSE.values(), "left behind")
    return ", ".join(f"{numbers[word]} {word}" for word in words if numbers[word]) or "no changes"


def is_only_stamped(change: Change) -> bool:
    return change.action == "update" and not change.fields and bool(change.folded)


def only_stamped(changes: Iterable[Change]) -> list[Change]:
    return list(filter(is_only_stamped, changes))


def stamped_title(stamped: Sequence[Change]) -> str:
    has_texts = any("descriptions" in change.folded for change in stamped)
    what = "labels, checksums or descriptions" if has_texts else "labels or checksums"
    return f"{count(len(stamped), 'object')} changed only in version {what}"


def diff(changes: Sequence[Change], most_objects: int, most_fields: int) -> list[str]:
    own = [change for change in changes if not is_only_stamped(change)]
    found = [line for change in own[:most_objects] for line in lines(change, most_fields)]
    if len(own) > most_objects:
        found.append(f"  and {count(len(own) - most_objects, 'more object')}")
    if stamped := only_stamped(changes):
        keys = listing(dict.fromkeys(key for change in stamped for key in change.folded))
        found.append(one_line(f"~ {stamped_title(stamped)}: {keys}"))
    return found


def is_file(changed: FieldChange) -> bool:
    """A text of several lines on both sides."""
    sides = (changed.old, changed.new)
    return all(isinstance(side, str) for side in sides) and any("\n" in s.strip() for s in sides)


def changed_lines(changed: FieldChange) -> Iterator[tuple[list[str], list[str]]]:
    """The lines that go and the lines that come, at each place where a file differs."""
    old, new = (_lines(text) for text in (changed.old, changed.new))
    for tag, start, end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        if tag != "equal":
            gone, come = old[start:end], new[new_start:new_end]
            is_faint = "".join("".join(gone).split()) == "".join("".join(come).split())
            yield [_marked(line, is_faint) for line in gone], [_marked(n, is_faint) for n in come]


def _lines(text: str) -> list[str]:
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def _marked(line: str, in_full: bool) -> str:
    """With a sign for white space at its end or, if nothing else differs, for all of it."""
    if in_full:
        return line.translate(_SIGNS)
    text = line.removesuffix("\n")
    return text.rstrip() + text[len(text.rstrip()) :].translate(_SIGNS)


def lines(change: Change, most: int) -> list[str]:
    """As a diff has them, with `+`, `-` or `~` first."""
    title = {"create": "+ ", "delete": "- "}.get(change.action, "~ ") + change.resource.label
    if change.previous:
        title += f" (was {change.previous.name})"
    if note(change):
        title += f": {note(change)}"
    found = [title, *(line for f in change.fields[:most] for line in _field_lines(f, 3 * most))]
    if len(change.fields) > most:
        found.append(f"      and {count(len(change.fields) - most, 'more field')}")
    return [one_line(line) for line in found]


def _field_lines(changed: FieldChange, most: int) -> list[str]:
    source = f"  # your value {key_name(changed.value_key)}" if changed.value_key else ""
    found = [
        f"{sign}         {shorten(line, 200)}"
        for both in (changed_lines(changed) if is_file(changed) else ())
        for sign, side in zip("-+", both, strict=True)
        for line in side
    ]
    if changed.old == changed.new and is_file(changed):
        return [f"~     {changed.label}: only a hidden value changes{source}"]
    if not found:
        return [_field_line(changed) + source]
    if len(found) > most:
        found[most:] = [f"          and {count(len(found) - most, 'more line')}"]
    return [f"~     {changed.label}:{source}", *found]


def _field_line(changed: FieldChange) -> str:
    old, new = (
        shorten(json.dumps(value, ensure_ascii=False), 160)
        for value in _differing_part(changed.old, changed.new)
    )
    if changed.old is None:
        return f"+     {changed.label}: {new}"
    if changed.new is None:
        return f"-     {changed.label}: {old}"
    return f"~     {changed.label}: {old} → {new}"


def _differing_part(old: Any, new: Any) -> tuple[Any, Any]:
    """Of two long texts, the part from just before their first difference."""
    if not isinstance(old, str) or not isinstance(new, str) or max(len(old), len(new)) < 160:
        return old, new
    same = next(
        (n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a != b),
        min(len(old), len(new)),
    )
    return (old, new) if same < 40 else ("…" + old[same - 30 :], "…" + new[same - 30 :])
