"""The rule on values that the new chart does not read."""

from collections.abc import Iterator

from planner.analysis.analysis import Analysis
from planner.model.findings import Hazard
from planner.rules.registry import rule
from planner.text import verbatim


@rule("values-ignored", rank=220)
def values_ignored(analysis: Analysis) -> Iterator[Hazard]:
    """The new chart no longer reads a Helm value that you set.

    Helm does not complain of an unknown value, so a moved key falls back to its default in silence.
    A value is a finding if leaving it out changes the old render, and neither leaving it out nor
    changing it changes the new one. The finding is on an object that the value used to change.

    Fix: move the value to the key that the finding names, or remove it.
    """
    changed = {use.key: use.changes for use in analysis.upgrade.old.values}
    for use in analysis.upgrade.new.values:
        if use.changes or not (was := changed.get(use.key)):
            continue
        resource = analysis.successor(was) or was
        consequence = "will lose a setting: the new chart no longer reads a value"
        if resource in analysis.pruned:
            consequence = "will be deleted, and the new chart no longer reads a value for it"
        where = f" ({verbatim(str(use.location))})" if use.location else ""
        told = (
            f"{verbatim(use.key)}{where} changed the old render, and does nothing in the new one."
        )
        if use.likely_key:
            told += f" It is probably {verbatim(use.likely_key)} now."
        fix = "Move the value to its new key, or remove it."
        yield Hazard(
            "warning", resource, consequence, told, fix, subjects=(use.key,), location=use.location
        )
