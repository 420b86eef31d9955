"""Upgrades on which Argo CD's own ways decide, each beside a look-alike that goes through.

`tests/rules/sync/test_probes.py` holds the plans to them, and `make conformance` a real Argo CD.
"""

from typing import NamedTuple

from tests.support import objects as o
from tests.support.objects import changed, noted

CONTAINER = "spec__template__spec__containers__0"
SSA = "ServerSideApply=true"
WEB = o.deployment()
NEWER = changed(WEB, **{f"{CONTAINER}__image": "app:1.1"})


class Probe(NamedTuple):
    old: list
    new: list
    #: Each warning and blocker, as `severity rule Kind/name`.
    alarms: tuple = ()
    app: dict = o.application(source=o.folder_source("app"))
    live: list | None = None
    #: What the plan says of the sync's start.
    start: str = "syncs on merge"
    #: It rests on a status that only a container could give, or on a race.
    can_be_rehearsed: bool = True


def app(*options, diff=False, **spec):
    body = o.application(options=options, source=o.folder_source("app"), **spec)
    compare = {"argocd.argoproj.io/compare-options": "ServerSideDiff=true"}
    return noted(body, compare) if diff else body


def adding(*objects, alarms=(), **more):
    return Probe([WEB], [NEWER, *objects], alarms, **more)


def with_options(body, options):
    return noted(body, {o.OPTIONS: options})


def hook(body, phase, policy):
    return noted(o.hook(body, phase), {"argocd.argoproj.io/hook-delete-policy": policy})


def of_argocd(kind, name, **rest):
    group = "v1" if kind == "ConfigMap" else "argoproj.io/v1alpha1"
    return changed(o.thing(group, kind, name, **rest), metadata__namespace="argocd")


def project(**spec):
    allowed = {"sourceRepos": ["*"], "destinations": [{"server": "*", "namespace": "demo"}]}
    return {
        "app": app(project="team"),
        "live": [of_argocd("AppProject", "team", spec=allowed | spec)],
    }


def window(*applications):
    return {
        "kind": "deny",
        "schedule": "* * * * *",
        "duration": "24h",
        "applications": applications,
    }


REFUSED, NO_START = "Argo CD refuses to sync it", "no sync starts on merge"
BY_VALUE = o.deployment(container={"env": [{"name": "A", "value": "1"}]})
FROM_NAME = {"name": "A", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}
BY_REFERENCE = o.deployment(container={"env": [FROM_NAME]})
HTTP, TCP = (
    o.deployment(container={"livenessProbe": {way: {"port": 80}}})
    for way in ("httpGet", "tcpSocket")
)
INVALID = ("blocker invalid-resource Deployment/web",)


def owned_by_another(fields):
    container = {'k:{"name":"main"}': {"f:name": {}, **fields}}
    owned = {"f:spec": {"f:template": {"f:spec": {"f:containers": container}}}}
    entry = {"manager": "tuner", "operation": "Apply", "apiVersion": "apps/v1"}
    managers = [{**entry, "fieldsType": "FieldsV1", "fieldsV1": owned}]
    return [changed(HTTP, metadata__managedFields=managers)]


FIELD_OWNERS = {
    "to-server-side-with-a-clash": Probe([BY_VALUE], [with_options(BY_REFERENCE, SSA)], INVALID),
    "to-server-side-with-a-drop": Probe([BY_VALUE], [with_options(WEB, SSA)]),
    "from-server-side-with-a-clash": Probe([with_options(BY_VALUE, SSA)], [BY_REFERENCE], INVALID),
    "from-server-side-with-a-drop": Probe(
        [with_options(BY_VALUE, SSA)], [NEWER], ("warning apply-diverges Deployment/web",)
    ),
    "server-side-all-along": Probe([BY_VALUE], [BY_REFERENCE], app=app(SSA)),
    "another-owns-the-old-handler": Probe(
        [HTTP],
        [TCP],
        INVALID,
        app(SSA),
        owned_by_another({"f:livenessProbe": {"f:httpGet": {"f:port": {}}}}),
    ),
    "another-owns-something-else": Probe(
        [HTTP], [TCP], (), app(SSA), owned_by_another({"f:image": {}})
    ),
}

LABELS = {"app": "web", "tier": "front"}
RECREATED = with_options(
    changed(WEB, spec__selector__matchLabels=LABELS, spec__template__metadata__labels=LABELS),
    "Force=true,Replace=true",
)
MISSPELT = with_options(changed(NEWER, spec__replica=2), "ServerSideApply=false")
TYPED = {
    "spec__volumeClaimTemplates__0__apiVersion": "v1",
    "spec__volumeClaimTemplates__0__kind": "PersistentVolumeClaim",
}
NEVER_SYNCED = "warning apply-diverges {}".format
CRD = "CustomResourceDefinition/widgets.example.com"
NULL_LABEL = {**o.config_map(a="1"), "metadata": {"name": "settings", "labels": {"a": None}}}
NULL_NOTE = {**o.config_map(a="1"), "metadata": {"name": "settings", "annotations": {"a": None}}}
BY_LABEL = [
    of_argocd("ConfigMap", "argocd-cm", data={"application.resourceTrackingMethod": "label"})
]
KEEPING = changed(o.crd(), spec__preserveUnknownFields=False)
COMPARISON = {
    "server-side-diff-before-force": Probe(
        [WEB],
        [RECREATED],
        ("blocker immutable-field Deployment/web",),
        app(diff=True),
        start=REFUSED,
    ),
    "force-with-the-usual-diff": Probe([WEB], [RECREATED]),
    "compared-by-schema-despite-opting-out": Probe(
        [WEB], [MISSPELT], INVALID, app(SSA), start=REFUSED
    ),
    "null-annotation": adding(
        NULL_NOTE, alarms=("blocker render-fails ConfigMap/settings",), start=REFUSED
    ),
    "null-label": adding(NULL_LABEL, alarms=(NEVER_SYNCED("ConfigMap/settings"),)),
    "null-label-server-side": adding(NULL_LABEL, app=app(SSA)),
    "empty-labels-of-a-crd": adding(
        changed(o.crd(), metadata__labels={}), alarms=(NEVER_SYNCED(CRD),), app=app(SSA)
    ),
    "empty-labels-of-another-kind": adding(changed(o.account(), metadata__labels={}), app=app(SSA)),
    "preserve-unknown-fields": adding(KEEPING, alarms=(NEVER_SYNCED(CRD),)),
    "replaced-claim-templates": adding(
        with_options(o.stateful_set(), "Replace=true"),
        alarms=(NEVER_SYNCED("StatefulSet/db"),),
        app=app(SSA),
    ),
    "untyped-claim-templates": adding(
        o.stateful_set(), alarms=(NEVER_SYNCED("StatefulSet/db"),), app=app(SSA)
    ),
    "typed-claim-templates": adding(changed(o.stateful_set(), **TYPED), app=app(SSA)),
    "untyped-with-server-side-diff": adding(o.stateful_set(), app=app(SSA, diff=True)),
}

ELSEWHERE = changed(o.config_map(a="1"), metadata__namespace="other")
DENIED = "blocker project-denies {}".format
PROJECTS = {
    "namespace-denied": adding(
        ELSEWHERE, alarms=(DENIED("ConfigMap/settings"),), start=REFUSED, **project()
    ),
    "namespace-allowed": adding(
        ELSEWHERE, **project(destinations=[{"name": "*", "namespace": "!kube-*"}])
    ),
    "cluster-kind-denied": adding(
        o.namespace("more"), alarms=(DENIED("Namespace/more"),), start=REFUSED, **project()
    ),
    "cluster-kind-allowed": adding(
        o.namespace("more"), **project(clusterResourceWhitelist=[{"group": "", "kind": "Name*"}])
    ),
    "kind-on-the-blacklist": adding(
        o.account(),
        alarms=(DENIED("ServiceAccount/web"),),
        start=REFUSED,
        **project(namespaceResourceBlacklist=[{"group": "*", "kind": "ServiceAccount"}]),
    ),
    "in-a-deny-window": adding(
        **project(syncWindows=[window("*")]), start="syncs when its sync window allows"
    ),
    "created-namespace-denied": Probe(
        [],
        [WEB],
        ("warning project-denies Namespace/demo",),
        app("CreateNamespace=true", project="team"),
        project()["live"],
        "may refuse",
    ),
    "created-namespace-exists": adding(
        app=app("CreateNamespace=true", project="team"), live=project()["live"]
    ),
    "window-of-others": adding(**project(syncWindows=[window("other-*")])),
}

JOB, NEWER_JOB = o.job(), o.job(container={"image": "app:1.1"})
CANNOT_CHANGE = "{} immutable-field Job/migrate".format
ONCE = changed(app(), spec__syncPolicy__retry={"limit": 0})
ON_FAILURE = [
    [side, hook(job, "PreSync", "HookFailed")] for side, job in ((WEB, JOB), (NEWER, NEWER_JOB))
]
MANAGING = changed(
    app("CreateNamespace=true"), spec__syncPolicy__managedNamespaceMetadata={"labels": {"a": "b"}}
)
READER = o.job(container={"envFrom": [{"configMapRef": {"name": "settings"}}]})
LATE = [o.storage_class(volumeBindingMode="WaitForFirstConsumer")]
LATE_CLAIM = o.claim(storageClassName="fast")
FAILED = [{**JOB, "status": {"conditions": [{"type": "Failed", "status": "True"}]}}]


def unnamed(name):
    return {**JOB, "metadata": {"generateName": name}}


SYNCS = {
    "only-a-hook-changes": Probe([WEB, o.hook(JOB)], [WEB, o.hook(NEWER_JOB)], start=NO_START),
    "only-hooks-are-left": Probe(
        [WEB], [o.hook(JOB)], ("blocker data-loss Application/app",), start=REFUSED
    ),
    "only-a-prune-with-pruning-off": Probe(
        [WEB, o.account("spare")], [WEB], app=app(prune=False), start=NO_START
    ),
    "only-a-drop-under-replace": Probe([BY_VALUE], [WEB], app=app("Replace=true"), start=NO_START),
    "passes-on-a-retry": Probe(*ON_FAILURE, (CANNOT_CHANGE("warning"),)),
    "no-retry": Probe(*ON_FAILURE, (CANNOT_CHANGE("blocker"),), ONCE),
    "pruned-before-it-is-a-hook": Probe(
        [WEB, JOB], [NEWER, hook(NEWER_JOB, "PostSync", "HookSucceeded")]
    ),
    "a-hook-before-it-is-pruned": Probe(
        [WEB, JOB],
        [NEWER, hook(NEWER_JOB, "PreSync", "HookSucceeded")],
        (CANNOT_CHANGE("blocker"),),
    ),
    "managed-namespace-is-kept": Probe([o.namespace("demo"), WEB], [NEWER], app=MANAGING),
    "pruned-after-the-hook-that-reads-it": Probe(
        [WEB, o.config_map(a="1")],
        [NEWER, o.hook(READER)],
        ("warning dangling-reference Job/migrate",),
    ),
    "generated-name-of-no-hook": adding(
        unnamed("task-"), alarms=("blocker invalid-resource Job/task-",)
    ),
    "generated-name-that-fits": adding(o.hook(unnamed("t" * 36 + "-"))),
    "generated-name-too-long": adding(
        o.hook(unnamed("t" * 37 + "-")), alarms=(f"blocker invalid-resource Job/{'t' * 37}-",)
    ),
    "unused-late-claim": adding(
        LATE_CLAIM,
        o.hook(JOB, "PostSync"),
        alarms=("blocker sync-order PersistentVolumeClaim/data",),
        live=LATE,
    ),
    "late-claim-in-use": Probe(
        [WEB],
        [
            o.deployment(**o.mounts("data", "persistentVolumeClaim")),
            LATE_CLAIM,
            o.hook(JOB, "PostSync"),
        ],
        live=LATE,
    ),
    "failed-job-is-awaited": Probe(
        [WEB, JOB],
        [NEWER, o.wave(JOB, -1)],
        ("blocker sync-order Job/migrate",),
        live=FAILED,
        can_be_rehearsed=False,
    ),
    "failed-job-is-last": Probe([WEB, JOB], [NEWER, JOB], live=FAILED, can_be_rehearsed=False),
    "job-deletes-itself": adding(
        o.wave(changed(JOB, spec__ttlSecondsAfterFinished=0), -1),
        alarms=("warning sync-order Job/migrate", NEVER_SYNCED("Job/migrate")),
        can_be_rehearsed=False,
    ),
    "hook-deletes-itself": adding(o.hook(changed(JOB, spec__ttlSecondsAfterFinished=0))),
}


def monitored(instance):
    labels = {"app.kubernetes.io/instance": instance}
    spec = {"selector": {"matchLabels": labels}, "endpoints": [{"port": "http"}]}
    monitor = o.thing("monitoring.coreos.com/v1", "ServiceMonitor", "web", spec=spec)
    return changed(o.service(), metadata__labels=labels), monitor


TRACKING = {
    "label-is-overwritten": adding(
        *monitored("release"), alarms=("warning selector-lost ServiceMonitor/web",), live=BY_LABEL
    ),
    "label-is-the-applications-name": adding(*monitored("app"), live=BY_LABEL),
    "tracked-by-annotation": adding(*monitored("release")),
    "null-annotation-tracked-by-label": adding(NULL_NOTE, live=BY_LABEL),
}

PROBES = FIELD_OWNERS | COMPARISON | PROJECTS | SYNCS | TRACKING


def words(cli, probe):
    return cli.inputs(probe.old, probe.new, live=probe.live, app=probe.app)
