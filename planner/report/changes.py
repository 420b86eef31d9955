"""The changes of a plan in words: one line for all of them, and a few for each."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from planner.argocd.pruning import Removal
from planner.kube.images import Image
from planner.kube.resource import named
from planner.model.plan import PAST_TENSE, Change, FieldChange
from planner.text import code, count, listing, one_line, shorten

_STAYS = {
    Removal.AWAITS_PRUNE: "stays until a sync prunes it",
    Removal.PROTECTED: "stays in the cluster: Prune=false",
    Removal.LEFT: "stays in the cluster: it is not pruned",
}


def note(change: Change) -> str:
    """Why two names are taken for one object, or why one that is not rendered stays."""
    return _STAYS.get(change.removal, "") if change.removal else change.rename_evidence


def tally(changes: Iterable[Change]) -> str:
    numbers = Counter(
        "left behind" if c.removal in _STAYS else PAST_TENSE[c.action] for c in changes
    )
    words = (*PAST_TENSE.values(), "left behind")
    return ", ".join(f"{numbers[word]} {word}" for word in words if numbers[word]) or "no changes"


def overview(changes: Sequence[Change]) -> str:
    """With the images, and whatever is deleted."""
    gone = [change.resource for change in changes if change.removal is Removal.PRUNED]
    deletes = f"deletes {named(gone, 2)}" if gone else ""
    images = listing(dict.fromkeys(_images(changes)), 2)
    return "; ".join(filter(None, (tally(changes), images, deletes)))


def _images(changes: Iterable[Change]) -> Iterator[str]:
    """Each image that changes: by its last part, unless it also comes from somewhere else."""
    for changed in (found for change in changes for found in change.fields):
        *_, item, key = (None, *changed.path)
        if key == "image" and isinstance(item, int) and changed.old and changed.new:
            old, new = Image.parse(str(changed.old)), Image.parse(str(changed.new))
            was, now = (image.shown(short=old.home == new.home) for image in (old, new))
            if was != now:
                yield f"{code(was)} → {code(now)}"


def lines(change: Change, most: int) -> list[str]:
    """As a diff has them, with `+`, `-` or `~` first."""
    title = {"create": "+ ", "delete": "- "}.get(change.action, "~ ") + change.resource.label
    if change.previous:
        title += f" (was {change.previous.name})"
    if note(change):
        title += f": {note(change)}"
    found = [title, *map(_field_line, change.fields[:most])]
    if len(change.fields) > most:
        found.append(f"      and {count(len(change.fields) - most, 'more field')}")
    if change.folded:
        found.append(f"      version labels and checksums: {', '.join(change.folded)}")
    return [one_line(line) for line in found]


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
