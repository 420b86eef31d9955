"""The writes of a sync, and what the admission policies make of them."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from planner.analysis.admission import is_made_anew
from planner.analysis.states import States
from planner.analysis.workloads.namespaces import labels_after, labels_before
from planner.argocd.prune import Removal
from planner.kube import kinds, pods
from planner.kube.cel.evaluator import UNKNOWN_NAME
from planner.kube.inventory import Inventory
from planner.kube.policies import enforcing
from planner.kube.policies.policy import Denial, Policy
from planner.kube.policies.writes import Write
from planner.kube.resource import Resource, ResourceId
from planner.kube.selections import NAME_LABEL
from planner.yamlio.fields import Body

_Labels = Callable[[str, States], Body | None]


class Denied(NamedTuple):
    write: Write
    policy: Policy
    denial: Denial


def fresh_policies(states: States) -> list[Policy]:
    """Those that the sync brings, or of which it changes anything that decides their answer."""
    if not any(map(enforcing.is_policy, states.after.by_kind)):
        return []
    homes = states.old.namespaces | states.desired.namespaces | {""}
    homes |= {one.id.name for one in states.desired.of_kind(kinds.NAMESPACE)}

    def deciding(policy: Policy, objects: Inventory, labels_of: _Labels) -> list[object]:
        params = {p.id: p for home in homes for p in policy.params(home, objects)}
        labels = {
            (home, key): value
            for home in (homes if policy.reads_namespaces else ())
            for key, value in (labels_of(home, states) or {}).items()
            if key != NAME_LABEL and policy.reads_label(key)
        }
        return [
            {one.id: one.spec for one in (*policy.parts, *policy.exceptions)},
            {key: {**one.body, "metadata": None} for key, one in params.items()},
            labels,
        ]

    today = [
        deciding(one, states.before, labels_before) for one in enforcing.policies(states.before)
    ]
    later = enforcing.policies(states.after)
    return [one for one in later if deciding(one, states.after, labels_after) not in today]


class PolicyChecks:
    def __init__(self, states: States) -> None:
        self._states = states

    @cached_property
    def writes(self) -> list[Write]:
        """Of what the sync creates, changes or prunes, and of the pods that follow."""
        states, found = self._states, list[Write]()
        for new in (one for one in states.desired if one.id not in states.skipped):
            old = None if is_made_anew(new, states) else states.before.get(new.id)
            if old is None or old.body != new.body:
                found.append(write := self.write_of(new, old))
                is_same = old and pods.template(old) == pods.template(new)
                found += filter(None, [None if is_same else write.of_its_pods()])
        pruned = (key for key, how in states.pruned.items() if how is Removal.PRUNED)
        return found + [
            self.write_of(states.as_live(states.old[k]), None, "DELETE") for k in pruned
        ]

    def write_of(self, new: Resource, old: Resource | None, operation: str = "") -> Write:
        objects = self._states.after
        return Write(
            operation or ("UPDATE" if old else "CREATE"),
            new,
            objects.plural(new.type),
            old,
            objects.crds.get(new.type),
            self._labels(new.id.namespace, labels_after),
        )

    def _labels(self, namespace: str, labels_of: _Labels) -> Body | None:
        rest, key = self._states.cluster.rest, ResourceId(*kinds.NAMESPACE, "", namespace)
        others = (own[key].labels for own in (rest.rendered.values() if rest else ()) if key in own)
        labels = labels_of(namespace, self._states)
        return next(others, None) if labels is None else labels

    @cached_property
    def fresh(self) -> list[Policy]:
        return fresh_policies(self._states)

    @cached_property
    def others(self) -> enforcing.Others:
        return enforcing.Others(self._states.after)

    @cached_property
    def of_the_sync(self) -> list[Denied]:
        """By the policies as they will be."""
        return self.denied_by(self._states.after)

    @cached_property
    def until_replaced(self) -> list[Denied]:
        """Only by a policy as it is today, which the sync changes or removes."""
        states = self._states
        going = any(enforcing.is_policy(key.type) for key in states.pruned)
        later = {(id(one.write), one.policy.id) for one in self.of_the_sync}
        earlier = self.denied_by(states.before) if going or self.fresh else []
        return [one for one in earlier if (id(one.write), one.policy.id) not in later]

    def denied_by(self, objects: Inventory) -> list[Denied]:
        listed = enforcing.policies(objects)
        found = (self.judged(w, policy, objects) for policy in listed for w in self.writes)
        return list(filter(None, found))

    def at_next_change(self, resource: Resource) -> Denied | None:
        """What a fresh policy makes of an object that stays as it is, and the old one did not."""
        update = self.write_of(resource, resource)
        writes = filter(None, (update, self.write_of(resource, None), update.of_its_pods()))
        found = (self.judged(write, policy) for write in writes for policy in self.fresh)
        return next((d for d in found if d and not self.was_denied(d.write, d.policy)), None)

    def was_denied(self, write: Write, policy: Policy) -> bool:
        earlier = (one for one in self._today if one.id == policy.id)
        write = replace(
            write, namespace_labels=self._labels(write.request.namespace, labels_before)
        )
        return any(self.judged(write, one, self._states.before) for one in earlier)

    @cached_property
    def _today(self) -> list[Policy]:
        return enforcing.policies(self._states.before)

    def judged(
        self, write: Write, policy: Policy, objects: Inventory | None = None
    ) -> Denied | None:
        denial = policy.denial(write, objects or self._states.after, self._was_looked_for)
        if denial and not denial.unless and (mutator := self.others.mutator(write)):
            denial = denial._replace(unless=f"{mutator} changes it first")
        return Denied(write, policy, denial) if denial else None

    def _was_looked_for(self, key: ResourceId) -> bool:
        cluster = self._states.cluster
        is_asked = key in cluster.searched or cluster.shows_all(key.type, key.namespace)
        return is_asked or key in self._states.pruned

    def not_evaluated(self) -> list[str]:
        """The other policies and webhooks that see a write, and Kyverno's own functions."""
        kinds_here = self._states.after.by_kind
        if not any(enforcing.is_policy(k) or k in kinds.WEBHOOK_CONFIGURATIONS for k in kinds_here):
            return []
        others = enforcing.Others(self._states.after)
        found = [name for write in self.writes for name in others.seeing(write)]
        found += (one.policy.id.shown for one in self.of_the_sync if is_beyond_us(one))
        return list(dict.fromkeys(found))


def is_beyond_us(denied: Denied) -> bool:
    """Kyverno has functions of its own, which look things up in the cluster and beyond."""
    is_kyvernos = denied.policy.id.type != kinds.ADMISSION_POLICY
    return is_kyvernos and denied.denial.is_open and UNKNOWN_NAME in denied.denial.unless
