"""The rule on APIs that the cluster will not serve."""

from collections.abc import Iterator

from planner.analysis.analysis import Analysis
from planner.common.text import code
from planner.kube import builtin, crds, kinds
from planner.kube.resource import Resource, ResourceId
from planner.model.findings import Hazard
from planner.rules.hazards import failure
from planner.rules.registry import rule


@rule("api-removed", rank=90, standing=True, server_decides=True)
def api_removed(analysis: Analysis) -> Iterator[Hazard]:
    """An apiVersion or kind is not served by the target Kubernetes, or by the new CRD.

    Argo CD looks up every kind before it applies anything, so one such object stops the whole
    sync. A CRD that keeps a version but stops serving it gets a warning, since manifests elsewhere
    may still use it.

    Fix: move the manifest to a served version. Check that `--kube-version` is right: many charts
    choose their apiVersions by it.
    """
    for resource in analysis.desired:
        if found := _not_served(resource, analysis):
            certain, evidence, fix = found
            what = "stop the sync with an API that is not served"
            subjects = (resource.api_version,)
            yield failure(certain, resource.id, what, evidence, fix, subjects=subjects)
    for kind, crd in analysis.desired.crds.items():
        old = analysis.before.get(crd.id)
        had = crds.served(old) if old else []
        unserved = [v for v in had if v in crds.versions(crd) and v not in crds.served(crd)]
        if unserved and not (kind in analysis.cluster.complete and not analysis.live.of_kind(kind)):
            yield Hazard(
                "warning",
                crd.id,
                f"will stop serving {code(', '.join(unserved))}",
                "Manifests elsewhere that use that version will no longer sync."
                + (f" {rest.checked(kind)}" if (rest := analysis.cluster.rest) else ""),
                "Move them to a served version, in an earlier sync.",
                subjects=tuple(unserved),
            )


def _not_served(resource: Resource, analysis: Analysis) -> tuple[bool, str, str] | None:
    """Whether it is certain, why, and the fix."""
    minor = analysis.cluster.kube_minor
    pair, version = (resource.api_version, resource.id.kind), code(resource.api_version)
    removed, successor = kinds.REMOVED.get(pair, (minor + 1, ""))
    if minor >= removed:
        fix = f"Use {code(successor)}." if successor else "Turn it off: the kind has no successor."
        return True, f"Kubernetes 1.{removed} removed {version} for this kind.", fix
    if minor < kinds.INTRODUCED.get(pair, 0):
        evidence = f"Kubernetes serves it as {version} only from 1.{kinds.INTRODUCED[pair]}."
        return True, evidence, "Upgrade the cluster first."
    if crd := analysis.after.crds.get(resource.type):
        if crds.versions(crd) and resource.version not in crds.served(crd):
            fix = f"Use {code(', '.join(crds.served(crd)))}."
            return True, f"{crd.id.shown} does not serve {version}.", fix
        return None
    if resource.id.group in kinds.BUILTIN_GROUPS:
        staged = "alpha" in resource.version or "beta" in resource.version
        known = resource.field_type is not builtin.ANY or pair in kinds.REMOVED
        if known or (staged and resource.id in analysis.before):
            return None
        evidence = f"Kubernetes 1.{builtin.MINOR} has no kind {code(resource.id.kind)} in {version}"
        evidence += ", unless a feature gate adds it." if staged else "."
        return not staged and minor <= builtin.MINOR, evidence, "Correct `apiVersion` or `kind`."
    aggregated = ResourceId(*kinds.API_SERVICE, "", f"{resource.version}.{resource.id.group}")
    if (
        not analysis.cluster.lacks(resource.type)
        or aggregated in analysis.after
        or analysis.controllers.installers(resource.type)
    ):
        return None
    evidence = (
        f"The cluster has no kind {code(resource.id.kind)} in {version}, "
        "and this version does not define it."
    )
    return True, evidence, "Install its CRD first."
