"""Whether a render is the intended one: the old render with the patches, and nothing else."""

from planner.argocd import annotations
from planner.argocd.diff import deltas
from planner.kube.inventory import Inventory
from planner.kube.resource import Resource, ResourceId
from planner.yamlio.fields import FieldPath, dotted

#: The fields that differ from one render to the next in any case.
Noise = set[tuple[ResourceId, FieldPath]]


def _effect(resource: Resource) -> tuple[object, ...]:
    """What Argo CD makes of the annotations. A chart's switch may drop a weight that is unused."""
    hook = annotations.is_hook(resource)
    policies = annotations.delete_policies(resource) if hook else None
    options = set(annotations.sync_options(resource))
    return hook, annotations.phases(resource), annotations.wave(resource), policies, options


def unintended(expected: Inventory, actual: Inventory, noise: Noise) -> list[str]:
    """Names fields, never their values."""
    random_names = {key[:3] for key, path in noise if not path}
    found = [
        f"{resource.id.label} {verb}"
        for one, other, verb in ((expected, actual, "is lost"), (actual, expected, "appears"))
        for resource in one
        if resource.id not in other and resource.id[:3] not in random_names
    ]
    for wanted in (resource for resource in expected if resource.id in actual):
        got = actual[wanted.id]
        paths = [
            d.path
            for d in deltas(wanted, got)
            if (wanted.id, d.path) not in noise and d.path[-1] != annotations.HELM_WEIGHT
        ]
        found += [f"{wanted.id.label} changes in {dotted(path)}" for path in paths[:1]]
        if _effect(wanted) != _effect(got):
            found.append(f"{wanted.id.label} does not have the intended annotations")
    return found


def differences(one: Inventory, other: Inventory) -> Noise:
    """An object that only one side has counts with an empty path."""
    found: Noise = {(r.id, ()) for a, b in ((one, other), (other, one)) for r in a if r.id not in b}
    return found | {(r.id, d.path) for r in one if r.id in other for d in deltas(r, other[r.id])}
