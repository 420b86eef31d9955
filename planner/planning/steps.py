"""Puts the steps of a plan in order: protect, prepare, pause, merge, disturb, resume, sync."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from planner.common import versions
from planner.common.groups import grouped
from planner.kube.resource import ResourceId
from planner.model import actions
from planner.model.actions import Action
from planner.model.steps import Stage, Step
from planner.planning.runbook import Runbook


def in_order(
    wanted: Iterable[Step],
    is_undone: Callable[[Action], bool],
    runbook: Runbook,
) -> list[Step]:
    """`is_undone` says what self-heal would undo."""

    def needs_pause(step: Step) -> bool:
        return step.stage is Stage.WHILE_PAUSED or any(map(is_undone, step.actions))

    steps = _without_repeated_deletes(_merged(wanted))
    on_the_way, at_last_stop = _stops([step for step in steps if step.stop], runbook)
    steps = [*at_last_stop, *(step for step in steps if not step.stop)]
    for step in [step for step in steps if step.at_first_of and not needs_pause(step)]:
        if (place := _place_among(on_the_way, step)) is not None:
            steps.remove(step)
            on_the_way.insert(place, step)

    def of(*stages: Stage, paused: bool | None = None) -> list[Step]:
        found = [step for stage in stages for step in steps if step.stage is stage]
        return [step for step in found if paused in (None, needs_pause(step))]

    protecting = of(Stage.PROTECT, paused=True)
    disturbing = of(Stage.PREPARE, Stage.WHILE_PAUSED, paused=True)
    after = of(Stage.AFTER)
    around_merge = []
    if protecting or disturbing:
        merge = runbook.merge(guards=bool(disturbing))
        around_merge = [*runbook.pause(), *protecting, *merge, *disturbing, *runbook.resume()]
    elif any(not isinstance(action, actions.Show) for step in after for action in step.actions):
        around_merge = runbook.without_pause()
    return [
        *of(Stage.PROTECT, paused=False),
        *on_the_way,
        *of(Stage.EARLIER_SYNC),
        *of(Stage.PREPARE, paused=False),
        *of(Stage.COMMIT),
        *around_merge,
        *of(Stage.START),
        *(step for step in steps if step.stage in (Stage.PRUNE, Stage.WAVE, Stage.OLM)),
        *of(Stage.DURING_SYNC),
        *(runbook.await_sync() if around_merge else ()),
        *after,
        *(runbook.sync_again() if any(map(_deletes, after)) else ()),
        *of(Stage.CHECK),
    ]


def numbering(ordered: list[Step]) -> Callable[[Iterable[Step]], tuple[int, ...]]:
    """Says where a finding's steps ended up, from 1. Another step may have deleted its object."""

    def marks(step: Step) -> list[object]:
        return [step.title, *_deletes(step)]

    index = {mark: number for number, step in enumerate(ordered, 1) for mark in marks(step)}
    return lambda own: tuple(sorted({index[m] for step in own for m in marks(step) if m in index}))


def _stops(steps: list[Step], runbook: Runbook) -> tuple[list[Step], list[Step]]:
    """The steps at the releases in between, and those that join the pause of the upgrade itself.

    What self-heal would undo at one release stays paused until the next one is merged.
    """
    by_release = grouped(steps, lambda step: step.stop)
    releases = versions.ordered(by_release) + [r for r in by_release if not versions.parse(r)]
    ordered: list[Step] = []
    waiting: list[Step] = []
    for release in releases:
        if waiting and (pause := runbook.pause()):
            waiting = [*pause, *waiting, *runbook.merge(release), *runbook.resume(release)]
        ordered += [replace(step, stop=release) for step in waiting]
        ordered += [step for step in by_release[release] if step.stage is not Stage.WHILE_PAUSED]
        waiting = [step for step in by_release[release] if step.stage is Stage.WHILE_PAUSED]
    return ordered, [replace(step, stop="") for step in waiting]


def _place_among(on_the_way: list[Step], step: Step) -> int | None:
    """None if no release in between brings what it deals with."""
    within = (one.stop for one in on_the_way if versions.is_within(one.stop, step.at_first_of))
    if (stop := next(within, None)) is None:
        return None
    own = [number for number, one in enumerate(on_the_way) if one.stop == stop]
    return own[-1] + 1 if step.stage is Stage.AFTER else own[0]


def _merged(found: Iterable[Step]) -> Iterator[Step]:
    """Steps with one title become one."""
    for alike in grouped(found, lambda step: (step.stage, step.position, step.title)).values():
        resources = dict.fromkeys(key for step in alike for key in step.resources)
        distinct = {repr(action): action for step in alike for action in step.actions}
        yield replace(alike[0], resources=tuple(resources), actions=tuple(distinct.values()))


def _deletes(step: Step) -> list[ResourceId]:
    return [action.target for action in step.actions if isinstance(action, actions.Delete)]


def _without_repeated_deletes(steps: Iterable[Step]) -> list[Step]:
    """Two findings may want the same object deleted, and a second delete would fail."""
    gone: set[ResourceId] = set()
    kept = []
    for step in steps:
        if step.stage is not Stage.WHILE_PAUSED:
            kept.append(step)
            continue
        left = tuple(a for a in step.actions if getattr(a, "target", None) not in gone)
        gone.update(_deletes(step))
        if left or not step.actions:
            kept.append(replace(step, actions=left))
    return kept
