"""The rule on values that differ in each render."""

from collections.abc import Iterator

from planner.analysis.analysis import Analysis
from planner.analysis.diff.drift import DATA
from planner.argocd import annotations
from planner.argocd.diff import deltas
from planner.argocd.policy import ApplicationEdits
from planner.kube import kinds, pods, secrets
from planner.kube.resource import Resource, ResourceId
from planner.model.findings import Hazard
from planner.rules.registry import rule
from planner.rules.sync.ignore_differences import (
    cost,
    field_listing,
    field_names,
    ignoring,
    unignored,
    why_not_respect,
)
from planner.yamlio.fields import FieldPath, get, within

_CERTIFICATE_ENDINGS = ("cabundle", ".crt", ".pem", ".cert", "-cert")


@rule("render-nondeterministic", rank=240, needs_second_render=True)
def render_nondeterministic(analysis: Analysis) -> Iterator[Hazard]:
    """A value is different in each render, so each sync rotates it.

    Argo CD renders without a cluster: Helm's `lookup` finds nothing, and `randAlphaNum` or `genCA`
    make a new password or certificate every time. The rule compares two renders of the new version.

    Fix: best, give the chart an existing Secret or a fixed value. Otherwise the patch ignores
    exactly those fields and sets `RespectIgnoreDifferences=true`. It never ignores a field that
    this upgrade adds to an existing object, nor an annotation that restarts pods, and it ignores a
    certificate and its bundles together or not at all.
    """
    if analysis.second_render is None:
        return
    random: dict[ResourceId, list[FieldPath]] = {}
    for resource in analysis.desired:
        if annotations.is_hook(resource):
            used = analysis.after.referrers.get(resource.id, ())
            if all(annotations.is_hook(user) for user, _ in used):
                continue
        if resource.id not in analysis.second_render:
            yield Hazard(
                "warning",
                resource.id,
                "will be replaced under another name on every sync",
                "A second render does not have this name.",
                "Set the value that the chart makes the name from.",
                recurring=True,
            )
        elif paths := unignored(resource, analysis.random_fields(resource), analysis):
            random[resource.id] = paths
    obstacles = _obstacles(random, analysis)
    for key, paths in random.items():
        resource, obstacle = analysis.desired[key], obstacles[key]
        restarts = pods.is_workload(resource)
        if obstacle:
            stopgap = f"No patch: {obstacle}."
        else:
            stopgap = f"Until then, ignore these fields. {cost(analysis)}"
        yield Hazard(
            "warning",
            key,
            f"will {'restart' if restarts else 'get new random values'} on every sync",
            f"Two renders differ in {field_listing(paths, resource)}.",
            f"Give the chart an existing Secret or a fixed value. {stopgap}",
            application=ApplicationEdits() if obstacle else ignoring(resource, paths),
            recurring=not restarts,
            subjects=field_names(paths, resource),
            new=_is_newly_random(resource, paths, analysis),
        )


def _has_certificate(resource: Resource, paths: list[FieldPath]) -> bool:
    """By its name or its content. A key without a certificate may as well be an API key."""
    for path in paths:
        value = str(_value(resource, path))
        is_pem = "BEGIN CERTIFICATE" in value + secrets.decoded(value)
        if is_pem or str(path[-1]).lower().endswith((*_CERTIFICATE_ENDINGS, "tls.key", "ca.key")):
            return True
    return False


def _is_newly_random(resource: Resource, paths: list[FieldPath], analysis: Analysis) -> bool:
    """Without a second render of the old version, a field that it had is taken to be random too."""
    old, again = analysis.old.get(resource.id), analysis.upgrade.old.second_render
    if old is None:
        return True
    if again is None or old.id not in again:
        return not any(_differs(old, resource, path) for path in paths)
    had = field_names([delta.path for delta in deltas(again[old.id], old)], old)
    return not set(field_names(paths, resource)) <= set(had)


def _value(resource: Resource, path: FieldPath) -> object:
    if resource.type == kinds.SECRET and within(path, DATA) and len(path) == 2:
        return secrets.entries(resource).get(str(path[1]))
    return get(resource.body, *path)


def _differs(old: Resource, new: Resource, path: FieldPath) -> bool:
    return _value(old, path) not in (None, _value(new, path))


def _obstacles(
    random: dict[ResourceId, list[FieldPath]], analysis: Analysis
) -> dict[ResourceId, str]:
    found = {key: _obstacle(analysis.desired[key], at, analysis) for key, at in random.items()}
    related = [key for key, at in random.items() if _has_certificate(analysis.desired[key], at)]
    if any(found[key] for key in related) or len({key in analysis.before for key in related}) > 1:
        why = "a certificate and its bundles must be ignored together, and not all of these can be"
        found |= {key: found[key] or why for key in related}
    return found


def _obstacle(resource: Resource, paths: list[FieldPath], analysis: Analysis) -> str:
    old = analysis.before.get(resource.id)
    if annotations.is_hook(resource):
        return "ignoring has no effect on a hook"
    if pods.is_workload(resource):
        return "ignoring it would also stop the restarts that are meant"
    if old and any(not _value(old, path) for path in paths):
        return "this upgrade adds the field, and an ignored field would never be written"
    is_in_list = any(isinstance(step, int) for path in paths for step in path)
    if is_in_list and resource.type not in kinds.WEBHOOK_CONFIGURATIONS:
        return "the field is inside a list, which Argo CD would freeze whole"
    if any(_is_document(resource, path) for path in paths):
        return "the random part is inside a larger text, whose real changes would be lost too"
    return why_not_respect(analysis)


def _is_document(resource: Resource, path: FieldPath) -> bool:
    value = str(_value(resource, path))
    text = secrets.decoded(value) if resource.type == kinds.SECRET else value
    is_long = text.strip().count("\n") > 1
    return is_long and not text.startswith("-----BEGIN") and "\ufffd" not in text
