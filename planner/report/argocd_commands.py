"""The actions that steer Argo CD, as kubectl commands, so that they need no login to its server."""

import json
from typing import assert_never

from planner.argocd.annotations import refresh_annotation
from planner.kube.resource import ResourceId
from planner.model import actions
from planner.report import kubectl
from planner.yamlio.fields import Body, dotted

_APPROVED = "argocd.argoproj.io/deletion-approved"
_SYNC_STATUS, _PHASE = ".status.sync.status", ".status.operationState.phase"
#: Only a sync that waits for its next retry is Running and has finished, so no hook is cut short.
_END_RETRIES = [
    {"op": "test", "path": "/status/operationState/phase", "value": "Running"},
    {"op": "remove", "path": "/status/operationState/finishedAt"},
    {"op": "replace", "path": "/status/operationState/phase", "value": "Terminating"},
]


def command(action: actions.ArgoAction, kube_minor: int) -> str:
    target = action.target
    match action:
        case actions.PauseSync():
            return kubectl.patch(target, {"spec": {"syncPolicy": {"automated": None}}})
        case actions.ResumeSync(automated=automated):
            return kubectl.patch(target, {"spec": {"syncPolicy": {"automated": automated}}})
        case actions.WaitUntilIdle():
            end_retries = f"{kubectl.patch(target, _END_RETRIES)} 2> /dev/null"
            return kubectl.poll(target, _while_idle(".kind"), target.kind, end_retries)
        case actions.Refresh():
            return _refresh(target)
        case actions.WaitForVersion(field=field, version=version):
            return kubectl.wait(target, f".{dotted(field)}", version, kube_minor)
        case actions.WaitUntilApplied(child=child):
            own = f".status.resources[?(@.name=={json.dumps(child.name)})]"
            return kubectl.poll(target, f"{own}.status", "Synced")
        case actions.WaitForOutOfSync():
            return kubectl.wait(target, _SYNC_STATUS, "OutOfSync", kube_minor)
        case actions.StartSync():
            is_needed = kubectl.has(target, _while_idle(_SYNC_STATUS), "OutOfSync")
            if action.even_if_synced:
                is_needed = kubectl.has(target, _while_idle(".kind"), target.kind)
            return f"if {is_needed}; then {kubectl.patch(target, _operation(action))}; fi"
        case actions.WaitForSync():
            return kubectl.poll(target, _while_idle(_PHASE), "Succeeded")
        case actions.ApprovePrunes():
            # An approval from before the start of the sync does not count.
            running = kubectl.wait(target, _PHASE, "Running", kube_minor)
            approve = kubectl.on(target, "annotate", "--overwrite")
            return f'{running} && {approve} "{_APPROVED}=$(date -u +%Y-%m-%dT%H:%M:%SZ)"'
        case _:
            assert_never(action)


def _while_idle(field: str) -> str:
    """A JSONPath that gives the field's value alone only if no sync is asked for or running."""
    return f".operation}}{{{field}"


def _refresh(target: ResourceId) -> str:
    name, value = refresh_annotation(target)
    field = ".metadata.annotations." + name.replace(".", r"\.")
    ask = kubectl.on(target, "annotate", "--overwrite", f"{name}={value}")
    return f"{ask} && {kubectl.poll(target, f'{field}}}{{.kind', target.kind)}"


def _operation(action: actions.StartSync) -> Body:
    """The last sync's state goes, as Argo CD's server has it, or its fields would carry over."""
    sync: Body = {"prune": action.prune}
    if action.options:
        sync["syncOptions"] = list(action.options)
    operation = {"initiatedBy": {"username": "planner"}, "sync": sync, "retry": action.retry}
    return {"operation": operation, "status": {"operationState": None}}
