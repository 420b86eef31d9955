"""Fields that a sync should leave alone: whether it does, and the edit that makes it."""

from collections.abc import Iterable
from itertools import islice

from planner.analysis.analysis import Analysis
from planner.analysis.diff.drift import DATA
from planner.argocd import ignore
from planner.argocd.installation import DEFAULT_VERSION
from planner.argocd.policy import RESPECT, ApplicationEdits
from planner.common.text import listing, verbatim
from planner.kube import kinds, secrets
from planner.kube.resource import Resource
from planner.yamlio.fields import FieldPath, dotted, has, within

BEFORE_THE_FIX = "before Argo CD 3.3.13 and 3.4.5"


def field_listing(paths: list[FieldPath], resource: Resource) -> str:
    return listing((verbatim(dotted(path, resource.body)) for path in paths), 3)


def field_names(paths: list[FieldPath], resource: Resource) -> tuple[str, ...]:
    return tuple(dotted(path, resource.body) for path in paths)


def why_not_respect(analysis: Analysis) -> str:
    """What stands against adding the sync option now. Empty if nothing does."""
    if analysis.policy.respects_ignores or not analysis.frozen_changes:
        return ""
    lost = ((analysis.desired[key], paths[0]) for key, paths in analysis.frozen_changes.items())
    return (
        f"`{RESPECT}` would also keep {_fields_of(lost, len(analysis.frozen_changes))} from "
        "changing in this upgrade. Plan again once it has synced"
    )


def cost(analysis: Analysis) -> str:
    """Of the sync option, which holds for the whole Application."""
    message = "No sync can then change an ignored field"
    if analysis.policy.respects_ignores:
        return f"{message}."
    if later := analysis.frozen_later:
        message += f". The option freezes {_fields_of(later, len(later))}"
    if analysis.policy.argocd == DEFAULT_VERSION and analysis.desired.of_kind(kinds.BUDGET):
        message += (
            f". It keeps each PodDisruptionBudget's selector too {BEFORE_THE_FIX}; "
            "if yours is older, give `--argocd-version`"
        )
    return f"{message}."


def _fields_of(found: Iterable[tuple[Resource, FieldPath]], total: int) -> str:
    named = [f"{verbatim(dotted(at, r.body))} of {r.id.shown}" for r, at in islice(found, 2)]
    return listing([*named, f"{total - 2} more"] if total > 2 else named)


def ignoring(resource: Resource, paths: list[FieldPath]) -> ApplicationEdits:
    """A Secret's key under `stringData` needs both paths."""
    if resource.type == kinds.SECRET:
        plain = [("stringData", *path[1:]) for path in paths if within(path, DATA)]
        paths = paths + [path for path in plain if has(resource.body, path)]
    return ApplicationEdits((RESPECT,), add_ignores=(ignore.entry_for(resource.id, paths),))


def unignored(resource: Resource, paths: list[FieldPath], analysis: Analysis) -> list[FieldPath]:
    covered = analysis.ignored(resource)

    def is_safe(path: FieldPath) -> bool:
        plain = ("stringData", *path[1:])
        if analysis.policy.respects_ignores and within(path, DATA) and has(resource.body, plain):
            return ignore.covers(covered, path) and ignore.covers(covered, plain)
        keys = [(*DATA, key) for key in secrets.entries(resource)] if path == DATA else []
        return ignore.covers(covered, path) or (bool(keys) and all(map(is_safe, keys)))

    return [path for path in paths if not is_safe(path)]
