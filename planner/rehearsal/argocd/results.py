"""What Argo CD says of a sync and of its Application, and the faults among that."""

import re
from collections.abc import Iterator

from planner.argocd import annotations
from planner.common.text import shorten
from planner.kube import kinds
from planner.kube.redaction import SecretRegister
from planner.kube.resource import ResourceId
from planner.model.findings import Outcome
from planner.model.rehearsal import ArgoResource, ArgoResult, SyncPhase
from planner.model.release import Upgrade
from planner.rehearsal.applier import without_wrapping
from planner.rehearsal.observations import Seen
from planner.yamlio.fields import Body, get, integer, mappings, string

_PHASES: dict[str, SyncPhase] = {"Succeeded": "succeeded", "Running": "hangs", "": "not started"}
_GENERATED = re.compile(r"[0-9a-f]{7}-(pre|post)?sync(fail)?-[0-9]+")


def plain(message: str) -> str:
    return " ".join(without_wrapping(message).split())


def is_well(application: Body) -> bool:
    found = (get(application, "status", topic, "status") for topic in ("sync", "health"))
    return tuple(found) == ("Synced", "Healthy")


def only_hooks_failed_on_a_retry(operation: Body) -> bool:
    """What the first try left of them may be the cause, and hide why that one failed."""
    entries = mappings(operation, "syncResult", "resources")
    failed = [entry for entry in entries if entry.get("status") == "SyncFailed"]
    return bool(operation.get("retryCount") and failed) and all("hookType" in e for e in failed)


def read(
    version: str, application: Body, operation: Body, upgrade: Upgrade, secrets: SecretRegister
) -> ArgoResult:
    def said(entry: Body, *path: str) -> str:
        return shorten(secrets.message(plain(string(entry, *path, "message"))), 700)

    applied = {
        _key(entry, upgrade): entry for entry in mappings(operation, "syncResult", "resources")
    }
    now = {_key(entry, upgrade): entry for entry in mappings(application, "status", "resources")}
    resources = (
        ArgoResource(
            key,
            _result(applied.get(key, {})),
            said(applied.get(key, {})) or said(now.get(key, {}), "health"),
            _sync_status(now.get(key, {})),
            string(now.get(key), "health", "status"),
        )
        for key in {**applied, **now}
    )
    conditions = mappings(application, "status", "conditions")
    return ArgoResult(
        version,
        _PHASES.get(string(operation, "phase"), "failed"),
        said(operation),
        get(operation, "operation", "initiatedBy", "automated") is True,
        integer(operation, "retryCount") or 0,
        string(application, "status", "sync", "status"),
        string(application, "status", "health", "status"),
        tuple(f"{string(one, 'type')}: {said(one)}" for one in conditions),
        tuple(resources),
    )


def _key(entry: Body, upgrade: Upgrade) -> ResourceId:
    """As the plan names it: a hook without its made-up name, and no namespace if it has none."""
    key = ResourceId(*(string(entry, name) for name in ResourceId._fields))
    key = key._replace(name=_GENERATED.sub("", key.name)) if entry.get("hookType") else key
    if not key.name:  # It has only a `generateName`, and is no hook.
        alike = (
            r for r in upgrade.new.objects.of_kind(key.type) if not get(r.body, "metadata", "name")
        )
        key = next((r.id for r in alike if not annotations.is_hook(r)), key)
    wide = key._replace(namespace="")
    is_wide = (
        not kinds.is_namespaced(key.type)
        or wide in upgrade.new.objects
        or wide in upgrade.old.objects
    )
    return wide if is_wide else key


def _sync_status(entry: Body) -> str:
    is_extra = entry.get("requiresPruning") and not entry.get("hook")
    return "Extra" if is_extra else string(entry, "status")


def _result(entry: Body) -> str:
    """Of an object that was applied, Argo CD also says how its wait for the health ended."""
    status, wait = string(entry, "status"), string(entry, "hookPhase")
    if status in ("Synced", "") and wait in ("Failed", "Error"):
        return "Failed"
    return status or (wait and "Synced")


def faults(result: ArgoResult, application: ResourceId, should_start: bool) -> Iterator[Seen]:
    """The sync's own come first. After one that went well, what is left OutOfSync or unhealthy."""
    found = [seen for one in result.resources if (seen := _fault(one, result))]
    yield from found
    errors = [text for text in result.conditions if text.partition(":")[0].endswith("Error")]
    if result.phase == "not started" and errors:
        yield Seen(application, Outcome.NO_SYNC, " ".join(errors))
    elif result.phase == "not started" and should_start and result.sync == "OutOfSync":
        yield Seen(application, Outcome.NO_SYNC, "It is OutOfSync, and Argo CD starts no sync.")
    elif result.phase in ("failed", "hangs") and not found:
        outcome = Outcome.STUCK if result.phase == "hangs" else Outcome.NO_SYNC
        yield Seen(application, outcome, result.message)


def _fault(one: ArgoResource, result: ArgoResult) -> Seen | None:
    key = one.resource
    if one.result == "SyncFailed":
        return Seen(key, Outcome.REFUSED, one.message, "could not find" in one.message)
    if one.result == "Failed":
        return Seen(key, Outcome.STUCK, f"It failed the sync: {one.message}")
    is_awaited = result.phase == "hangs" and f"{key.kind}/{key.name}" in result.message
    # After a refusal, Argo CD can hang on a hook of that wave. The refusal is the fault.
    if is_awaited and all(other.result != "SyncFailed" for other in result.resources):
        return Seen(key, Outcome.STUCK, f"The sync hangs, {result.message}.")
    if result.phase == "succeeded" and one.sync == "OutOfSync":
        return Seen(key, Outcome.OUT_OF_SYNC, "Argo CD finds it OutOfSync after the sync.")
    if result.phase == "succeeded" and one.health in ("Progressing", "Degraded"):
        return Seen(key, Outcome.STUCK, f"It is {one.health} after the sync.")
    return None
