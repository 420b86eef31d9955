"""The rule on APIs that the cluster will not serve."""

from collections.abc import Iterator

from planner.analysis.analysis import Analysis
from planner.common.text import code
from planner.kube import builtin, crds, kinds, pods
from planner.kube.resource import Resource, ResourceId
from planner.model.findings import Hazard
from planner.rules.hazards import failure
from planner.rules.registry import rule
from planner.yamlio.fields import mappings

#: The first minor version whose nodes cannot mount each kind of volume.
_VOLUME_PLUGINS = {
    **dict.fromkeys(("flocker", "quobyte", "storageos"), 25),
    "glusterfs": 26,
    **dict.fromkeys(("cephfs", "rbd"), 31),
    "gitRepo": builtin.feature("GitRepoVolumeDriver")[-1],
}


@rule("api-removed", rank=90, standing=True, server_decides=True)
def api_removed(analysis: Analysis) -> Iterator[Hazard]:
    """An apiVersion or kind is not served by the target Kubernetes, or by the new CRD.

    Argo CD looks up every kind before it applies anything, so one such object stops the whole
    sync. A CRD that keeps a version but stops serving it gets a warning, since manifests elsewhere
    may still use it. An alpha or beta API ends with the release that Kubernetes has set for it,
    even on a cluster that turns it on. A kind of volume that nodes no longer mount is a warning.

    Fix: move the manifest to a served version. Check that `--kube-version` is right: many charts
    choose their apiVersions by it.
    """
    for resource in analysis.desired:
        if found := _not_served(resource, analysis):
            certain, evidence, fix = found
            what, api = "be refused, since its API version is not served", (resource.api_version,)
            yield failure(certain, resource.id, what, evidence, fix, subjects=api, origins=api)
        yield from _removed_volumes(resource, analysis)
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
                origins=tuple(f"{kind[0]}/{version}" for version in unserved),
            )


def _prerelease(resource: Resource) -> builtin.Prerelease | None:
    return builtin.prerelease(resource.id.group, resource.version, resource.id.kind)


def _not_built_in(resource: Resource, analysis: Analysis) -> tuple[bool, str, str] | None:
    minor, version = analysis.cluster.kube_minor, code(resource.api_version)
    served, staged = kinds.served(resource.api_version, resource.id.kind), _prerelease(resource)
    removed = served.ended_by(minor) or (staged and staged.removed <= minor and staged.removed)
    successor = kinds.successor(resource.api_version, resource.id.kind, minor)
    use = f"Use {code(successor)}." if successor else ""
    if removed:
        fix = use or "Turn it off: the kind has no successor."
        return True, f"Kubernetes 1.{removed} removed {version} for this kind.", fix
    if served.holds(minor):
        return None
    if first := served.starts_after(minor) or (staged and staged.first > minor and staged.first):
        evidence = f"Kubernetes serves it as {version} only from 1.{first}."
        return True, evidence, use or "Upgrade the cluster first."
    is_staged = "alpha" in resource.version or "beta" in resource.version
    old = analysis.before.get(resource.id)
    if is_staged and old and old.api_version == resource.api_version:
        return None
    evidence = f"Kubernetes 1.{min(minor, builtin.MINOR)} has no kind {code(resource.id.kind)} in "
    evidence += f"{version}, unless a feature gate adds it." if is_staged else f"{version}."
    is_certain = not is_staged and minor <= builtin.MINOR
    return is_certain, evidence, use or "Correct `apiVersion` or `kind`."


def _removed_volumes(resource: Resource, analysis: Analysis) -> Iterator[Hazard]:
    """The API server still takes these, and the node then fails to mount them."""
    volumes = [resource.spec] if resource.type == kinds.VOLUME else []
    if pods.is_workload(resource):
        volumes = mappings(pods.pod_spec(resource), "volumes")
    used = {source for volume in volumes for source, value in volume.items() if value}
    for source in sorted(used & _VOLUME_PLUGINS.keys()):
        if (end := _VOLUME_PLUGINS[source]) <= analysis.cluster.kube_minor:
            yield Hazard(
                "warning",
                resource.id,
                "will fail to mount a volume",
                f"Kubernetes 1.{end} ended {code(source)} volumes, unless the nodes are older or "
                "turn them back on.",
                "Clone in an init container." if source == "gitRepo" else "Use its CSI driver.",
                subjects=(source,),
            )


def _not_served(resource: Resource, analysis: Analysis) -> tuple[bool, str, str] | None:
    """Whether it is certain, why, and the fix."""
    version = code(resource.api_version)
    if crd := analysis.after.crds.get(resource.type):
        if crds.versions(crd) and resource.version not in crds.served(crd):
            served = (code(f"{resource.id.group}/{name}") for name in crds.served(crd))
            fix = f"Set its `apiVersion` to {' or '.join(served)}."
            return True, f"{crd.id.shown} does not serve {version}.", fix
        return None
    if resource.id.group in kinds.BUILTIN_GROUPS or _prerelease(resource):
        return _not_built_in(resource, analysis)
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
