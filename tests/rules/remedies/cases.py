"""Upgrades whose plans have every command that a rule can print.

Each function writes its input, and returns a Case. Several faults share one, since each rehearsal
boots a control plane.
"""

from dataclasses import dataclass, field

from tests.support import objects as o
from tests.support import olm
from tests.support.cli import write
from tests.support.gitops import Repository
from tests.support.objects import changed
from tests.support.servers import commit, init

SELF_HEAL = {"prune": True, "selfHeal": True}
RETENTION = "spec__persistentVolumeClaimRetentionPolicy"
DELETES_CLAIMS = {RETENTION: {"whenDeleted": "Delete", "whenScaled": "Delete"}, "spec__replicas": 2}


@dataclass
class Case:
    words: list
    #: Each claim at the start, and the claim that has its volume at the end.
    claims: dict = field(default_factory=dict)
    #: What the server still refuses, since the plan leaves the choice to a person.
    refused: set = field(default_factory=set)


def healing(*options, **more):
    return changed(o.application(options=options, **more), spec__syncPolicy__automated=SELF_HEAL)


def relabelled(workload):
    labels = {"name": workload["metadata"]["name"]}
    return changed(
        workload, spec__selector={"matchLabels": labels}, spec__template__metadata__labels=labels
    )


def kept(*claims):
    return {claim: claim for claim in claims}


def recreated_objects(cli):
    db = changed(o.stateful_set("db"), **DELETES_CLAIMS)
    adopted, grown = (changed(o.stateful_set(n), **DELETES_CLAIMS) for n in ("adopted", "grown"))
    second = {"metadata": {"name": "logs"}, "spec": o.claim_spec()}
    rolling = changed(o.workload("StatefulSet", "rolling"), spec__serviceName="peers")
    sealed = {**o.config_map("sealed", a="1"), "immutable": True}
    old = [db, adopted, grown, rolling, o.deployment(), sealed, o.job()]
    old += [o.workload("DaemonSet", "agent"), o.service("fixed", clusterIP="10.96.0.20")]
    new = [
        relabelled(db),
        changed(adopted, spec__volumeClaimTemplates__0__spec=o.claim_spec("2Gi")),
        changed(grown, spec__volumeClaimTemplates=[*grown["spec"]["volumeClaimTemplates"], second]),
        changed(rolling, spec__updateStrategy={"type": "OnDelete"}),
        relabelled(o.deployment()),
        changed(sealed, data__a="2"),
        o.job(container={"image": "app:2"}),
        relabelled(o.workload("DaemonSet", "agent")),
        o.service("fixed", clusterIP="10.96.0.21"),
    ]
    claims = (f"data-{name}-{n}" for name in ("db", "adopted", "grown") for n in (0, 1))
    return Case(cli.inputs(old, new, app=healing()), kept(*claims))


def left_overs(cli):
    def node_port(name):
        return o.service(name, "web", type="NodePort", ports=[{"port": 80, "nodePort": 30080}])

    operator = o.deployment("operator", serviceAccountName="operator")
    rights = o.rights("operator", "example.com widgets/status update", "example.com widgets update")
    confirm = o.noted(o.config_map("asked", a="b"), {o.OPTIONS: "Prune=confirm"})
    old = [o.service("headless", clusterIP="None"), o.secret(a="1", b="2"), node_port("port")]
    old += [o.account(), o.deployment(serviceAccountName="web"), confirm]
    old += [o.service("edge", "web", type="LoadBalancer")]
    old += [o.crd(), o.widget(), operator, *rights, o.service("operator")]
    new = [o.service("headless"), o.secret(a="1"), node_port("port-main"), o.deployment(), o.crd()]
    new += [o.service("edge-main", "web", type="LoadBalancer")]
    return Case(cli.inputs(old, new, live=[o.webhook()], app=healing("PruneLast=true")))


def data(cli):
    def with_claim(name):
        return [o.claim(name), o.deployment(**o.mounts(name, "persistentVolumeClaim"))]

    renamed, retemplated, dropped = (
        changed(o.stateful_set(name), **DELETES_CLAIMS) for name in ("db", "queue", "dropped")
    )
    guarded = o.noted(o.claim("archive", "3Gi"), {o.OPTIONS: "Delete=false"})
    old = [guarded, o.namespace("team"), *with_claim("files"), renamed, retemplated, dropped]
    old += [o.crd(), o.widget(storage="1Gi")]
    new = [*with_claim("files-main"), changed(renamed, metadata__name="db-main"), o.crd()]
    new += [changed(retemplated, spec__volumeClaimTemplates__0__metadata__name="spool")]
    claims = kept("archive", "data-dropped-0", "data-dropped-1") | {"files": "files-main"}
    for n in (0, 1):
        claims |= {f"data-db-{n}": f"data-db-main-{n}", f"data-queue-{n}": f"spool-queue-{n}"}
    return Case(cli.inputs(old, new, app=healing()), claims)


def _object_of(kind, version="v1", **spec):
    return {**o.widget(kind.lower(), version, **spec), "kind": kind}


def stored_versions(cli):
    both = ("v1beta1", "v1")
    moved = o.crd(versions=both, storage="v1", kind="Gadget")
    limited = [
        o.crd({"properties": {"n": {"type": "integer", "maximum": n}}}, kind="Dial") for n in (9, 3)
    ]
    old = [o.crd(versions=both), o.widget(version="v1beta1", size=1), moved, limited[0]]
    old += [o.crd(kind="Relic")]
    new = [o.crd(), o.widget(size=2), o.crd(kind="Gadget"), limited[1]]
    live = [{**moved, "status": {"storedVersions": list(both)}}]
    return Case(cli.inputs(old, new, live=live, app=healing()))


def an_old_kubectl(cli):
    case = stored_versions(cli)
    return Case([*case.words, "--kube-version=1.22"])


def two_syncs(cli):
    old, new = (
        [
            o.crd({"properties": {n: {"type": "integer"} for n in names}}),
            o.widget(**dict.fromkeys(names, 1)),
        ]
        for names in ("a", "ab")
    )
    recreate = changed(o.deployment(), spec__strategy={"type": "Recreate"})
    rolling = changed(o.deployment(), spec__strategy={"type": "RollingUpdate"})
    return Case(cli.inputs([*old, rolling], [*new, recreate], app=healing("ServerSideApply=true")))


def backups(cli):
    fixed = {"type": "integer", "x-kubernetes-validations": [{"rule": "self == oldSelf"}]}
    frozen = o.crd({"properties": {"size": fixed}})
    old = [frozen, o.widget(size=1), o.crd(kind="Gadget"), o.crd(versions=["v1beta1"], kind="Dial")]
    new = [frozen, o.widget(size=2), changed(o.crd(kind="Gadget"), spec__scope="Cluster")]
    crds = {f"CustomResourceDefinition/{name}.example.com" for name in ("gadgets", "dials")}
    words = cli.inputs(old, [*new, o.crd(kind="Dial")])
    return Case([*words, "--namespace=demo"], refused={"Widget/widget", *crds})


def live_objects(cli):
    """Objects of others that name what is renamed, and a guide that knows of one more."""
    template = {"spec": o.pod_spec(restartPolicy="Never", serviceAccountName="shared-robot")}
    schedule = {"schedule": "0 0 1 1 *", "jobTemplate": {"spec": {"template": template}}}
    live = [
        o.account("prd-shared-robot"),
        o.deployment("theirs", serviceAccountName="shared-robot"),
        o.thing("batch/v1", "CronJob", "nightly", spec=schedule),
        o.thing("argoproj.io/v1alpha1", "Rollout", "canary", spec={"template": template}),
        o.ingress(),
    ]
    old, new = (
        [changed(o.config_map(a="b"), metadata__labels={"helm.sh/chart": f"shop-{version}"})]
        for version in ("1.0.0", "2.0.0")
    )
    referrer = {"kind": "Deployment", "name": "unseen"}
    rename = {"kind": "ServiceAccount", "old": "a", "new": "b", "holders": [referrer]}
    step = {"when": "before", "severity": "note", "title": "Drain", "commands": ["exit 9"]}
    common = {"to": ">=2", "why": "It changed.", "source": "https://example.com/notes"}
    facts = [{**common, "rename": rename}, {**common, "step": step}]
    guide = {"format_version": 1, "project": "shop", "match": {"charts": ["shop"]}, "facts": facts}
    old += [o.account("shared-robot"), o.service()]
    words = cli.inputs(old, [*new, o.service("web-http", "web")], live=live, app=healing())
    return Case([*words, f"--guides={write('guide.yaml', guide)}"])


def fleet(revision="HEAD", **set_spec):
    """A root Application applies an ApplicationSet, which makes the Application `app`."""
    source = o.folder_source("old", targetRevision=revision)
    template = {"metadata": {"name": "app"}, "spec": healing(source=source)["spec"]}
    spec = {"generators": [{"list": {"elements": [{"a": "b"}]}}], "template": template, **set_spec}
    tenants = o.thing("argoproj.io/v1alpha1", "ApplicationSet", "tenants", spec=spec)
    init()
    write("apps/set.yaml", changed(tenants, metadata__namespace="argocd"))
    write("root.yaml", healing(name="root", source=o.folder_source("apps")))
    guarded = o.noted(o.claim(), {o.OPTIONS: "Delete=false"})
    write("old/all.yaml", [guarded, o.deployment()])
    write("new/all.yaml", [relabelled(o.deployment())])
    commit()
    return Case(["--application=apps/set.yaml", "--from=old", "--to=new"], kept("data"))


def under_a_set_and_a_parent(cli):
    return fleet(ignoreApplicationDifferences=[{"jsonPointers": ["/spec/info"]}])


def under_a_rolling_sync(cli):
    return fleet(
        "1.0.0", strategy={"type": "RollingSync", "rollingSync": {"steps": [{"maxUpdate": 1}]}}
    )


def a_release_in_between(cli):
    served = {"1.0.0": ["v1beta1"], "1.1.0": ["v1beta1", "v1"], "2.0.0": ["v1"]}
    for release, versions in served.items():
        write(
            f"releases/{release}/all.yaml",
            [o.crd(versions=versions), o.widget(version=versions[0])],
        )
    app = write("app.yaml", healing(source=o.folder_source("a", targetRevision="1.0.0")))
    return Case(["--source=releases", "--from=1.0.0", "--to=2.0.0", f"--application={app}"])


def only_a_hook_changes(cli):
    old, new = ([o.account(), o.hook(o.job(container={"image": f"app:1.{n}"}))] for n in (0, 1))
    return Case(cli.inputs(old, new, app=healing()))


def an_operator(cli):
    for version, replaces in (("1.0.0", ""), ("1.1.0", "shop.v1.0.0")):
        install = {"deployments": [{"name": "shop", "spec": o.deployment("shop")["spec"]}]}
        spec = {"version": version, "replaces": replaces, "install": {"spec": install}}
        api = "operators.coreos.com/v1alpha1"
        csv = o.thing(api, "ClusterServiceVersion", f"shop.v{version}", spec=spec)
        write(f"bundles/{version}/manifests/csv.yaml", csv)
    return Case(["--source=bundles", "--from=1.0.0", "--to=1.1.0", "--namespace=demo"])


def a_subscription(cli):
    olm.two_channels()
    file = write("subscription.yaml", olm.subscription("1.1.0", installPlanApproval="Manual"))
    return Case(["--source=catalog.json", f"--subscription={file}", "--to=2.0.0"])


def a_cluster_extension(cli):
    olm.two_channels()
    file = write("extension.yaml", olm.extension("1.0.0"))
    return Case(["--source=catalog.json", f"--subscription={file}", "--to=1.1.0"])


def an_app_of_apps(cli):
    repo = Repository(cli)
    repo.app("operator", [o.crd()])
    repo.app("widgets", [o.widget()])
    live = write("live.yaml", [o.config_map("argocd-cm")])
    return Case(["--from=apps", "--to=apps", "--children", "--namespace=argocd", f"--live={live}"])


def an_operator_on_an_old_cluster(cli):
    return Case([*an_operator(cli).words, "--kube-version=1.30"])


WITH_PODS = [recreated_objects, left_overs, data, two_syncs, live_objects, under_a_set_and_a_parent]
WITHOUT_PODS = [
    stored_versions,
    an_old_kubectl,
    an_app_of_apps,
    a_subscription,
    a_cluster_extension,
    backups,
    only_a_hook_changes,
    under_a_rolling_sync,
    a_release_in_between,
    an_operator,
    an_operator_on_an_old_cluster,
]
