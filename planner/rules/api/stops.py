"""The rule on releases that cannot be skipped."""

from collections.abc import Iterator
from dataclasses import replace

from planner.analysis.analysis import Analysis
from planner.common.text import code
from planner.model import actions
from planner.model.actions import Action
from planner.model.findings import Hazard
from planner.model.guide import StopFact
from planner.model.steps import Stage, Step
from planner.rules.registry import rule
from planner.rules.remedies.stored_versions import migration


@rule("required-stop", rank=60, about_route=True, forward_only=True, steps_decide=True)
def required_stop(analysis: Analysis) -> Iterator[Hazard]:
    """The upgrade skips a version that must be passed through.

    A guide may say so. It is also worked out: where a CRD's stored version is dropped, the planner
    looks for a release in between that serves both the old version and a new one.

    Fix: upgrade to that version first, do what the plan lists there, and then plan again.
    """
    for fact in analysis.facts:
        if isinstance(fact, StopFact):
            yield Hazard(
                "blocker",
                analysis.application,
                f"cannot skip version {code(fact.version)}",
                f"{fact.why} Source: {code(fact.source)}.",
                "Upgrade to that version first.",
                (_stop_at(fact.version),),
                subjects=(fact.version,),
            )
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
        )


def _stop_at(version: str, *known: Action) -> Step:
    title = f"Upgrade to {code(version)}, and wait until it is healthy"
    return Step(Stage.EARLIER_SYNC, title, (), known, stop=version)
