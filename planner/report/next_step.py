"""The one thing to do next."""

import shlex
from typing import NamedTuple

from planner.common import versions
from planner.common.text import SENTENCE_END, count
from planner.model.arguments import Arguments
from planner.model.steps import Stage
from planner.model.verdict import Gate
from planner.report.document import Document, NumberedStep

#: They name the upgrade. The others hold for any command.
_NAMING = ("--app", "--to", "--base", "--chart", "--path")
_WITHOUT_A_CHECKOUT = "--application --source --from --values --release --namespace --to-again"


class Next(NamedTuple):
    #: A message. One of the two may be empty.
    words: str
    command: str = ""
    #: What the command leaves to do.
    then: str = ""


def next_step(document: Document) -> Next | None:
    if document.is_routine:
        return None
    by_hand = [one.number for one in document.steps if one.step.manual]
    if words := _mending_command(document):
        return Next("", shlex.join(words))
    if (first := _first_step(document)) is None:
        others = count(len(document.counting) - 1, "other cause")
        then = f"Then mend the {others}, below." if document.counting[1:] else ""
        return Next(_first_fix(document), "", then) if document.counting else None
    only = first.commands[0] if len(first.commands) == 1 else ""
    if first.step.stage is Stage.COMMIT and only:
        return Next("", only, _what_is_left(document, len(by_hand)))
    if by_hand and by_hand[0] < first.number:  # Its command could do harm before those.
        span = f"steps {by_hand[0]} to {first.number}, in that order"
        start = SENTENCE_END.split(document.steps[by_hand[0] - 1].step.title)[0].rstrip(".")
        return Next(f"{span}. First: {start}. Last: {first.step.title}")
    return Next(f"step {first.number}: {first.step.title}", only if len(only) < 200 else "")


def _what_is_left(document: Document, steps: int) -> str:
    values = document.plan.values
    keys = {one.key for one in values if not one.proven and one.action != "keep-default"}
    left = (count(n, what) for n, what in ((len(keys), "value"), (steps, "step")) if n)
    rest = " and ".join(left)
    return "That only edits your files" + (f", and leaves {rest} to you." if rest else ".")


def _in_stage(document: Document, stage: Stage) -> list[NumberedStep]:
    return [one for one in document.shown_steps if one.step.stage is stage]


def _mending_command(document: Document) -> list[str]:
    """`upgrade` or `pr --fix`, which print the steps that are left."""
    plan, earlier = document.plan, _in_stage(document, Stage.EARLIER_SYNC)
    is_stop = plan.hops and any(one.step.stop == plan.hops[0] for one in earlier)
    stop = plan.hops[0] if is_stop else ""
    if plan.arguments and (stop or (_in_stage(document, Stage.COMMIT) and not earlier)):
        return _in_one_command(plan.arguments, stop, document.gate)
    return []


def _first_step(document: Document) -> NumberedStep | None:
    """An earlier sync goes first, and then what mends the worst finding."""
    steps, worst = document.shown_steps, [cause.first for cause in document.counting[:1]]
    own = [one for f in worst if not f.patched for one in steps if one.number in f.steps]
    earlier, commits = _in_stage(document, Stage.EARLIER_SYNC), _in_stage(document, Stage.COMMIT)
    # A step for a lesser finding would lead away from a blocker.
    is_open = any(f.severity == "blocker" and not f.patched for f in worst)
    others = [] if is_open else [one for one in steps if one.step.manual]
    return next(iter([*earlier, *own, *commits, *others]), None)


def _first_fix(document: Document) -> str:
    cause = document.counting[0]
    return "change your values as the table below shows" if cause.is_in_table else cause.remedy


def _in_one_command(given: Arguments, stop: str, gate: Gate) -> list[str]:
    """Empty if the step's own command is all that there is."""
    app, to, settings = given.value("--app"), stop or given.value("--to"), given.without(*_NAMING)
    if gate is Gate.PULL_REQUEST and given.has_base and not stop:
        return (Arguments.of(base=given.value("--base"), fix=True) + settings).command("pr")
    is_named = app and given == given.without(*_WITHOUT_A_CHECKOUT.split(), "--children")
    if is_named and gate is not Gate.CHECKOUT and (versions.parse(to) or to == "latest"):
        own = Arguments.of(to=to, chart=given.value("--chart"), base=given.value("--base"))
        return (own + settings).command("upgrade", app)
    if stop and versions.parse(given.value("--to")):
        return (given.without("--to") + Arguments.of(to=stop)).command("plan")
    return []
