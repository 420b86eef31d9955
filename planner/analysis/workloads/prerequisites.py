"""What the new version starts to need, and nobody is known to supply."""

from planner.analysis.analysis import Analysis
from planner.common.text import code, listing
from planner.kube import kinds, secrets
from planner.kube.references import Reference
from planner.kube.resource import Resource, ResourceId

_WANTED = """
    ClusterIssuer ClusterSecretStore ConfigMap GatewayClass IngressClass Issuer
    PersistentVolumeClaim PriorityClass RuntimeClass Secret SecretProviderClass SecretStore
    ServiceAccount StorageClass
    """.split()
#: Every cluster has these, or every OpenShift cluster.
_BUILT_IN = {
    ("ConfigMap", "kube-root-ca.crt"),
    ("ConfigMap", "openshift-service-ca.crt"),
    ("PriorityClass", "system-cluster-critical"),
    ("PriorityClass", "system-node-critical"),
    ("ServiceAccount", "default"),
}


def is_built_in(key: ResourceId) -> bool:
    return (key.kind, key.name) in _BUILT_IN


def unmet(referrer: Resource, ref: Reference, analysis: Analysis) -> tuple[bool, str] | None:
    """Whether it is certain, and what completes "It …". None if all is well, or nothing is new."""
    target = ref.target
    if not analysis.old or referrer.id not in analysis.desired or target.kind not in _WANTED:
        return None
    if target in analysis.new or target in analysis.old or _is_supplied(target, analysis):
        return None
    return _lacking(ref, analysis)


def _lacking(ref: Reference, analysis: Analysis) -> tuple[bool, str] | None:
    target, new = ref.target, analysis.upgrade.new
    own = new.ran_with or new.own_words or frozenset()
    earlier = analysis.in_use.referrers.get(target, ())

    def was_asked(*keys: str) -> bool:
        return any(not old.optional and all(k in old.keys for k in keys) for _, old in earlier)

    asked, keys = was_asked(), [key for key in ref.keys if not was_asked(key)]
    live = analysis.live.get(target)
    lacking = [key for key in keys if key not in secrets.entries(live)] if live else []
    if lacking and target.type in kinds.DATA:
        message = f"{ref.verb} key {listing(map(code, lacking))} of {target.shown}"
        return ref.certain, f"{message}, which the live object lacks."
    if live or (asked and not keys):
        return None
    if analysis.cluster.is_without(target):
        message = f"{ref.verb} {target.shown}, which nothing renders, and the cluster lacks."
        return ref.certain, message
    settle = "`--context` would show whether the cluster has it."
    if asked:
        keys = [key for key in keys if key not in own]
        message = f"{ref.verb} key {listing(map(code, keys))} of your {target.shown}"
        return (False, f"{message}, which the old version did not. {settle}") if keys else None
    if target.name in own:
        return None
    return False, f"now {ref.verb} {target.shown}, which nothing here renders. {settle}"


def _is_supplied(target: ResourceId, analysis: Analysis) -> bool:
    """By Kubernetes, by another Application, or by something that makes it as it runs."""
    if is_built_in(target) or target in analysis.after.makers or analysis.new_owner(target):
        return True
    if any(target in other.new.makers for other in analysis.cluster.neighbours):
        return True
    return target.type in kinds.DATA and bool(analysis.controllers.possible_creators(target))
