"""From options to checked edits: what `apply` and `migrate` do before they write."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from planner.common.text import code, count
from planner.edit.changeset import Changeset
from planner.edit.diffs import unified_diff
from planner.edit.migration import Migrated, Migrator
from planner.edit.patches import Patcher
from planner.load.from_flags import target_for
from planner.load.options import Options
from planner.load.target import UpgradeTarget
from planner.load.upgrade import LoadedUpgrade, load
from planner.model.plan import Plan
from planner.render.rendered import Refused
from planner.sources import git
from planner.system import files
from planner.system.workspace import Workspace
from planner.workflows import writing
from planner.workflows.also import also_chosen
from planner.workflows.plan import plan_of, planned


class Prepared(NamedTuple):
    changes: Changeset
    diff: str
    #: That of the named Application, and then those of `--also`.
    plans: list[Plan]
    #: What the user must know or do.
    notes: list[str]
    has_application: bool


def applied(
    options: Options, also: Sequence[str], wrap: str | None, workspace: Workspace
) -> tuple[Prepared, bytes | None]:
    """Also the patched stream, for `--to -`."""
    made = [planned(options, workspace)]
    more, unchecked = also_chosen(made[0].loaded.target, options, also)
    made += (planned(own, workspace) for own in more)
    patchers, targets = [Patcher(one, wrap) for one in made], [one.loaded.target for one in made]
    blank = partial(Changeset.around, targets, wrap)
    changes, notes = writing.checked(targets, patchers, blank, unchecked)
    notes += dict.fromkeys(note for patcher in patchers for note in patcher.result.notes)
    notes += (f"{_named(one.loaded)} is patched too: {one.plan.verdict}." for one in made[1:])
    loaded, stream = made[0].loaded, patchers[0].result.stream
    register = loaded.secrets.together_with(one.loaded.secrets for one in made[1:])
    diff = changes.diff(register)
    if stream is not None:
        diff += unified_diff(files.STDIN, loaded.renders.new[0].data, stream, register)
    return Prepared(
        changes, diff, [one.plan for one in made], notes, bool(loaded.context.application)
    ), stream


def migrated(
    options: Options, also: Sequence[str], keep_defaults: bool, workspace: Workspace
) -> tuple[Prepared, Migrated, tuple[str, ...] | None]:
    """Also what was done for the named Application, and the arguments that show it afterwards."""
    targets, notes = [target_for(options, workspace)], list[str]()
    more, unchecked = also_chosen(targets[0], options, also)
    targets += (target_for(own, workspace) for own in more)
    loaded = [_loaded(target, notes) for target in targets]
    migrators = [Migrator(one, keep_defaults) for one in loaded]
    changes, told = writing.checked(
        targets, migrators, partial(Changeset.around, targets), unchecked
    )
    results = [migrator.result for migrator in migrators]
    plans = [plan_of(result.after).plan for result in results]
    notes = [*results[0].notes, *notes, *told]
    for result, plan in zip(results[1:], plans[1:], strict=True):
        done = count(len(result.written), "value")
        way = f"from {code(plan.from_)} to {code(plan.to)}, with {done}"
        notes.append(f"{_named(result.after)} is migrated too, {way}: {plan.verdict}.")
        notes += (f"{code(plan.name)}: {note}" for note in result.notes)
    diff = changes.diff(loaded[0].secrets.together_with(one.secrets for one in loaded[1:]))
    arguments = _arguments_afterwards(options, targets[0], changes)
    return (
        Prepared(changes, diff, plans, notes, bool(loaded[0].context.application)),
        results[0],
        arguments,
    )


def _named(loaded: LoadedUpgrade) -> str:
    """With its file, since Applications on several clusters often have one name."""
    options = loaded.context.options
    return f"{code(options.app)} ({code(options.application)})"


def _loaded(target: UpgradeTarget, notes: list[str]) -> LoadedUpgrade:
    """After a first run, the values may suit only the new chart."""
    options = target.new.context.options
    try:
        return load(target)
    except Refused as refused:
        if options.application and target.current != options.to:
            raise
        notes.append(f"Nothing was compared, since only the new chart renders: {code(refused)}")
        return load(replace(target, old=target.new))


def _arguments_afterwards(
    options: Options, target: UpgradeTarget, changes: Changeset
) -> tuple[str, ...] | None:
    if not changes.after or options.base:
        return options.as_arguments()
    # From now on, only Git has the values that the old version runs with.
    checkout = target.new.context.repositories.checkout
    if not checkout or not all(git.is_committed(checkout.root, path) for path in changes.after):
        return None
    from_ = None if options.application else options.from_
    return replace(options, base="HEAD", from_=from_).as_arguments()
