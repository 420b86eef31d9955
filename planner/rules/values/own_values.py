"""The rules on values that the user sets."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, repeat

from planner.analysis.analysis import Analysis
from planner.common.text import code, code_lines, joined_lines, listing, verbatim
from planner.kube import kinds, pods
from planner.kube.resource import ResourceId
from planner.model.findings import Hazard, Origin, Outcome
from planner.model.steps import before
from planner.model.values import BrokenValue, ChartChange, Refusal, ValueProblem, key_name
from planner.rules.registry import rule
from planner.rules.values.harm import harm
from planner.rules.values.messages import fate, value_hazard

_MOST_MESSAGES = 4
_HELMS_WORDS = re.compile(
    r"^Error: (execution error at \S+:\s+|values don't meet the .*? chart\(s\):\s+)?"
)
_FILE_FIXES = {
    "Chart.lock": "Run `helm dependency update`, and commit the lock file.",
    "Chart.yaml": "Give the dependency a `version` that fits it.",
}


@rule("render-fails", rank=5, about_values=True, forward_only=True)
def render_fails(analysis: Analysis) -> Iterator[Hazard]:
    """Argo CD cannot render the Application.

    If the new chart refuses your values, the finding has the chart's own messages, and the table of
    values has each key that it refuses or requires. If a template of the chart is broken, the
    finding says so, and no value is blamed. The rest of the plan is made with the values migrated,
    if that is a render which you can get, and the exit code is 2. Argo CD also fails on a
    `Chart.lock` that is out of date, on a dependency whose version is missing or does not fit, on
    an annotation that is null, and on a file in a directory source that it takes for a manifest
    and that is none.

    Fix: run `planner migrate`, and mend by hand what it lists. Mend or exclude a file.
    """
    for file, message in analysis.upgrade.new.render_faults.items():
        yield Hazard(
            "blocker",
            analysis.application,
            "cannot be synced: Argo CD fails on a file",
            message,
            _FILE_FIXES.get(
                file.rpartition("/")[2], "Mend or move the file, or name it in `directory.exclude`."
            ),
            subjects=(file,),
            new=file not in analysis.upgrade.old.render_faults,
        )
    yield from _null_annotations(analysis)
    for chart in analysis.upgrade.charts:
        if chart.refusal:
            yield _refused(chart, chart.refusal, analysis.application)


def _null_annotations(analysis: Analysis) -> Iterator[Hazard]:
    """Argo CD reads the annotations to add its own mark, which a CRD does not get."""
    if analysis.policy.tracks_by_label or analysis.by_olm:
        return
    for resource in analysis.new:
        names = [name for name, value in resource.annotations.items() if value is None]
        if names and resource.type != kinds.CRD:
            old = analysis.old.get(resource.id)
            yield Hazard(
                "blocker",
                resource.id,
                "cannot be rendered by Argo CD, so no sync starts",
                f"The annotation {listing(map(code, names))} is null.",
                'Give it a text, if only `""`, or leave it out.',
                subjects=tuple(names),
                new=old is None or None not in old.annotations.values(),
                outcome=Outcome.NO_SYNC,
            )


def _refused(chart: ChartChange, refusal: Refusal, application: ResourceId) -> Hazard:
    def quoted(lead: str, messages: Sequence[str]) -> tuple[str, ...]:
        own = (_HELMS_WORDS.sub("", text) for text in messages[:_MOST_MESSAGES])
        leads = chain([lead], repeat("And"))
        return tuple(f"{next(leads)}: {code_lines(text, refusal.phrases)}" for text in own)

    if refusal.is_charts_fault:
        consequence = "cannot be synced: a template of the new chart is broken"
        said = (code(joined_lines(text)) for text in refusal.messages[:2])
        evidence = f"It says {listing(said)}."
        fix = "No value of yours is the cause. Try another release, or tell the chart's authors."
        return Hazard("blocker", application, consequence, evidence, fix)
    lists = (("refuses", refusal.keys), ("requires", [value.key for value in chart.required]))
    named = [(verb, [verbatim(key_name(key)) for key in keys]) for verb, keys in lists if keys]
    evidence = " ".join(f"It {verb} {listing(names, 12)}." for verb, names in named)
    short = " and ".join(
        f"{verb} the value{'s' * bool(names[1:])} {listing(names, 2)}" for verb, names in named
    )
    fix = "Do as the chart says."
    if chart.broken or chart.required:
        fix = "Write what the table of values shows."
    if chart.edits and not chart.is_migrated:
        fix = "Run `planner migrate`. The table of values shows what is left for you."
    places = (value.location for value in chart.broken if value.key in refusal.keys)
    return Hazard(
        "blocker",
        application,
        "cannot be synced: the new chart refuses the values",
        evidence,
        fix,
        subjects=tuple(map(key_name, refusal.keys)),
        location=next(filter(None, places), None),
        headline=f"Nothing syncs, since the new chart {short or 'refuses your values'}",
        quotes=quoted("It says", refusal.messages)
        + quoted("After `planner migrate`, it will still say", refusal.afterwards),
        origins=(Origin.VALUES,),
    )


@rule("values-ignored", rank=220, about_values=True)
def values_ignored(analysis: Analysis) -> Iterator[Hazard]:
    """The new chart no longer reads a Helm value that you set.

    Helm does not complain of an unknown value, so a moved key falls back to its default in silence.
    A value is lost if it decides a field of the old render, and none of the new one. That is also
    so if its feature is now behind a switch that is off.

    It is a blocker if the loss takes something down or exposes it: a Service stops or starts to be
    reachable from outside, or loses its allowed addresses; a route goes or comes, or loses a host,
    its TLS or an annotation that limits access; a workload or a NetworkPolicy is deleted.

    Fix: run `planner migrate`. What it cannot move, move by hand or remove.
    """
    consequence = "will lose a setting: the new chart no longer reads a value"
    for value in _broken(analysis, ValueProblem.IGNORED, ValueProblem.SWITCHED_OFF):
        yield _worst(value, value_hazard(value, analysis, consequence, "will be lost"), analysis)


@rule("values-changed", rank=221, about_values=True)
def values_changed(analysis: Analysis) -> Iterator[Hazard]:
    """The new chart still reads a key that you set, and takes it for something else.

    It expects another shape, such as a map where you have a list, or it puts the value into another
    field, or only into a part of the field. A flag that the chart merely renames is no finding.
    It is a blocker where `values-ignored` would be one.

    Fix: run `planner migrate`. What it cannot rewrite, rewrite by hand.
    """
    consequence = "will get a value wrong: its key changes its shape or meaning"
    for value in _broken(analysis, ValueProblem.OTHER_SHAPE, ValueProblem.OTHER_MEANING):
        yield _worst(value, value_hazard(value, analysis, consequence, "will be misread"), analysis)


def _broken(analysis: Analysis, *wanted: ValueProblem) -> Iterator[BrokenValue]:
    return (v for chart in analysis.upgrade.charts for v in chart.broken if v.problem in wanted)


def _worst(value: BrokenValue, warning: Hazard, analysis: Analysis) -> Hazard:
    if not (found := harm(value, analysis)):
        return warning
    (key, harmed), name = found, verbatim(key_name(value.key))
    if key in analysis.pruned and pods.keeps_running(analysis.old[key]) and not value.edit:
        title = f"Run {key.shown} outside this chart, with its data, and point its clients there"
        fix = "Run it elsewhere and point its clients there, or stay on this version."
        warning = replace(warning, fix=fix, steps=(before(title, key),))
    return replace(
        warning,
        severity="blocker",
        resource=key,
        consequence=f"{harmed}: a Helm value is lost",
        in_table="",
        headline=f"{key.shown} {harmed}, since your value {name} {fate(value)}",
        origins=(key,),
    )
