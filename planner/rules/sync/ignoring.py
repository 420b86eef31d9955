"""Fields that a sync should leave alone: whether it does, and the edit that makes it."""

from planner.analysis.analysis import Analysis
from planner.analysis.drift import DATA
from planner.argocd import ignore
from planner.argocd.policy import RESPECT, ApplicationEdits
from planner.kube import kinds, secrets
from planner.kube.resource import Resource
from planner.text import listing, verbatim
from planner.yamlio.fields import FieldPath, dotted, has, within

COST = "No sync can then change them."


def field_listing(paths: list[FieldPath], resource: Resource) -> str:
    return listing((verbatim(dotted(path, resource.body)) for path in paths), 3)


def field_names(paths: list[FieldPath], resource: Resource) -> tuple[str, ...]:
    return tuple(dotted(path, resource.body) for path in paths)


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
