"""Random upgrades, from hooks, waves, sync options, apply modes and ignores."""

import random
from typing import NamedTuple

from tests.support import objects as o
from tests.support.objects import changed, noted

CONTAINER = "spec__template__spec__containers__0"
DELETE_POLICY = "argocd.argoproj.io/hook-delete-policy"
POLICIES = ["BeforeHookCreation", "HookSucceeded", "HookFailed", "BeforeHookCreation,HookSucceeded"]
OF_OBJECTS = [
    *("ServerSideApply=true", "ServerSideApply=false", "Replace=true", "Force=true"),
    *("Force=true,Replace=true", "Prune=false", "PruneLast=true", "Validate=false"),
]
MODES = [[], [], ["ServerSideApply=true"], ["ServerSideApply=true"], ["Replace=true"]]
OF_APPLICATIONS = ["PruneLast=true", "ApplyOutOfSyncOnly=true", "RespectIgnoreDifferences=true"]
IGNORES = [
    {"group": "apps", "kind": "Deployment", "jsonPointers": ["/spec/replicas"]},
    {"kind": "ConfigMap", "jsonPointers": ["/data/size"]},
    {"group": "apps", "kind": "*", "jqPathExpressions": [".spec.template.spec.containers[].env"]},
]
FROM_NAME = {"name": "A", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}


def _pods():
    return {"env": [{"name": "A", "value": "1"}], "livenessProbe": {"httpGet": {"port": 80}}}


def _binding(role):
    body = {**o.binding("web", role), "kind": "RoleBinding"}
    return changed(body, subjects__0__namespace=None)


def _labelled(workload, **labels):
    labels = {**workload["spec"]["selector"]["matchLabels"], **labels}
    return changed(
        workload, spec__selector__matchLabels=labels, spec__template__metadata__labels=labels
    )


def _image(workload):
    return changed(workload, **{f"{CONTAINER}__image": "app:1.1"})


def _reading(name):
    return lambda one: changed(one, **{f"{CONTAINER}__envFrom": [{"configMapRef": {"name": name}}]})


def _set(**fields):
    return lambda one: changed(one, **fields)


OF_PODS = [
    _image,
    _image,
    _reading("extra"),
    _set(**{f"{CONTAINER}__env": [FROM_NAME]}),
    _set(**{f"{CONTAINER}__env": None}),
    _set(**{f"{CONTAINER}__livenessProbe": {"tcpSocket": {"port": 80}}}),
    _set(spec__replicas=2),
    _set(spec__bogus=1),
    lambda one: _labelled(one, tier="front"),
]
BUDGET = {"maxUnavailable": 1, "selector": {"matchLabels": {"app": "web"}}}
#: Each object as the old version has it, and the changes that the new one may make to it.
OBJECTS = [
    (changed(o.deployment("web", _pods()), spec__replicas=1), OF_PODS),
    (o.deployment("worker", _pods()), [*OF_PODS, _set(spec__strategy={"type": "Recreate"})]),
    (
        changed(o.stateful_set(), **{CONTAINER: o.pod_spec(_pods())["containers"][0]}),
        [*OF_PODS[:6], _set(spec__podManagementPolicy="Parallel")],
    ),
    (o.job("task"), [_image, _image, _reading("extra"), _reading("settings")]),
    (o.job("check"), [_image, _set(spec__backoffLimit=2)]),
    (
        o.config_map("settings", size="1", color="red"),
        [_set(data__size="2"), _set(data__color=None), _set(metadata__labels={"team": None})],
    ),
    (o.config_map("extra", a="1"), [_set(data__a="2")]),
    ({**o.config_map("sealed", a="1"), "immutable": True}, [_set(data__a="2")]),
    (o.secret(a="1", b="2"), [_set(stringData__a="3"), _set(stringData__b=None)]),
    (o.service("front", "none"), [_set(spec__ports__0__port=81), _set(spec__clusterIP="None")]),
    (
        o.thing("policy/v1", "PodDisruptionBudget", "web", spec=BUDGET),
        [_set(spec__maxUnavailable=2)],
    ),
    (o.account(), [_set(automountServiceAccountToken=False)]),
    (_binding("view"), [lambda one: changed(one, roleRef__name="edit")]),
]


class Upgrade(NamedTuple):
    old: list
    new: list
    #: The Application on each side.
    applications: tuple


def _notes(body, dice):
    notes = {}
    if dice.random() < 0.3:
        notes[o.WAVE] = str(dice.randint(-1, 2))
    if dice.random() < 0.2:
        notes[o.OPTIONS] = dice.choice(OF_OBJECTS)
    if dice.random() < {"Job": 0.65, "ConfigMap": 0.1, "Secret": 0.1}.get(body["kind"], 0.01):
        notes[o.HOOK] = dice.choice(["PreSync", "Sync", "PostSync"])
        notes |= {DELETE_POLICY: dice.choice(POLICIES)} if dice.random() < 0.6 else {}
    return notes


def _application(name, dice):
    options = [*dice.choice(MODES), *(one for one in OF_APPLICATIONS if dice.random() < 0.2)]
    ignores = [entry for entry in IGNORES if dice.random() < 0.15]
    body = o.application(name, options, ignores, prune=dice.random() < 0.85)
    body = changed(body, spec__destination__namespace=name, spec__source=o.folder_source("app"))
    if dice.random() < 0.15:
        body = noted(body, {"argocd.argoproj.io/compare-options": "ServerSideDiff=true"})
    return changed(body, spec__syncPolicy__retry={"limit": 0}) if dice.random() < 0.15 else body


def make(seed, number):
    """Its Application and its namespace are both called `case-NUMBER`."""
    dice, old, new = random.Random(f"{seed}/{number}"), [], []
    was = _application(f"case-{number}", dice)
    is_server_side = "ServerSideApply=true" in was["spec"]["syncPolicy"].get("syncOptions", ())
    for index, (body, changes) in enumerate(dice.sample(OBJECTS, dice.randint(3, 6))):
        notes, fate = _notes(body, dice), dice.random() if index else 1
        if is_server_side and notes.get(o.OPTIONS) == "Force=true":
            del notes[o.OPTIONS]  # The old version must be one that can be installed.
        if fate > 0.12:
            old.append(noted(body, notes) if notes else body)
        body = dice.choice(changes)(body) if dice.random() < 0.5 else body
        notes = _notes(body, dice) if dice.random() < 0.25 else notes
        if not 0.12 < fate < 0.27:
            new.append(noted(body, notes) if notes else body)
    return Upgrade(
        old, new, (was, _application(f"case-{number}", dice) if dice.random() < 0.3 else was)
    )
