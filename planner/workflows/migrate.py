"""`planner migrate`: sets the new version, and moves the user's values to its keys."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from planner.common.text import code, count, redacting
from planner.edit.changeset import Changeset
from planner.edit.migration import Migrator
from planner.load.target import UpgradeTarget
from planner.load.upgrade import LoadedUpgrade, load
from planner.model.arguments import Arguments
from planner.planning.values import value_actions
from planner.render.rendered import Refused
from planner.report import migration
from planner.report.document import Document
from planner.sources import git
from planner.system.workspace import Workspace
from planner.workflows import writing
from planner.workflows.also import chosen, named
from planner.workflows.options import Flags, as_arguments
from planner.workflows.plan import plan_in_checkout


def migrate(flags: Flags, also: Sequence[str], keep_defaults: bool, dry_run: bool) -> writing.Edits:
    with Workspace() as workspace:
        (targets, policy), notes = chosen(flags, also, workspace), list[str]()
        loaded = [_load(target, notes) for target in targets]
        migrators = [Migrator(one, keep_defaults) for one in loaded]
        blank = partial(Changeset.around, targets)
        changes, on_others = writing.checked(targets, migrators, blank, also)
        first, *rest = results = [migrator.result for migrator in migrators]
        plans = [plan_in_checkout(result.after, policy).plan for result in results]
        notes = [*first.notes, *notes, *on_others]
        for result, plan in zip(rest, plans[1:], strict=True):
            moved = count(sum(len(c.broken) + len(c.required) for c in result.written), "value")
            way = f"from {code(plan.from_)} to {code(plan.to)}, with {moved}"
            notes.append(f"{named(result.after.target)} is migrated too, {way}: {plan.verdict}.")
            notes += (f"{code(plan.name)}: {note}" for note in result.notes)
        diff = changes.diff(loaded[0].secrets.together_with(one.secrets for one in loaded[1:]))
        with redacting(loaded[0].secrets.field):
            written = tuple(value_actions(first.written))
        arguments = _arguments_afterwards(flags, targets[0], changes)
    done = (first.version, written, first.kept_defaults)
    summary = migration.Summary(changes.names, *done, notes, arguments, dry_run, also)
    return writing.Edits(changes, diff, plans, migration.text(summary, Document(plans[0])))


def _load(target: UpgradeTarget, notes: list[str]) -> LoadedUpgrade:
    """After a first run, the values may suit only the new chart."""
    try:
        return load(target)
    except Refused as refused:
        if target.new.context.application and target.current != target.request.to:
            raise
        notes.append(f"Nothing was compared, since only the new chart renders: {code(refused)}")
        return load(replace(target, old=target.new))


def _arguments_afterwards(
    flags: Flags, target: UpgradeTarget, changes: Changeset
) -> Arguments | None:
    if not changes.after or flags["base"]:
        return as_arguments(flags)
    # From now on, only Git has the values that the old version runs with.
    checkout = target.new.context.repositories.checkout
    if not checkout or not all(git.is_committed(checkout.root, path) for path in changes.after):
        return None
    return as_arguments(
        {
            **flags,
            "base": "HEAD",
            "from_": None if target.new.context.application else flags["from_"],
        }
    )
