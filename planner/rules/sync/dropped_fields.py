"""The part of `apply-diverges` that is about fields which the API server drops."""

from collections.abc import Iterator

from planner.analysis.analysis import Analysis
from planner.common.groups import grouped
from planner.common.text import code, listing
from planner.kube import builtin
from planner.kube.resource import Resource
from planner.kube.server import custom
from planner.kube.server.lacking import Lacking, lacking
from planner.kube.server.merge import Mode
from planner.model.findings import Hazard, Outcome
from planner.rules.hazards import failure
from planner.yamlio.fields import dotted, get

_CORRECT = "Correct the field's name or its indentation, or remove it."


def dropped_fields(old: Resource | None, new: Resource, analysis: Analysis) -> Iterator[Hazard]:
    """Only what this upgrade brings: a chart's old typos have already done what they will do."""
    cluster, crd = analysis.cluster, analysis.after.crds.get(new.type)
    if old and old.body == new.body and cluster.minor_before == cluster.kube_minor:
        return
    found = _filled(new, crd, cluster.kube_minor)
    if found and old:
        had = _filled(old, analysis.before.crds.get(new.type), cluster.minor_before)
        found = {name: field for name, field in found.items() if name not in had}
    refused = analysis.admission.refusals(new) if found else []
    is_strict = analysis.policy.mode(new, old) is Mode.SERVER
    if any(one.in_comparison or (is_strict and not one.immutable) for one in refused):
        return
    for when, names in grouped(found, lambda name: found[name].when).items():
        if any(when in refusal.reason for refusal in refused if when):
            continue
        sidecars = [name for name in names if _is_sidecar(found[name], new)]
        if sidecars:
            yield _endless_init(new, sidecars, when, cluster.kube_minor)
        if names := [name for name in names if name not in sidecars]:
            yield _dropped(new, names, when, analysis)


def _filled(resource: Resource, crd: Resource | None, minor: int) -> dict[str, Lacking]:
    found = map(Lacking, custom.unknown_fields(resource, crd)) if crd else lacking(resource, minor)
    return {
        dotted(field.at, resource.body): field
        for field in found
        if get(resource.body, *field.at) not in (None, "", {}, [])
    }


def _is_sidecar(field: Lacking, resource: Resource) -> bool:
    is_policy = field.at[-1] == "restartPolicy" and field.at[-3:-2] == ("initContainers",)
    return bool(field.when) and is_policy and get(resource.body, *field.at) == "Always"


def _endless_init(new: Resource, names: list[str], when: str, minor: int) -> Hazard:
    return failure(
        True,
        new.id,
        "have pods that never start",
        f"A sidecar {when}. On 1.{minor} the server drops {listing(map(code, names))}, and the "
        "pod waits for that container to end.",
        "Run it as an ordinary container, or upgrade the cluster first.",
        subjects=tuple(names),
        outcome=Outcome.DIVERGED,
    )


def _dropped(new: Resource, names: list[str], when: str, analysis: Analysis) -> Hazard:
    minor, fields = analysis.cluster.kube_minor, listing(map(code, names))
    is_custom = new.type in analysis.after.crds
    if not when and not is_custom and minor > builtin.MINOR:
        evidence = f"Kubernetes 1.{builtin.MINOR}, the newest that is known here, has no {fields}."
        fix = f"Nothing to do, if 1.{minor} has added it."
        return Hazard(
            "note", new.id, "sets a field that may be new", evidence, fix, subjects=(*names,)
        )
    evidence, fix = f"{'The CRD' if is_custom else 'The kind'} has no {fields}.", _CORRECT
    if when:
        evidence = (
            f"{'Each of ' if names[1:] else ''}{fields} {when}, and the cluster has 1.{minor}."
        )
        fix = "Leave it out, or give the cluster's real version in `--kube-version`."
    return Hazard(
        "warning" if analysis.old or is_custom else "note",
        new.id,
        "will be stored without fields that the manifest sets",
        evidence,
        fix,
        subjects=tuple(names),
        outcome=Outcome.DIVERGED,
    )
