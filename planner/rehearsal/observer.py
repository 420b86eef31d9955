"""Compares the rehearsal's cluster after the upgrade with how it was before."""

from collections.abc import Collection, Iterator

from planner.analysis.states import States
from planner.argocd import annotations, ignore
from planner.common import progress
from planner.kube import kinds
from planner.kube.resource import ResourceId
from planner.model.findings import Outcome
from planner.model.rehearsal import Volume
from planner.rehearsal import observations
from planner.rehearsal.observations import Seen
from planner.rehearsal.sandbox import Sandbox

#: What the cluster shows, and the word of Argo CD's for which that is the reason.
_EXPLAINS = {Outcome.NO_PODS: Outcome.STUCK, Outcome.DIVERGED: Outcome.OUT_OF_SYNC}


class Observer:
    def __init__(self, sandbox: Sandbox, states: States) -> None:
        """Notes how the cluster looks now, with the old version installed."""
        self._sandbox, self._states = sandbox, states
        self._sides = (states.old, states.new, states.live)
        self._census = sandbox.census(self._sides)
        #: The workloads that cannot start pods already, each with the reason.
        self.broken = observations.no_pods(sandbox, states)
        self._volumes = sandbox.volumes()
        self._had = {
            r.id: body
            for r in states.desired
            if r.type != kinds.CRD and (body := sandbox.api.get(r.id, r.version))
        }

    def observe(
        self, of_the_sync: list[Seen], not_reached: Collection[ResourceId]
    ) -> tuple[list[Seen], list[ResourceId]]:
        """All that is wrong, and every object that was deleted but a claim whose volume went on."""
        progress.say("Looking at the result")
        sandbox, states, seen = self._sandbox, self._states, list(of_the_sync)
        reported = {one.resource for one in seen if one.outcome is not Outcome.STUCK}
        for key, why in observations.no_pods(sandbox, states).items():
            if key not in reported and self.broken.get(key) != why:
                seen.append(Seen(key, Outcome.NO_PODS, why))
        left = sandbox.census(self._sides)
        moved = {kept.claim for kept in self.volumes() if kept.now_in not in (None, kept.claim)}
        gone = [k for k, uid in self._census.items() if left.get(k) != uid and k not in moved]
        seen += observations.deleted(gone, left, states)
        refused = (one.resource for one in seen if one.outcome is Outcome.REFUSED)
        seen += self._diverged({*not_reached, *refused, *states.skipped})
        return _each_once(seen), gone

    def _diverged(self, unapplied: set[ResourceId]) -> Iterator[Seen]:
        states, policy = self._states, self._states.policy
        applied = [
            r for r in states.desired if r.id not in unapplied and not annotations.is_hook(r)
        ]
        respecting = applied if policy.respects_ignores else []
        ignored = {r.id: ignore.ignored_paths(r, policy) for r in respecting}
        return observations.diverged(self._sandbox, states, applied, self._had, ignored)

    def volumes(self) -> list[Volume]:
        """What became of the volume of each claim that was there at the start."""
        claims = {name: claim for claim, name in self._sandbox.volumes().items()}
        mounted, found = self._sandbox.kubelet.mounted(), []
        for claim, name in sorted(self._volumes.items()):
            if name:
                exists = self._sandbox.api.get(ResourceId(*kinds.VOLUME, "", name)) is not None
                found.append(Volume(claim, exists, claims.get(name), claims.get(name) in mounted))
        return found


def _each_once(seen: list[Seen]) -> list[Seen]:
    found = {(one.resource, one.outcome): one for one in reversed(seen)}
    for key, outcome in list(found):
        if outcome in _EXPLAINS:
            found.pop((key, _EXPLAINS[outcome]), None)
    return sorted(found.values(), key=lambda one: (one.resource, one.outcome.value))
