"""Rules on what only the source or a guide can show."""

from collections.abc import Iterator
from dataclasses import replace

from planner.model import actions
from planner.model.actions import Action
from planner.model.guide import StepFact, StopFact
from planner.model.steps import Stage, Step
from planner.rules.definitions import migration
from planner.rules.rule import Evidence, Hazard, rule
from planner.text import code


@rule("values-ignored")
def values_ignored(evidence: Evidence) -> Iterator[Hazard]:
    """The new chart no longer reads a Helm value that you set.

    Helm does not complain of an unknown value, so a moved key falls back to its default in silence.
    A value is a finding if leaving it out changes the old render, and neither leaving it out nor
    changing it changes the new one. The finding is on an object that the value used to change.

    Fix: move the value to the key that the finding names, or remove it.
    """
    for key, resource, likely in evidence.upgrade.ignored_values:
        resource = evidence.successor(resource) or resource
        hint = f" It is probably {code(likely)} now." if likely else ""
        consequence = (
            "will be deleted, and the new chart no longer reads a value for it"
            if resource in evidence.upgrade.pruned
            else "will lose a setting: the new chart no longer reads a value"
        )
        yield Hazard(
            "warning",
            resource,
            consequence,
            f"{code(key)} changed the old render, and does nothing in the new one.{hint}",
            "Move the value to its new key, or remove it.",
        )


@rule("required-stop")
def required_stop(evidence: Evidence) -> Iterator[Hazard]:
    """The upgrade skips a version that must be passed through.

    A guide may say so. It is also worked out: where a CRD's stored version is dropped, the planner
    looks for a release in between that serves both the old version and a new one.

    Fix: upgrade to that version first, do what the plan lists there, and then plan again.
    """
    upgrade = evidence.upgrade
    for fact in upgrade.facts:
        if isinstance(fact, StopFact):
            yield Hazard(
                "blocker",
                evidence.whole,
                f"cannot skip version {code(fact.version)}",
                f"{fact.why} Source: {code(fact.source)}.",
                "Upgrade to that version first.",
                (stop_at(fact.version),),
            )
    for crd, release, version in upgrade.bridges:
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
                stop_at(release, actions.SyncFirst((crd,))),
                replace(step, title=title, stop=release),
            ),
        )


def stop_at(version: str, *known: Action) -> Step:
    title = f"Upgrade to {code(version)}, and wait until it is healthy"
    return Step(Stage.EARLIER_SYNC, title, (), known, stop=version)


@rule("manual-step")
def manual_step(evidence: Evidence) -> Iterator[Hazard]:
    """A guide knows of something to do by hand, which no manifest shows.

    An example is a database whose files the new major version cannot read. The finding names the
    guide's source.

    Fix: do the step. If it does not concern you, accept the finding in `planner.yaml`.
    """
    for fact in evidence.upgrade.facts:
        if isinstance(fact, StepFact):
            stage = Stage.PREPARE if fact.when == "before" else Stage.AFTER
            commands = tuple(actions.GuideCommand(text) for text in fact.commands)
            yield Hazard(
                fact.severity,
                evidence.whole,
                f"may need a step by hand {fact.when} the sync",
                f"{fact.why} Source: {code(fact.source)}.",
                fact.title,
                (Step(stage, fact.title.rstrip("."), (), commands),),
            )
