"""The order of one sync: where each apply and prune falls, and which of them are awaited."""

from collections import defaultdict
from collections.abc import Iterable

from planner.argocd import annotations
from planner.argocd.annotations import Phase, Position
from planner.argocd.health import has_health
from planner.argocd.policy import SyncPolicy
from planner.kube import crds, kinds
from planner.kube.inventory import Inventory
from planner.kube.resource import Resource, ResourceId

_KIND_ORDER = """
    Namespace NetworkPolicy ResourceQuota LimitRange PodSecurityPolicy PodDisruptionBudget
    ServiceAccount Secret SecretList ConfigMap StorageClass PersistentVolume PersistentVolumeClaim
    CustomResourceDefinition ClusterRole ClusterRoleList ClusterRoleBinding ClusterRoleBindingList
    Role RoleList RoleBinding RoleBindingList Service DaemonSet Pod ReplicationController
    ReplicaSet Deployment HorizontalPodAutoscaler StatefulSet Job CronJob IngressClass Ingress
    APIService
"""
_RANKS = {kind: rank for rank, kind in enumerate(_KIND_ORDER.split())}


def order_in_wave(key: ResourceId) -> tuple[int, str]:
    """Kinds that Argo CD does not rank come last, by name alone."""
    return _RANKS.get(key.kind, len(_RANKS)), key.name


class Schedule:
    def __init__(
        self, desired: Inventory, prunes: Iterable[Resource], policy: SyncPolicy, namespace: str
    ) -> None:
        self._desired, self._policy = desired, policy
        #: One position for each phase that applies the object, earliest first.
        self.applies: dict[ResourceId, list[Position]] = {
            resource.id: [Position(phase, annotations.wave(resource)) for phase in phases]
            for resource in desired
            if (phases := annotations.phases(resource))
        }
        self._hoist(namespace)
        self.prunes = self._place_prunes(list(prunes))
        self.applied_at: dict[Position, list[Resource]] = defaultdict(list)
        for key in sorted(self.applies, key=order_in_wave):
            for position in self.applies[key]:
                self.applied_at[position].append(desired[key])
        self.positions = sorted({*self.applied_at, *self.prunes.values()})
        last = self.applied_at.get(self.positions[-1], []) if self.positions else []
        self._ends_with_hook = any(map(annotations.is_hook, last))

    def first(self, key: ResourceId) -> Position:
        return self.applies[key][0]

    def applied_before(self, first: ResourceId, second: ResourceId) -> bool:
        return (self.first(first), order_in_wave(first)) < (
            self.first(second),
            order_in_wave(second),
        )

    def awaits(self, key: ResourceId) -> bool:
        """Whether the sync waits for its health. A last wave without a hook is not awaited."""
        if not has_health(key.type, self._policy):
            return False
        if self.first(key) != self.positions[-1] or annotations.is_hook(self._desired[key]):
            return True
        return self._ends_with_hook and len(self.positions) > 1

    def _hoist(self, namespace: str) -> None:
        """A Namespace, then a CRD, takes the place of its first user if that is earlier."""
        earliest: dict[object, Position] = {}
        for key, (position, *_) in self.applies.items():
            for used in (key.namespace or namespace, key.type):
                earliest[used] = min(position, earliest.get(used, position))
        for resource in self._desired.of_kind(kinds.NAMESPACE, kinds.CRD):
            is_crd = resource.type == kinds.CRD
            user = earliest.get(crds.defined_kind(resource.body) if is_crd else resource.id.name)
            if user is not None and (own := self.applies.get(resource.id)):
                own[0] = min(own[0], user)

    def _place_prunes(self, prunes: list[Resource]) -> dict[ResourceId, Position]:
        """Prunes run in the mirror image of their live waves, or after everything."""
        waves = sorted({annotations.wave(live) for live in prunes})
        mirrored = dict(zip(waves, reversed(waves), strict=True))
        applied = [p.wave for own in self.applies.values() for p in own if p.phase is Phase.Sync]
        last = max(0, *applied, *waves, 0) + 1
        return {
            live.id: Position(
                Phase.Sync,
                last
                if self._policy.enabled("PruneLast=true", live)
                else mirrored[annotations.wave(live)],
            )
            for live in prunes
        }
