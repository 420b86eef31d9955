"""What the text and the Markdown both say, before either marks it up."""

import json
from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

import yaml

from planner.grouping import grouped
from planner.kube.resource import ResourceId, named
from planner.model.plan import (
    PAST_TENSE,
    SEVERITIES,
    ApplicationEdits,
    Change,
    Finding,
    Patch,
    Plan,
)
from planner.text import code, count, listing, one_line, shorten


class Cause(NamedTuple):
    """The findings that are told once, with their objects listed."""

    findings: list[Finding]

    @property
    def first(self) -> Finding:
        return self.findings[0]

    @property
    def _kind(self) -> str:
        """The kind of its objects, if they all have one."""
        kinds = {finding.resource.split("/")[1] for finding in self.findings}
        return kinds.pop() if len(kinds) == 1 else ""

    @property
    def headline(self) -> str:
        ids = list(dict.fromkeys(ResourceId.parse(finding.resource) for finding in self.findings))
        many = f"{len(ids)} {code(self._kind) + ' ' if self._kind else ''}objects"
        return f"{ids[0].shown if len(ids) == 1 else many} {self.first.consequence}"

    def details(self, most: int) -> list[str]:
        """The evidence, with the objects that it is about."""
        several = len({finding.resource for finding in self.findings}) > 1
        lines, kind = [], self._kind
        for evidence, alike in grouped(self.findings, lambda finding: finding.evidence).items():
            ids = [ResourceId.parse(finding.resource) for finding in alike]
            names = listing((code(key.label.removeprefix(f"{kind} ")) for key in ids), most)
            lines.append(f"{names}: {evidence}" if several else evidence)
        return (
            lines if len(lines) <= most + 1 else [*lines[:most], f"And {len(lines) - most} more."]
        )

    @property
    def remedy(self) -> str:
        first = self.first
        if first.accepted:
            return f"Accepted: {code(first.accepted)}"
        numbers = [str(n) for n in sorted({n for finding in self.findings for n in finding.steps})]
        if first.patched:
            return f"{first.fix} The patches do this."
        return first.fix + (
            f" See step{'s' * (len(numbers) > 1)} {listing(numbers)}." if numbers else ""
        )

    @property
    def tags(self) -> list[str]:
        first = self.first
        return [
            *["not new"] * (not first.new),
            *([f"from {code(first.since)}"] if first.since else []),
        ]


def shown(resource: str) -> str:
    return ResourceId.parse(resource).shown


def causes(findings: Iterable[Finding]) -> list[Cause]:
    groups = grouped(
        findings,
        lambda f: (f.severity, f.rule, f.consequence, f.fix, f.new, f.patched, f.accepted, f.since),
    )
    return sorted(
        map(Cause, groups.values()),
        key=lambda cause: (SEVERITIES.index(cause.first.severity), not cause.first.new),
    )


def versions(plan: Plan) -> str:
    if plan.from_ is None:
        return f"{code(plan.to)}, first install"
    return code(plan.to) if plan.from_ == plan.to else f"{code(plan.from_)} → {code(plan.to)}"


def tally(findings: Iterable[Finding]) -> str:
    numbers = Counter(finding.severity for finding in findings)
    return ", ".join(
        count(numbers[severity], severity) for severity in SEVERITIES if numbers[severity]
    )


def change_tally(plan: Plan) -> str:
    numbers: Counter[str] = Counter(
        "left" if c.action == "delete" and c.note else c.action for c in plan.changes
    )
    return (
        ", ".join(
            f"{numbers[action]} {word}"
            for action, word in {**PAST_TENSE, "left": "left behind"}.items()
            if numbers[action]
        )
        or "no changes"
    )


def overview(plan: Plan) -> str:
    """The changes in one line, with the images and whatever is deleted."""
    gone = [c.resource for c in plan.changes if c.action == "delete" and not c.note]
    deletes = f"deletes {named(map(ResourceId.parse, gone), 2)}" if gone else ""
    parts = (change_tally(plan), listing(_images(plan), 2), deletes)
    return "; ".join(part for part in parts if part)


def _images(plan: Plan) -> list[str]:
    """Each image that changes: by its last part, unless it also comes from somewhere else."""
    found = []
    for field in (field for change in plan.changes for field in change.fields):
        if field.path.endswith("].image") and field.old and field.new:
            old, new = (str(side).partition("@")[0] for side in (field.old, field.new))
            if old.rpartition("/")[0] == new.rpartition("/")[0]:
                old, new = old.rpartition("/")[2], new.rpartition("/")[2]
            found += [f"{code(old)} → {code(new)}"] * (old != new)
    return list(dict.fromkeys(found))


def is_routine(plan: Plan) -> bool:
    return (
        plan.verdict == "safe"
        and not plan.patches
        and not plan.application_patch
        and not any(s.manual for s in plan.steps)
    )


def patch_lines(patch: Patch) -> list[str]:
    return [
        f"{key}: {json.dumps(value)}" if value is not None else f"{key}: null  # remove"
        for key, value in patch.annotations.items()
    ]


def application_lines(edits: ApplicationEdits) -> list[str]:
    """Entries to add to the user's lists; never a whole list, which could overwrite theirs."""
    spec: dict[str, Any] = {}
    if edits.add_options:
        spec["syncPolicy"] = {"syncOptions": list(edits.add_options)}
    if edits.add_ignores:
        spec["ignoreDifferences"] = [dict(entry) for entry in edits.add_ignores]
    lines = (
        ["# add these entries", *yaml.safe_dump({"spec": spec}, sort_keys=False).splitlines()]
        if spec
        else []
    )
    return lines + [
        f"# remove from spec.syncPolicy.syncOptions: {option}" for option in edits.remove_options
    ]


def change_lines(change: Change, most: int) -> list[str]:
    """As a diff has them, with `+`, `-` or `~` first."""

    def value(item: Any) -> str:
        return shorten(json.dumps(item, ensure_ascii=False), 160)

    label = ResourceId.parse(change.resource).label
    was = f" (was {ResourceId.parse(change.previous).name})" if change.previous else ""
    sign = {"create": "+", "delete": "-"}.get(change.action, "~")
    lines = [f"{sign} {label}{was}{f': {change.note}' if change.note else ''}"]
    for field in change.fields[:most]:
        old, new = _differing_part(field.old, field.new)
        if old is None or new is None:
            lines.append(
                f"{'+' if old is None else '-'}     {field.path}: "
                f"{value(new if old is None else old)}"
            )
        else:
            lines.append(f"~     {field.path}: {value(old)} → {value(new)}")
    if len(change.fields) > most:
        lines.append(f"      and {count(len(change.fields) - most, 'more field')}")
    if change.folded:
        lines.append(f"      version labels and checksums: {', '.join(change.folded)}")
    return [one_line(line) for line in lines]


def _differing_part(old: Any, new: Any) -> tuple[Any, Any]:
    """Of two long texts, the part from just before their first difference."""
    if not isinstance(old, str) or not isinstance(new, str) or max(len(old), len(new)) < 160:
        return old, new
    same = next(
        (n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a != b),
        min(len(old), len(new)),
    )
    return (old, new) if same < 40 else ("…" + old[same - 30 :], "…" + new[same - 30 :])
