"""A Rehearsal as text, Markdown and JSON."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from click import style

from planner.common.groups import grouped
from planner.common.text import code, count, listing
from planner.kube.resource import ResourceId
from planner.model.findings import Outcome
from planner.model.rehearsal import ArgoResult, Comparison, Observation, Rehearsal, Volume
from planner.report import terminal
from planner.report.as_json import dumps, plan_data
from planner.report.document import Document
from planner.report.markup import inline

_TITLES = {
    "confirmed": "Confirmed",
    "cured": "Cured",
    "left to do": "Not gone until its failed or skipped steps are done",
    "not confirmed": "Not confirmed",
    "cannot show": "Cannot be shown here, for want of containers, operators or history",
}


_PHASES = {
    "succeeded": "{} succeeded",
    "failed": "{} failed",
    "hangs": "{} hangs",
    "not started": "No sync started",
}


def _title(rehearsal: Rehearsal) -> str:
    plan, found = rehearsal.plan, rehearsal.observed
    result = f"{count(len(found), 'fault')} observed" if found else "no fault observed"
    if rehearsal.failed:
        result += f", {count(len(rehearsal.failed), 'command')} failed"
    how = " with the patches" if rehearsal.patched else ""
    if rehearsal.steps is not None:
        how = " with its steps and patches"
    servers = f"Kubernetes {rehearsal.server_version}"
    if argocd := rehearsal.argocd:
        servers = f"Argo CD {argocd.version} and {servers}"
        result += "; no sync started" if argocd.phase == "not started" else ""
        result += f"; it ends {argocd.sync} and {argocd.health}"
    return f"{code(plan.name)} {Document(plan).versions}, rehearsed{how} on {servers}: {result}"


def _of_argocd(argocd: ArgoResult, findings: tuple[Comparison, ...]) -> Iterator[str]:
    """Its word on each object beside our findings. Those with nothing to tell are counted."""
    subject = "The automated sync" if argocd.automated else "The sync, started by hand,"
    sentence = _PHASES[argocd.phase].format(subject)
    sentence += " on a retry" if argocd.retries and argocd.phase == "succeeded" else ""
    has_message = argocd.phase != "succeeded" and argocd.message
    yield f"{sentence}: {code(argocd.message)}" if has_message else f"{sentence}."
    yield from (
        code(text) for text in argocd.conditions if not text.startswith("SyncError: Failed")
    )
    ours, well = grouped(findings, lambda finding: finding.resource), 0
    for one in argocd.resources:
        words = dict.fromkeys(filter(None, (one.result, one.sync, one.health)))
        if one.resource in ours or not words.keys() <= {"Synced", "Healthy"}:
            rules = listing(code(finding.rule) for finding in ours.get(one.resource, ()))
            said = ", ".join(words) + ("" if one.result else " (not synced)")
            yield f"{one.resource.shown}: {said}." + (rules and f" The plan has {rules}.")
        else:
            well += 1
    if well:
        what = "object" if well == len(argocd.resources) else "other object"
        yield f"{count(well, what)}: Synced, and Healthy where it has a health check."


def _steps(rehearsal: Rehearsal) -> Iterator[tuple[str, list[str]]]:
    by_status = grouped(rehearsal.steps or (), lambda step: str(step.status))
    for title, status in (("Failed", "failed"), ("Steps not run", "not run")):
        lines = [
            f"Step {step.number}, {code(step.command) if step.command else step.title}: "
            f"{step.reason}"
            for step in by_status.get(status, ())
        ]
        yield title, lines
    ran = grouped(by_status.get("ran", ()), lambda step: (step.number, step.title))
    yield (
        "Steps run",
        [f"{n}. {title} ({count(len(own), 'command')})" for (n, title), own in ran.items()],
    )


def _volume(volume: Volume) -> str:
    if volume.now_in == volume.claim:
        fate = "has its volume still"
    elif volume.now_in:
        fate = f"handed its volume to {volume.now_in.shown}"
    elif volume.exists:
        fate = "left its volume behind, retained and not in use"
    else:
        fate = "lost its volume"
    if volume.now_in and not volume.mounted:
        fate += ", but no pod mounts it"
    return f"{volume.claim.shown} {fate}."


def _headline(seen: Observation) -> str:
    return seen.resource.shown + ("" if seen.predicted else " (the plan did not predict this)")


def _lists(rehearsal: Rehearsal) -> Iterator[tuple[str, list[str]]]:
    if rehearsal.argocd:
        yield "Argo CD", list(_of_argocd(rehearsal.argocd, rehearsal.findings))
    yield from _steps(rehearsal)
    for status, title in _TITLES.items():
        by_rule = grouped((f for f in rehearsal.findings if f.status == status), lambda f: f.rule)
        yield (
            title,
            [
                f"{code(rule)}: {listing((f.resource.shown for f in found), 6)}"
                for rule, found in by_rule.items()
            ],
        )
    if rehearsal.steps is not None:
        yield "Claims", [_volume(volume) for volume in rehearsal.volumes]
    yield (
        "Stand-in CRDs",
        [", ".join(map(code, rehearsal.stand_ins))] if rehearsal.stand_ins else [],
    )
    yield "Limits", list(rehearsal.not_checked)


def as_text(rehearsal: Rehearsal) -> str:
    blocks = [[terminal.plain(_title(rehearsal))]]
    for seen in rehearsal.observed:
        label = style(f"{seen.outcome.value:<13}", fg="red", bold=True)
        blocks.append(
            terminal.wrapped(_headline(seen), label, 13)
            + terminal.wrapped(seen.message, " " * 13, 13)
        )
    blocks += [
        terminal.section(title, terminal.bullets(items)) for title, items in _lists(rehearsal)
    ]
    return terminal.joined(blocks)


def as_markdown(rehearsal: Rehearsal) -> str:
    observed = [
        f"{seen.outcome.value}: {_headline(seen)}. {seen.message}" for seen in rehearsal.observed
    ]
    blocks = [f"## {inline(_title(rehearsal))}"]
    for title, items in [("Observed", observed), *_lists(rehearsal)]:
        if items:
            blocks += [f"**{title}**", "\n".join(f"- {inline(item)}" for item in items)]
    return "\n\n".join(blocks) + "\n"


def as_json(rehearsal: Rehearsal) -> str:
    def row(value: NamedTuple) -> dict[str, Any]:
        return {key: _plain(item) for key, item in value._asdict().items()}

    argocd = rehearsal.argocd
    return dumps(
        engine="argocd" if argocd else "replay",
        argocd=argocd and {**row(argocd), "resources": [row(one) for one in argocd.resources]},
        patched=rehearsal.patched,
        server_version=rehearsal.server_version,
        observed=[row(seen) for seen in rehearsal.observed],
        findings=[row(finding) for finding in rehearsal.findings],
        stand_ins=rehearsal.stand_ins,
        not_checked=rehearsal.not_checked,
        steps=rehearsal.steps,
        volumes=[row(volume) for volume in rehearsal.volumes],
        plan=plan_data(Document(rehearsal.plan)),
    )


def _plain(value: object) -> object:
    if isinstance(value, Outcome):
        return value.value
    return str(value) if isinstance(value, ResourceId) else value
