"""The rule on releases that cannot be skipped."""

from collections.abc import Iterator
from dataclasses import replace

from planner.analysis.analysis import Analysis
from planner.analysis.programs.paths import Journey, journeys
from planner.analysis.programs.table import UpgradePath, written
from planner.analysis.workloads.data_versions import over_data
from planner.common.text import code, listing, verbatim
from planner.model import actions
from planner.model.actions import Action
from planner.model.findings import Hazard, Origin
from planner.model.guide import StepFact, StopFact
from planner.model.steps import Stage, Step
from planner.rules.registry import rule
from planner.rules.remedies.stored_versions import migration


def _on_revert(analysis: Analysis, _: list[Hazard]) -> Iterator[Hazard]:
    fix = "Take a backup before the upgrade. To go back, revert, and then restore that."
    converted = {change.pair.new.id for change in over_data(analysis) if change.endangers_data}
    for path, was, now, resource, _own in journeys(analysis):
        if path.is_one_way(was, now) and resource not in converted:
            consequence = (
                f"cannot simply take {path.name} back from {written(now)} to {written(was)}"
            )
            yield Hazard("warning", resource, consequence, _advice(path), fix)
    for fact in analysis.facts:
        if isinstance(fact, StepFact) and fact.is_one_way:
            evidence = f"{fact.why} Source: {code(fact.source)}."
            yield Hazard("warning", analysis.application, "cannot simply go back", evidence, fix)


@rule(
    "required-stop",
    rank=60,
    on_revert=_on_revert,
    about_route=True,
    forward_only=True,
    steps_decide=True,
)
def required_stop(analysis: Analysis) -> Iterator[Hazard]:
    """The upgrade skips a version that must be passed through.

    A guide may say so, or `upgrades/tables/programs.yaml`, which knows a program by its image or
    its chart. It is a warning if the program's authors only advise against the jump, and if the
    upgrade goes back past a release that cannot be left.

    It is also worked out: where a CRD's stored version is dropped, the planner looks for a release
    in between that serves both the old version and a new one.

    Fix: upgrade to that version first, do what the plan lists there, and then plan again.
    """
    for fact in analysis.facts:
        if isinstance(fact, StopFact):
            yield Hazard(
                "blocker",
                analysis.application,
                f"cannot skip version {code(fact.version)}",
                f"{fact.why} Source: {code(fact.source)}.",
                f"Upgrade to {code(fact.version)} first.",
                (_stop_at(fact.version),),
                subjects=(fact.version,),
                origins=(Origin.ROUTE,),
            )
    for journey in journeys(analysis):
        yield from _of_program(journey, analysis)
    for crd, release, version in analysis.upgrade.storage_migrations:
        step = migration(crd, version)
        title = f"At {code(release)}: {step.title[0].lower()}{step.title[1:]}"
        yield Hazard(
            "blocker",
            crd.id,
            f"cannot skip version {code(release)}",
            f"That release serves both the stored version and {code(version)}, "
            "so the objects can be migrated there.",
            "Upgrade to that version first, and migrate.",
            (
                _stop_at(release, actions.SyncFirst((crd,))),
                replace(step, title=title, stop=release),
            ),
            subjects=(release,),
            origins=(Origin.ROUTE, crd.id),
        )


def _of_program(journey: Journey, analysis: Analysis) -> Iterator[Hazard]:
    path, was, now = journey[:3]
    span = f"{path.name} goes from {written(was)} to {written(now)}."
    if path.is_one_way(now, was) and not path.needs_data:
        consequence, fix = "may not run on what a newer version left", "Restore a backup as well."
        evidence = f"{span} {_advice(path)}"
        yield Hazard("warning", journey.resource, consequence, evidence, fix, subjects=(path.name,))
    if not (stops := journey.stops):
        return
    names, steps = [f"{written(stop)}.x" for stop in stops], []
    guides = (fact for fact in analysis.facts if isinstance(fact, StopFact))
    named = [fact.version for fact in guides if journey.is_charts_own]
    for stop, name in zip(stops, names, strict=True):
        if release := analysis.upgrade.chart_stops.get((path.name, stop)):
            steps.append(_stop_at(release))
        elif not any(version.lstrip("v").startswith(f"{written(stop)}.") for version in named):
            what = code(name) if journey.is_charts_own else f"a release with {path.name} {name}"
            title = f"Upgrade to {what}, and wait until it is healthy"
            steps.append(Step(Stage.EARLIER_SYNC, title, (), (), stop=written(stop)))
    # For a program that keeps data, `data-format-upgrade` knows whether it is certain.
    is_certain = path.skipping == "forbidden" and not path.needs_data
    yield Hazard(
        "blocker" if is_certain else "warning",
        journey.resource,
        f"{'cannot' if is_certain else 'may not'} skip {path.name} {listing(names, 12)}",
        f"{span} {_advice(path)}",
        f"Upgrade to {names[0]} first"
        + (", and then to each of the others." if names[1:] else "."),
        tuple(steps),
        subjects=(path.name,),
        headline=f"{path.name} {'cannot' if is_certain else 'should not'} go from {written(was)} "
        f"straight to {written(now)}, past {listing(names, 2)}",
        origins=(Origin.ROUTE,),
    )


def _advice(path: UpgradePath) -> str:
    return f"{path.advice} Source: {verbatim(path.source)}."


def _stop_at(version: str, *known: Action) -> Step:
    title = f"Upgrade to {code(version)}, and wait until it is healthy"
    return Step(Stage.EARLIER_SYNC, title, (), known, stop=version)
