"""The rules on values that the user sets."""

from collections.abc import Iterator

from planner.analysis.analysis import Analysis
from planner.common.text import code, listing, shorten, verbatim
from planner.kube.resource import ResourceId
from planner.model.findings import Hazard
from planner.model.values import BrokenValue, ValueProblem, key_name
from planner.rules.registry import rule
from planner.rules.values.messages import MIGRATE, key_at, value_hazard

_MOST_MESSAGES = 4


@rule("render-fails", rank=5, about_values=True, forward_only=True)
def render_fails(analysis: Analysis) -> Iterator[Hazard]:
    """Argo CD cannot render the Application.

    If the new chart refuses your values, the finding has the chart's own messages and each key that
    it refuses, not only the first. The rest of the plan is made with the values migrated, and the
    exit code is 2. Argo CD also fails on a `Chart.lock` that is out of date, and on a file in a
    directory source that it takes for a manifest and that is none.

    Fix: run `planner migrate`, and mend by hand what it lists. Mend or exclude a file.
    """
    for file, message in analysis.upgrade.new.render_faults.items():
        yield Hazard(
            "blocker",
            analysis.application,
            "cannot be synced: Argo CD fails on a file",
            message,
            "Run `helm dependency update`, and commit the lock file."
            if file.endswith(".lock")
            else "Mend or move the file, or name it in `directory.exclude`.",
            subjects=(file,),
            new=file not in analysis.upgrade.old.render_faults,
        )
    for chart in analysis.upgrade.charts:
        if refusal := chart.refusal:
            said = (code(shorten(text, 399)) for text in refusal.messages[:_MOST_MESSAGES])
            keys = listing((key_at(*key) for key in refusal.keys), 12)
            yield Hazard(
                "blocker",
                analysis.application,
                "cannot be synced: the new chart refuses the values",
                f"{f'It refuses {keys}. ' if keys else ''}It says {listing(said)}.",
                "Mend the values; `planner migrate` writes the moves that it can prove.",
                subjects=tuple(key_name(key) for key, _ in refusal.keys),
                location=next((place for _, place in refusal.keys if place), None),
            )


@rule("values-ignored", rank=220, about_values=True)
def values_ignored(analysis: Analysis) -> Iterator[Hazard]:
    """The new chart no longer reads a Helm value that you set.

    Helm does not complain of an unknown value, so a moved key falls back to its default in silence.
    A value is a finding if it changed the old render, the new render lacks that change, and leaving
    the value out makes no difference to it. The finding is on an object that the value used to
    change. It names the new key only if a render proves it, or a guide states it.

    Fix: run `planner migrate`. What it cannot move, move by hand or remove.
    """
    for key, value in _broken(analysis, ValueProblem.IGNORED):
        consequence = "will lose a setting: the new chart no longer reads a value"
        if key in analysis.pruned:
            consequence = "will be deleted, and the new chart no longer reads a value for it"
        message = "changed the old render, and does nothing in the new one."
        if value.parts:
            message += f" It holds {listing((verbatim(key_name(k)) for k in value.parts), 8)}."
        if value.guide:
            message = "has a new key."
        fix = _fix(value, "Move the value to its new key, or remove it.")
        yield value_hazard(key, value, consequence, message, fix)


@rule("values-changed", rank=221, about_values=True)
def values_changed(analysis: Analysis) -> Iterator[Hazard]:
    """The new chart still reads a key that you set, and takes it for something else.

    It expects another shape, such as a map where you have a list, or it puts the value into another
    field, or only into a part of the field. A flag that the chart merely renames is no finding.

    Fix: run `planner migrate`. What it cannot rewrite, rewrite by hand.
    """
    for key, value in _broken(analysis, ValueProblem.OTHER_SHAPE, ValueProblem.OTHER_MEANING):
        message = "means something else in the new chart."
        if value.problem is ValueProblem.OTHER_SHAPE:
            message = f"must be {value.expected or 'of another shape'} in the new chart."
        elif value.field:
            message = f"used to set {verbatim(value.field)}, and means something else now."
        fix = _fix(value, "Rewrite it as the new chart's values.yaml shows.")
        consequence = "will get a value wrong: its key changes its shape or meaning"
        yield value_hazard(key, value, consequence, message, fix)


def _broken(analysis: Analysis, *wanted: ValueProblem) -> Iterator[tuple[ResourceId, BrokenValue]]:
    """Each with the object that it used to change, under that object's new name."""
    for chart in analysis.upgrade.charts:
        for value in chart.broken:
            if value.problem in wanted:
                yield analysis.new_id(value.resource or analysis.application), value


def _fix(value: BrokenValue, by_hand: str) -> str:
    return MIGRATE if value.edit and not value.is_left_to_user else by_hand
