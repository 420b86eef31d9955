"""The order of one sync: where each apply and prune falls, and which of them are awaited."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable

from planner.argocd import annotations
from planner.argocd.annotations import Phase, Position
from planner.argocd.health import has_health
from planner.argocd.policy import SyncPolicy
from planner.common.groups import grouped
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
        self,
        desired: Inventory,
        prunes: Iterable[Resource],
        policy: SyncPolicy,
        namespace: str,
        staying: Container[ResourceId] = (),
        skipped: Container[ResourceId] = (),
    ) -> None:
        """`staying` are the prunes that are passed over, and `skipped` such applies."""
        self._skipped = skipped
        self._desired, self._policy = desired, policy
        #: One position for each phase that applies the object, earliest first.
        self.applies: dict[ResourceId, list[Position]] = {
            resource.id: [Position(phase, annotations.wave(resource)) for phase in phases]
            for resource in desired
            if (phases := annotations.phases(resource))
        }
        self._hoist(namespace)
        #: Prunes of one position that had different waves go one group after another, in turns.
        self._turns: dict[ResourceId, tuple[Position, int]] = {}
        self._place_prunes(prunes, staying)
        self.prunes = {key: position for key, (position, _) in self._turns.items()}
        self.applied_at: dict[Position, list[Resource]] = defaultdict(list)
        for key in sorted(self.applies, key=order_in_wave):
            for position in self.applies[key]:
                self.applied_at[position].append(desired[key])
        self.positions = sorted({*self.applied_at, *self.prunes.values()})
        last = self.applied_at.get(self.positions[-1], []) if self.positions else []
        self._ends_with_hook = any(map(annotations.is_hook, last))
        self._late = {position for position, turn in self._turns.values() if turn}

    def first(self, key: ResourceId) -> Position:
        return self.applies[key][0]

    def applied_before(self, first: ResourceId, second: ResourceId) -> bool:
        earlier = (self.first(first), order_in_wave(first))
        return earlier < (self.first(second), order_in_wave(second))

    def pruned_after(self, key: ResourceId, other: ResourceId | Position) -> bool:
        """Whether it goes only once another prune is done, or the applies of a position are."""
        then = (other, 0) if isinstance(other, Position) else self._turns[other]
        return self._turns[key] > then

    def awaits(self, key: ResourceId) -> bool:
        """Whether the sync waits for its health. A last wave without a hook is not awaited."""
        if not has_health(key.type, self._policy) or key in self._skipped:
            return False
        if self.first(key) in self._late:
            return True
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

    def _place_prunes(self, prunes: Iterable[Resource], staying: Container[ResourceId]) -> None:
        """Prunes run in the mirror image of their live waves, or after everything.

        Argo CD makes the mirror anew at each step, from what is still there. So as the groups go,
        each next one slides down to the lowest of the waves.
        """
        groups = grouped(prunes, annotations.wave)
        applied = [p.wave for own in self.applies.values() for p in own if p.phase is Phase.Sync]
        last = Position(Phase.Sync, max(0, *applied, *groups, 0) + 1)
        present, taken = sorted(groups), Counter[Position]()
        for wave in sorted(groups, reverse=True):
            position = Position(Phase.Sync, present[-1 - present.index(wave)])
            late = {r.id for r in groups[wave] if self._policy.enabled("PruneLast=true", r)}
            for live in groups[wave]:
                self._turns[live.id] = (last, 0) if live.id in late else (position, taken[position])
            taken[position] += len(late) < len(groups[wave])
            if not late and not any(live.id in staying for live in groups[wave]):
                present.remove(wave)
