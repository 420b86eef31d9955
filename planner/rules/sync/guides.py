"""The rule on what only a guide can show."""

from collections.abc import Iterator

from planner.analysis.analysis import Analysis
from planner.common.text import code
from planner.model import actions
from planner.model.findings import Hazard
from planner.model.guide import StepFact
from planner.model.steps import Stage, Step
from planner.rules.registry import rule


@rule("manual-step", rank=330, quotes_upstream=True, forward_only=True)
def manual_step(analysis: Analysis) -> Iterator[Hazard]:
    """A guide knows of something to do by hand, which no manifest shows.

    An example is a database whose files the new major version cannot read. The finding names the
    guide's source.

    Fix: do the step. If it does not concern you, accept the finding in `planner.yaml`.
    """
    for fact in analysis.facts:
        if isinstance(fact, StepFact):
            stage = Stage.PREPARE if fact.when == "before" else Stage.AFTER
            commands = tuple(actions.GuideCommand(text) for text in fact.commands)
            yield Hazard(
                fact.severity,
                analysis.application,
                f"may need a step by hand {fact.when} the sync",
                f"{fact.why} Source: {code(fact.source)}.",
                fact.title,
                (Step(stage, fact.title.rstrip("."), (), commands, at_first_of=fact.to),),
                subjects=(fact.title,),
                headline=f"By hand, {fact.when} the sync: {fact.title.rstrip('.')}",
            )
