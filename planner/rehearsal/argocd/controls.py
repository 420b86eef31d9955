"""One Application of a rehearsal's Argo CD: asking it to sync, and waiting until it is done."""

import json
import time
from collections.abc import Callable
from itertools import chain

from planner.argocd.annotations import refresh_annotation
from planner.common import progress
from planner.common.errors import PlannerError
from planner.kube.resource import ResourceId
from planner.rehearsal.argocd.instance import ArgoCD
from planner.rehearsal.servers import wait_for
from planner.yamlio.fields import Body, get, mapping, string

_ASKED = "rehearsal.invalid/asked-again"
_ANSWER_SECONDS = 120
#: A sync hangs if nothing has changed for so long, and Argo CD has looked so many times.
_QUIET_SECONDS, _QUIET_PASSES = 8, 3
#: Argo CD reads all schemas again after each change of a CRD, so its view of those lags.
_CRD_SECONDS = 40
#: Under Argo CD 3.1, `RollingSync` syncs an Application for as long as that is OutOfSync.
_ENDLESS_SYNCS = 4


def operation_of(application: Body) -> Body:
    return mapping(application, "status", "operationState")


def is_self_heal(operation: Body) -> bool:
    return bool(get(operation, "operation", "sync", "resources"))


class Controls:
    def __init__(self, argocd: ArgoCD, key: ResourceId, tick: Callable[[], bool]) -> None:
        """`tick` does the kubelet's work, and says whether there was any."""
        self._argocd, self._api, self.key, self._tick = argocd, argocd.api, key, tick
        #: When the sync started that was last found to hang.
        self._hanging = ""

    @property
    def live(self) -> Body:
        return self._api.get(self.key) or {}

    def wait_until(self, holds: Callable[[Body], object]) -> None:
        def is_done() -> object:
            self._argocd.servers.raise_if_one_stopped()
            return holds(self.live)

        if not wait_for(is_done, _ANSWER_SECONDS):
            raise PlannerError(f"Argo CD did not get to {self.key.label} in {_ANSWER_SECONDS} s")

    def refresh(self) -> None:
        """When it returns, automated sync has started whatever it is going to."""
        name, value = refresh_annotation(self.key)
        self._api.patch(self.key, {"metadata": {"annotations": {name: value}}})
        asked = time.monotonic()

        def is_done(live: Body) -> bool:
            """The controller can miss a request that comes as it writes, so that is repeated."""
            nonlocal asked
            if time.monotonic() - asked > 3:
                asked = time.monotonic()
                self._api.patch(self.key, {"metadata": {"annotations": {_ASKED: str(asked)}}})
            return name not in mapping(live, "metadata", "annotations")

        self.wait_until(is_done)

    def sync(self) -> None:
        """As a person would, with pruning."""
        policy = mapping(self.live, "spec", "syncPolicy")
        sync = {"prune": True, "syncOptions": policy.get("syncOptions")}
        operation = {"sync": sync, "retry": policy.get("retry")}
        self._api.patch(self.key, {"operation": operation, "status": {"operationState": None}})

    def turn_automation_off(self) -> None:
        self._api.patch(self.key, {"spec": {"syncPolicy": {"automated": None}}})

    def terminate(self) -> None:
        self._api.patch(self.key, {"status": {"operationState": {"phase": "Terminating"}}})
        self.wait_until(lambda live: "operation" not in live)

    def wait_until_idle(self) -> bool:
        """False if a sync hangs. Self-heal or a set may go on for ever, and that counts as idle."""
        starts = set[str]()
        seen, since, passes, asked, is_fresh = Body(), 0.0, 0, 0.0, False
        while True:
            self._argocd.servers.raise_if_one_stopped()
            is_busy, live, now = self._tick(), self.live, time.monotonic()
            state = operation_of(live)
            starts.add(string(state, "startedAt"))
            if len(starts) > _ENDLESS_SYNCS:
                return True
            if "operation" not in live or get(live, "operation", "sync", "resources"):
                if is_fresh:
                    return True
                self.refresh()
                is_fresh = True
                continue
            is_fresh = False
            if is_busy or state != seen or not since:
                seen, since, passes = state, now, -1
                progress.say(f"Argo CD: {string(state, 'message')[:60] or 'syncing'}")
            elif now - max(since, asked) > 2:
                made = self._argocd.passes_over(self.key.name)
                passes = made if passes < 0 else passes
                if _hangs(string(state, "message"), now - since, made - passes):
                    self._hanging = string(state, "startedAt")
                    return False
                self.refresh()
                asked = time.monotonic()
            time.sleep(0.25)

    def outcome_since(self, before: Body) -> Body:
        """As `last_sync_since`. One that still runs is waited for, unless it is known to hang."""
        for _ in range(_ENDLESS_SYNCS):
            self._wait_until_self_heal_has_tried()
            state = self.last_sync_since(before)
            if state.get("phase") != "Running" or string(state, "startedAt") == self._hanging:
                break
            self.wait_until_idle()
        return state

    def _wait_until_self_heal_has_tried(self) -> None:
        def has_tried() -> bool:
            self._tick()
            live = self.live
            return not get(live, "operation", "sync", "resources")

        wait_for(has_tried, _QUIET_SECONDS)

    def last_sync_since(self, before: Body) -> Body:
        """Empty if none has started. Self-heal counts only if no other has, and may hide that."""
        if (now := operation_of(self.live)) == operation_of(before):
            return {}
        if not is_self_heal(now) and now.get("phase") != "Running":
            return now
        history = self._history(before)
        if not is_self_heal(now):
            is_endless = len({string(s, "startedAt") for s in history}) >= _ENDLESS_SYNCS
            ended = (s for s in reversed(history) if is_endless and s.get("phase") != "Running")
            return next(ended, now)
        whole = (state for state in reversed(history) if not is_self_heal(state))
        return next(chain(whole, (s for s in history if s.get("phase") != "Running")), now)

    def first_try_since(self, before: Body) -> Body:
        """Of a sync that was tried again."""
        ended = (s for s in self._history(before) if s.get("retryCount") and s.get("finishedAt"))
        return next(ended, {})

    def _history(self, before: Body) -> list[Body]:
        version = string(before, "metadata", "resourceVersion")
        query = f"watch=1&timeoutSeconds=1&resourceVersion={version}"
        query += f"&fieldSelector=metadata.name%3D{self.key.name}"
        events = self._api.call("GET", f"{self._api.path(self.key._replace(name=''))}?{query}")
        states = (operation_of(json.loads(line)["object"]) for line in events.content.splitlines())
        return [state for state in states if state and state != operation_of(before)]


def _hangs(message: str, seconds: float, passes: int) -> bool:
    patience = _CRD_SECONDS if "CustomResourceDefinition" in message else _QUIET_SECONDS
    has_looked = passes >= _QUIET_PASSES or "sync window" in message
    return seconds > (patience if has_looked else 5 * _ANSWER_SECONDS)
