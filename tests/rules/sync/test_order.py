import pytest

from tests.support import objects as o
from tests.support.objects import HOOK, WAVE, changed, hook, wave

SMOKE = hook(o.job("smoke"), "PostSync")
CHAIN = [
    o.issuer("root"),
    o.certificate("ca", "root"),
    o.issuer("ca", ca="ca"),
    o.certificate("tls", "ca"),
]
OPERATOR = [o.service("operator"), o.deployment("operator")]
STORE = o.thing("external-secrets.io/v1", "SecretStore", "vault", spec={})
EXTERNAL = o.thing(
    "external-secrets.io/v1", "ExternalSecret", "creds", spec={"secretStoreRef": {"name": "vault"}}
)
USER = o.deployment(**o.mounts("creds"))
LATE_CLASS = o.storage_class(volumeBindingMode="WaitForFirstConsumer")


def test_a_last_wave_without_hooks_is_not_awaited(cli):
    plan = cli.plan([], CHAIN)
    assert (plan["verdict"], plan["patches"]) == ("safe", [])
    assert cli.plan([], CHAIN, "--always-waves").patches


def test_a_hook_makes_the_chain_need_waves(cli):
    plan = cli.plan([], [*CHAIN, SMOKE])
    assert plan.alarms == {("warning", "sync-order", "Issuer/ca")}
    assert plan.place("Issuer/root") <= plan.place("Certificate/ca") < plan.place("Issuer/ca")
    assert plan.finding("sync-order")["patched"]
    assert not cli.plan(CHAIN, [*CHAIN, SMOKE]).alarms


def test_a_race_is_a_blocker_without_retries(cli):
    app = changed(o.application(), spec__syncPolicy__retry={"limit": 0})
    assert cli.plan([], [*CHAIN, SMOKE], app=app)["verdict"] == "blocked"


GATEWAY = "gateway.networking.k8s.io/v1"
CREATOR = o.job("keys", {"args": ["create", "secret", "creds"]}, serviceAccountName="keys")
MANAGER = o.deployment("manager", serviceAccountName="manager")
METRICS = o.thing(
    "apiregistration.k8s.io/v1",
    "APIService",
    "v1.example.com",
    spec={
        "group": "example.com",
        "version": "v1",
        "groupPriorityMinimum": 1,
        "versionPriority": 1,
        "service": {"name": "operator", "namespace": "demo"},
    },
)
# What needs, what is needed, and the rest.
NEEDS = {
    "account": (o.deployment(serviceAccountName="web"), o.account(), []),
    "key": (o.deployment(container=o.reads("creds")), o.secret(password="a"), []),
    "init container": (
        o.deployment(initContainers=[{"name": "a", "image": "a", **o.reads("creds")}]),
        o.secret(password="a"),
        [],
    ),
    "projected": (
        o.deployment(
            volumes=[{"name": "a", "projected": {"sources": [{"configMap": {"name": "settings"}}]}}]
        ),
        o.config_map(a="b"),
        [],
    ),
    "priority": (
        o.deployment(priorityClassName="high"),
        o.thing("scheduling.k8s.io/v1", "PriorityClass", "high", value=1),
        [],
    ),
    "certificate": (USER, o.certificate("creds", "own"), []),
    "external secret": (USER, EXTERNAL, []),
    "sealed secret": (USER, o.thing("bitnami.com/v1alpha1", "SealedSecret", "creds", spec={}), []),
    "job that creates": (USER, CREATOR, o.rights("keys", "- secrets create")),
    "store": (EXTERNAL, STORE, []),
    "late claim": (
        o.claim(storageClassName="fast"),
        o.deployment(**o.mounts("data", "persistentVolumeClaim")),
        [wave(LATE_CLASS, -1)],
    ),
    "autoscaler": (o.autoscaler(), o.deployment(), []),
    "route": (
        o.thing(
            GATEWAY,
            "HTTPRoute",
            "web",
            spec={"rules": [{"backendRefs": [{"name": "web", "port": 80}]}]},
        ),
        o.service(),
        [],
    ),
    "api service": (METRICS, OPERATOR[1], OPERATOR[:1]),
    "controller": (
        o.issuer("own"),
        MANAGER,
        o.rights("manager", "cert-manager.io issuers/status update"),
    ),
    "call": (
        o.job(container={"env": [{"name": "URL", "value": "pg://operator:80/a"}]}),
        OPERATOR[1],
        OPERATOR[:1],
    ),
    "webhook": (o.widget(), OPERATOR[1], [o.crd(), o.webhook(), OPERATOR[0]]),
}


@pytest.mark.parametrize("edge", NEEDS)
def test_a_need_in_a_later_wave_fails_and_is_cured(cli, edge):
    dependent, needed, rest = NEEDS[edge]
    first, second = (f"{body['kind']}/{body['metadata']['name']}" for body in (needed, dependent))
    late = [dependent, wave(needed, 1), *rest]
    plan = cli.plan([], late)
    assert plan.alarms == {("blocker", "sync-order", second)}
    assert plan.place(first) <= plan.place(second)
    assert plan.finding("sync-order")["patched"]
    # A claim that binds late and its pod each need the other, so they must share a wave.
    ordered = [wave(dependent, 1 if edge == "late claim" else 2), wave(needed, 1)]
    assert not cli.plan([], [*ordered, *(wave(body, 0) for body in rest)]).alarms
    assert not cli.plan(late, late).alarms


def test_a_long_running_caller_retries(cli):
    caller = o.deployment(container={"env": [{"name": "URL", "value": "http://operator.demo.svc"}]})
    assert not cli.plan([], [caller, *(wave(body, 1) for body in OPERATOR)]).alarms


def test_a_job_that_makes_a_services_certificate_does_not_call_it(cli):
    words = {"args": ["--host=web.demo.svc", "--secret-name=creds"]}
    setup = [o.job("keys", words, serviceAccountName="keys"), *o.rights("keys", "- secrets create")]
    assert not cli.plan([], [*map(hook, setup), o.service(), USER]).alarms


@pytest.mark.parametrize(
    "exemption",
    [
        {"failurePolicy": "Ignore"},
        {"objectSelector": {"matchLabels": {"checked": "yes"}}},
        {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "other"}}},
    ],
)
def test_a_webhook_orders_only_what_it_can_refuse(cli, exemption):
    rest = [o.crd(), o.widget(), *OPERATOR]
    assert cli.plan([], [o.webhook(), *rest]).patches == {"Widget/widget": {WAVE: "1"}}
    assert not cli.plan([], [o.webhook(**exemption), *rest]).alarms


def test_a_conversion_webhook_orders_objects_of_other_versions(cli):
    client = {"clientConfig": {"service": {"name": "operator", "namespace": "demo", "port": 80}}}
    crd = changed(
        o.crd(versions=("v1", "v2")), spec__conversion={"strategy": "Webhook", "webhook": client}
    )
    assert cli.plan([], [crd, *OPERATOR, o.widget(version="v2")]).patches == {
        "Widget/widget": {WAVE: "1"}
    }
    assert not cli.plan([], [crd, *OPERATOR, o.widget()]).alarms


def test_a_kind_that_an_operator_installs_skips_the_dry_run(cli):
    installer = [
        MANAGER,
        *o.rights(
            "manager",
            "apiextensions.k8s.io customresourcedefinitions create",
            "example.com widgets update",
        ),
    ]
    plan = cli.plan([], [*installer, o.widget()])
    assert plan.patches == {
        "Widget/widget": {WAVE: "1", o.OPTIONS: "SkipDryRunOnMissingResource=true"}
    }
    assert not cli.plan([], [*installer, o.widget()], live=[o.crd()]).alarms


def test_few_prerequisites_move_before_many_dependants(cli):
    many = [o.widget(f"widget-{number}") for number in range(40)]
    assert set(cli.plan([], [o.crd(), o.webhook(), *OPERATOR, *many]).patches) == {
        "Deployment/operator"
    }


def test_an_operators_own_configuration_is_not_put_after_it(cli):
    operator = [o.service("operator"), o.deployment("operator", serviceAccountName="operator")]
    reading = o.rights("operator", "example.com widgets get update")
    plan = cli.plan([], [o.crd(), o.widget(), *operator, *reading], "--always-waves")
    assert plan.place("Widget/widget") <= plan.place("Deployment/operator")


def test_a_migration_moves_and_still_runs_before_the_workload(cli):
    migration = o.noted(o.job(serviceAccountName="web"), {"helm.sh/hook": "pre-upgrade"})
    new = [o.account(), migration, o.deployment(), o.config_map(a="b")]
    plan = cli.plan([], new)
    assert plan.alarms == {("blocker", "hook-ordering", "Job/migrate")}
    assert plan.patches == {
        "ServiceAccount/web": {WAVE: "-1"},
        "Job/migrate": {HOOK: "Sync", WAVE: "-1"},
    }
    assert not cli.plan([o.account()], new).alarms


def test_a_hook_needs_a_key_that_only_this_sync_adds(cli):
    migration = hook(o.job(container=o.reads("creds", "token")))
    plan = cli.plan([o.secret(password="a")], [o.secret(password="a", token="b"), migration])
    assert plan.alarms == {("blocker", "hook-ordering", "Job/migrate")}


def test_a_cycle_is_told_link_by_link(cli):
    cycle = [o.issuer("a", ca="b"), o.certificate("b", "c"), o.issuer("c", ca="d")]
    cycle.append(o.certificate("d", "a"))
    plan = cli.plan([], cycle)
    assert plan.alarms == {("blocker", "dependency-cycle", "Issuer/a")}
    assert plan.finding("dependency-cycle")["evidence"].split(". ") == [
        "`Issuer demo/a` signs with `Secret demo/b`, which `Certificate demo/b` makes",
        "`Certificate demo/b` is signed by `Issuer demo/c`",
        "`Issuer demo/c` signs with `Secret demo/d`, which `Certificate demo/d` makes",
        "`Certificate demo/d` is signed by `Issuer demo/a`.",
    ]
    assert not cli.plan([], cycle, live=[o.secret("d")]).alarms


def test_a_prune_ahead_of_its_user(cli):
    old = [o.secret(password="a"), wave(USER, 1)]
    plan = cli.plan(old, [wave(o.deployment(), 1)])
    assert plan.alarms == {("warning", "prune-order", "Secret/creds")}
    assert plan["application_patch"] == {
        "spec": {"syncPolicy": {"syncOptions": ["PruneLast=true"]}}
    }
    assert not cli.plan([o.secret(password="a"), USER], [o.deployment()]).alarms


def test_an_operator_pruned_with_objects_that_it_must_release(cli):
    held = changed(o.widget(), metadata__finalizers=["example.com/cleanup"])
    operator = [MANAGER, *o.rights("manager", "example.com widgets/status update")]
    plan = cli.plan([o.crd(), held, *operator], [o.crd()])
    assert plan.alarms == {("blocker", "prune-order", "Deployment/manager")}
    assert "kubectl -n demo delete widget.example.com/widget --ignore-not-found" in plan.commands
    assert not cli.plan([o.crd(), wave(held, 1), *operator], [o.crd()]).alarms


def test_what_waits_for_a_person(cli):
    paused = changed(o.deployment(), spec__paused=True)
    assert cli.plan([], [paused, SMOKE]).alarms == {("warning", "sync-order", "Deployment/web")}
    assert not cli.plan([], [paused]).alarms
    guarded = o.noted(o.config_map(a="b"), {o.OPTIONS: "Prune=confirm"})
    assert cli.plan([guarded, paused], [paused]).alarms == {
        ("warning", "prune-order", "ConfigMap/settings")
    }


@pytest.mark.parametrize(
    ("key", "wrong", "right"),
    [
        (HOOK, "Presync", "SyncFail"),
        ("helm.sh/hook", "preinstall", "pre-rollback"),
        (WAVE, "1.5", "+01"),
        (o.OPTIONS, "Replace=True", "Own=1"),
    ],
)
def test_an_annotation_that_argo_cd_passes_over(cli, key, wrong, right):
    assert cli.plan([], [o.noted(o.job(), {key: wrong})]).alarms == {
        ("warning", "annotation-ignored", "Job/migrate")
    }
    assert not cli.plan([], [o.noted(o.job(), {key: right})]).alarms


def helm_hook(body, phase="post-install", **more):
    return o.noted(
        body,
        {
            "helm.sh/hook": phase,
            **{f"helm.sh/hook-{k.replace('_', '-')}": v for k, v in more.items()},
        },
    )


def test_hooked_namespaces_become_ordinary_and_keep_their_order(cli):
    new = [
        o.deployment(),
        o.crd(),
        helm_hook(o.namespace("team")),
        helm_hook(o.widget(), weight="1"),
    ]
    plan = cli.plan(new, new)
    assert ("blocker", "hook-deletes-resource", "Namespace/team") in plan.alarms
    assert all(
        patch["helm.sh/hook"] is None and HOOK not in patch for patch in plan.patches.values()
    )
    assert plan.place("Deployment/web") < plan.place("Namespace/team") < plan.place("Widget/widget")
    assert not plan.finding("hook-deletes-resource")["new"]


def test_a_hook_that_serves_only_hooks_is_fine(cli):
    creds = helm_hook(o.secret(password="a"), "pre-install", delete_policy="hook-succeeded")
    migration = hook(o.job(container=o.reads("creds")))
    assert not cli.plan([], [creds, migration]).alarms
    plan = cli.plan([], [creds, migration, USER])
    assert plan.alarms == {("blocker", "hook-deletes-resource", "Secret/creds")}
    assert plan.place("Secret/creds") <= plan.place("Job/migrate") < plan.place("Deployment/web")


def test_a_test_hook_is_never_applied(cli):
    assert not cli.plan([], [o.deployment(), helm_hook(o.namespace("scratch"), "test")]).alarms
    plan = cli.plan([], [USER, helm_hook(o.secret(password="a"), "test")])
    assert plan.alarms == {("blocker", "dangling-reference", "Deployment/web")}


def test_a_webhook_that_blocks_its_own_pods(cli):
    plan = cli.plan([], [*OPERATOR, o.webhook("pods", "")])
    assert plan.alarms == {
        ("blocker", "webhook-deadlock", "ValidatingWebhookConfiguration/admission")
    }
    spared = {"matchExpressions": [{"key": "app", "operator": "NotIn", "values": ["operator"]}]}
    assert not cli.plan([], [*OPERATOR, o.webhook("pods", "", objectSelector=spared)]).alarms


def test_a_webhook_that_outlives_its_back_end(cli):
    plan = cli.plan(OPERATOR, [o.config_map(a="b")], live=[o.webhook()])
    assert (
        "blocker",
        "webhook-deadlock",
        "ValidatingWebhookConfiguration/admission",
    ) in plan.alarms
    assert not cli.plan([*OPERATOR, o.webhook()], [o.config_map(a="b")]).alarms


def exposed(name):
    return o.service(name, type="NodePort", ports=[{"port": 80, "nodePort": 30080}])


def agent(name):
    return o.workload("DaemonSet", name, {"ports": [{"containerPort": 9100}]}, hostNetwork=True)


@pytest.mark.parametrize("make", [exposed, agent, o.ingress])
def test_a_successor_collides_only_if_the_old_one_stays(cli, make):
    def conflicts(**more):
        return "name-conflict" in str(cli.plan([make("web")], [make("web-new")], **more).alarms)

    assert not conflicts()
    assert conflicts(app=o.application(options=["PruneLast=true"]))
    assert conflicts(app=o.application(prune=False))


def test_an_init_container_that_waits_for_a_later_job(cli):
    def waiting(line):
        return o.deployment(initContainers=[{"name": "wait", "image": "a:1", "args": line.split()}])

    late = hook(o.job("migrate"), "PostSync")
    for line in ("job-wr migrate", "wait --for=condition=complete job/migrate"):
        plan = cli.plan([], [waiting(line), late])
        assert plan.alarms == {("warning", "sync-order", "Deployment/web")}
        assert plan.patches["Job/migrate"][HOOK] == "Sync"
    assert not cli.plan([], [waiting("manage.py migrate"), late]).alarms
    assert not cli.plan([late], [waiting("job migrate"), late]).alarms  # The last one is there.


def test_two_jobs_that_share_their_rights_and_names(cli):
    """One makes the certificate before the sync, and the other injects it afterwards."""
    grants = ("- secrets create", "admissionregistration.k8s.io * update")
    rights = [hook(part, "PreSync") for part in o.rights("certs", *grants)]
    shared = {"container": {"args": ["--secret=creds", "--for=admission"]}}
    make, inject = (
        o.job(name, **shared, serviceAccountName="certs") for name in ("make", "inject")
    )
    rest = [*rights, USER, o.webhook(to="web"), o.service()]
    assert not cli.plan([], [*rest, hook(make), hook(inject, "PostSync")]).alarms
    assert cli.plan([], [*rest, hook(make)]).alarms == {("warning", "hook-ordering", "Job/make")}
    late = [hook(make, "PostSync"), hook(inject, "PostSync")]
    assert cli.plan([], rest + late).alarms == {("warning", "sync-order", "Deployment/web")}


def test_the_names_for_a_certificate_are_no_call(cli):
    for hosts, calls in (("web,web.demo.svc", False), ("web.demo.svc,db.demo.svc", True)):
        job = hook(o.job(container={"args": [f"--host={hosts}"]}))
        assert bool(cli.plan([], [job, o.service(), o.deployment()]).alarms) == calls


def test_a_job_that_installs_crds_does_not_install_every_kind(cli):
    rights = o.rights("crds", "apiextensions.k8s.io customresourcedefinitions create")
    installer = [*map(hook, rights), hook(o.job(serviceAccountName="crds")), o.widget()]
    assert not cli.plan([], installer).alarms
    user = [*o.rights("web", "example.com widgets get"), o.deployment(serviceAccountName="web")]
    assert cli.plan([], installer + user).alarms == {("warning", "sync-order", "Widget/widget")}
