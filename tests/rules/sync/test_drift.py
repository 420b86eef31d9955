import pytest

from tests.support import objects as o
from tests.support.cli import write
from tests.support.objects import changed

RESPECT = "RespectIgnoreDifferences=true"
SSA = o.application(options=["ServerSideApply=true"])
WEB = o.deployment()


def ignored(plan):
    return {
        entry["name"]: entry.get("jsonPointers") or entry["jqPathExpressions"]
        for entry in plan["application_edits"]["add_ignores"]
    }


def test_a_random_password_is_ignored_narrowly(cli):
    old, new, again = ([o.secret(user="app", password=word)] for word in "abc")
    theirs = {"kind": "Secret", "name": "creds", "jsonPointers": ["/metadata/labels"]}
    plan = cli.plan(
        old, new, again=again, app=o.application(options=["CreateNamespace=true"], ignores=[theirs])
    )
    assert ignored(plan) == {"creds": ["/data/password", "/stringData/password"]}
    patch = plan["application_patch"]["spec"]
    assert patch["ignoreDifferences"][0] == theirs
    assert patch["syncPolicy"]["syncOptions"] == ["CreateNamespace=true", RESPECT]
    assert not cli.plan(old, new, again=new).alarms


def test_an_added_field_or_a_checksum_is_never_ignored(cli):
    def render(word):
        return [
            o.secret(token=word),
            changed(WEB, spec__template__metadata__annotations={"checksum/secret": word}),
        ]

    plan = cli.plan([o.secret(), WEB], render("a"), again=render("b"))
    assert len(plan.alarms) == 2
    assert plan["application_patch"] is None


def test_a_certificate_and_its_bundles_go_together_or_not_at_all(cli):
    def render(word):
        return [
            o.secret("tls", **{"tls.crt": word}),
            changed(o.webhook(), webhooks__0__clientConfig__caBundle=word * 4),
        ]

    plan = cli.plan(render("a"), render("b"), again=render("c"))
    assert ignored(plan)["admission"] == [".webhooks[]?.clientConfig.caBundle"]
    assert all(finding["patched"] for finding in plan["findings"])
    assert ignored(cli.plan(render("a")[:1], render("b"), again=render("c"))) == {}


FILLER = [
    o.deployment(serviceAccountName="web", **o.mounts("creds")),
    *o.rights("web", "- secrets update"),
]


@pytest.mark.parametrize(
    ("old", "new", "client_side", "server_side"),
    [
        ({}, {}, False, False),
        ({"data": {}}, {"data": {}}, False, False),
        ({"data": {"key": ""}}, {"data": {"key": ""}}, True, True),
        ({}, {"data": None}, True, False),
        ({"data": {}}, {}, True, False),
    ],
)
def test_a_secret_that_a_controller_fills(cli, old, new, client_side, server_side):
    sides = [[{**o.secret(), **data}, *FILLER] for data in (old, new)]
    assert ignored(cli.plan(*sides)) == ({"creds": ["/data"]} if client_side else {})
    assert bool(cli.plan(*sides, app=SSA).alarms) == server_side
    assert not cli.plan(*(side[:2] for side in sides)).alarms


def injected(**client):
    body = o.noted(o.webhook(), {"cert-manager.io/inject-ca-from": "demo/tls"})
    body["webhooks"][0]["clientConfig"].update(client)
    return [body]


def test_an_injected_bundle(cli):
    absent, placeholder = injected(), injected(caBundle="Cg==")
    assert not cli.plan(absent, absent).alarms
    for old, new in (
        (absent, placeholder),
        (absent, injected(caBundle=None)),
        (placeholder, absent),
    ):
        assert cli.plan(old, new).finding("controller-owned-field")["patched"]
    assert not cli.plan(placeholder, absent, app=SSA).alarms


def test_replace_gives_way_to_server_side_apply(cli):
    objects = [*injected(), o.huge_crd()]
    plan = cli.plan(
        objects, objects, app=o.application(options=["Replace=true", "CreateNamespace=true"])
    )
    assert plan["application_patch"] == {
        "spec": {"syncPolicy": {"syncOptions": ["CreateNamespace=true"]}}
    }
    assert list(plan.patches.values()) == [{o.OPTIONS: "ServerSideApply=true"}]


def test_replicas_beside_an_autoscaler(cli):
    assert ignored(cli.plan([WEB], [changed(WEB, spec__replicas=2), o.autoscaler()])) == {
        "web": ["/spec/replicas"]
    }
    assert not cli.plan([WEB], [WEB, o.autoscaler()]).alarms


@pytest.mark.parametrize(
    "field",
    [
        {"jsonPointers": ["/data/index"]},
        {"jqPathExpressions": [".data.index"]},
        {"jqPathExpressions": ['.data[] | select(. == "seed")']},
    ],
)
def test_an_ignore_must_be_respected(cli, field):
    entry, objects = {"kind": "ConfigMap", **field}, [o.config_map(index="seed")]
    plan = cli.plan(objects, objects, app=o.application(ignores=[entry]))
    assert plan["application_edits"]["add_options"] == [RESPECT]
    assert not cli.plan(
        objects, objects, app=o.application(options=[RESPECT], ignores=[entry])
    ).alarms
    assert not cli.plan([], [o.config_map(other="a")], app=o.application(ignores=[entry])).alarms


def test_a_patch_that_would_freeze_a_change_is_dropped(cli):
    entry = {"kind": "ConfigMap", "jsonPointers": ["/data"]}
    old, new = [o.config_map(a="1")], [o.config_map(a="2"), o.huge_crd()]
    plan = cli.plan(old, new, app=o.application(ignores=[entry]))
    assert plan["application_patch"] is None
    assert not plan.finding("ignore-not-respected")["patched"]
    assert plan.finding("too-large-to-apply")["patched"]
    frozen = cli.plan(old, new[:1], app=o.application(options=[RESPECT], ignores=[entry]))
    assert frozen.alarms == {("warning", "apply-diverges", "ConfigMap/settings")}


def budget(app):
    spec = {"maxUnavailable": 1, "selector": {"matchLabels": {"app": app}}}
    return o.thing("policy/v1", "PodDisruptionBudget", "web", spec=spec)


@pytest.mark.parametrize(
    ("argocd", "is_frozen"),
    [
        ("2.14", True),
        ("3.3", True),
        ("3.3.12", True),
        ("3.3.13", False),
        ("v3.4.4+abc", True),
        ("3.4.5", False),
        ("3.5", False),
    ],
)
def test_the_option_is_not_added_where_it_keeps_a_budgets_old_selector(cli, argocd, is_frozen):
    entry = {"kind": "ConfigMap", "jsonPointers": ["/data/a"]}
    old, new = ([o.config_map(a="1"), budget(app)] for app in ("old", "new"))
    flag = f"--argocd-version={argocd}"
    plan = cli.plan(old, new, flag, app=o.application(ignores=[entry]))
    found = plan.finding("ignore-not-respected")
    assert (plan["application_patch"] is None, found["patched"]) == (is_frozen, not is_frozen)
    assert ("`spec.selector.matchLabels.app` of" in found["fix"]) == is_frozen
    already = cli.plan(old, new, flag, app=o.application(options=[RESPECT], ignores=[entry]))
    assert bool(already.alarms) == is_frozen


def test_the_patch_says_what_it_will_freeze_later(cli):
    entry = {"kind": "ConfigMap", "jsonPointers": ["/data/a"]}
    same = [o.config_map(a="1"), budget("web")]
    plan = cli.plan(same, same, "--argocd-version=3.3.6", app=o.application(ignores=[entry]))
    found = plan.finding("ignore-not-respected")
    assert found["patched"] and "`data.a` of" in found["fix"]
    assert "`spec.selector` of `PodDisruptionBudget demo/web`" in found["fix"]


def test_an_ignored_field_freezes_its_list_unless_that_is_merged_by_key(cli):
    def plan(make, expression, **entry):
        ignores = [{**entry, "jqPathExpressions": [expression]}]
        app = o.application(options=[RESPECT], ignores=ignores)
        return cli.plan([make("1")], [make("2")], app=app)

    frozen = plan(
        lambda n: o.widget(routes=[{"weight": 1, "host": f"h{n}"}]),
        ".spec.routes[].weight",
        group="example.com",
        kind="Widget",
    )
    assert frozen.alarms == {("warning", "apply-diverges", "Widget/widget")}
    merged = plan(
        lambda n: o.deployment(container={"image": f"web:1.{n}", "workingDir": "/a"}),
        ".spec.template.spec.containers[].workingDir",
        group="apps",
        kind="Deployment",
    )
    assert not merged.alarms


def test_an_ignore_that_matches_nothing(cli):
    def plan(**entry):
        return cli.plan(
            [], [o.service()], app=o.application(ignores=[{"jsonPointers": ["/a"], **entry}])
        )

    assert (
        'group: ""' in plan(group="core", kind="Service").finding("ignore-matches-nothing")["fix"]
    )
    assert not plan(group="*", kind="Service")["findings"]


def test_jq_that_does_not_parse_is_named(cli):
    app = o.application(ignores=[{"kind": "Service", "jqPathExpressions": [".a | ("]}])
    assert "not valid jq" in cli.error("plan", *cli.inputs([], [o.service()], app=app))


DNS = [{"name": "tcp", "port": 53}, {"name": "udp", "port": 53, "protocol": "UDP"}]


@pytest.mark.parametrize(
    ("old", "diverging", "fine"),
    [
        (o.deployment(serviceAccountName="own"), WEB, o.deployment(serviceAccountName="default")),
        (
            o.service(clusterIP="None"),
            o.service(),
            o.service(clusterIP="None", sessionAffinity="None"),
        ),
        (o.secret(a="1", b="2"), o.secret(a="1"), o.secret(a="1", b="3")),
        (
            o.service(ports=DNS[:1]),
            o.service(ports=DNS),
            o.service(ports=[DNS[0], {**DNS[1], "port": 54}]),
        ),
        (WEB, changed(WEB, spec__replica=2), changed(WEB, spec__replicas=2)),
    ],
)
def test_apply_diverges(cli, old, diverging, fine):
    assert {rule for _, rule, _ in cli.plan([old], [diverging]).alarms} == {"apply-diverges"}
    assert not cli.plan([old], [fine]).alarms


def test_of_many_shared_list_keys_the_first_is_named_on_every_run(cli):
    ports = [
        {"name": f"{protocol.lower()}-{port}", "port": port, "protocol": protocol}
        for port in range(100, 160)
        for protocol in ("TCP", "UDP")
    ]
    plan = cli.plan([o.service(ports=ports[::2])], [o.service(ports=ports)])
    assert "several have `100`" in plan.finding("apply-diverges")["message"]


def test_a_dropped_account_name_still_points_at_the_pruned_account(cli):
    old = [o.account(), o.deployment(serviceAccountName="web")]
    assert ("blocker", "dangling-reference", "Deployment/web") in cli.plan(old, [WEB]).alarms


def test_duplicates_collide_once_the_namespace_is_filled_in(cli):
    def pair(namespace):
        return [o.config_map(a="1"), changed(o.config_map(a="2"), metadata__namespace=namespace)]

    assert (
        "differ in `data.a`" in cli.plan([], pair("demo")).finding("duplicate-resource")["message"]
    )
    assert not cli.plan([], pair("other")).alarms


def test_an_api_key_is_not_taken_for_a_certificates(cli):
    def render(word):
        return [o.secret("a", **{"api-key": word}), o.secret("b", **{"secret-key": word})]

    assert set(ignored(cli.plan(render("1")[:1], render("2"), again=render("3")))) == {"a", "b"}


@pytest.mark.needs("helm")
def test_a_value_that_turns_random_is_new(cli):
    for version, value in enumerate(["fixed", "{{ randAlphaNum 24 }}", "{{ randAlphaNum 25 }}"]):
        write(
            f"v{version}/Chart.yaml", {"apiVersion": "v2", "name": "a", "version": f"{version}.0.0"}
        )
        write(f"v{version}/templates/secret.yaml", o.secret(password=value))
    assert cli.json("--from=v0", "--to=v1").finding("render-nondeterministic")["new"]
    assert not cli.json("--from=v1", "--to=v2").finding("render-nondeterministic")["new"]


def test_fields_that_the_control_plane_fills(cli):
    selectors = {"clusterRoleSelectors": [{"matchLabels": {"a": "b"}}]}
    role = o.thing(f"{o.RBAC}/v1", "ClusterRole", "all", aggregationRule=selectors)
    ends = o.thing("v1", "Endpoints", "web", subsets=[])
    declared = [{**role, "rules": []}, o.service(), ends]
    assert set(ignored(cli.plan(declared, declared))) == {"all", "web"}
    left_out = [role, changed(o.service(), spec__selector=None), ends]
    assert not cli.plan(left_out, left_out).alarms


@pytest.mark.parametrize(("step", "is_ignored"), [(".env[]?", True), (".env[]", False)])
def test_a_jq_expression_that_fails_halfway_ignores_nothing(cli, step, is_ignored):
    def render(seed):
        first = {"name": "a", "image": "a:1", "env": [{"name": "SEED", "value": seed}]}
        return [o.deployment(containers=[first, {"name": "b", "image": "b:1"}])]

    expression = f'.spec.template.spec.containers[]{step} | select(.name == "SEED") | .value'
    entry = {"group": "apps", "kind": "Deployment", "jqPathExpressions": [expression]}
    app = o.application(options=[RESPECT], ignores=[entry])
    plan = cli.plan([], render("one"), again=render("two"), app=app)
    assert ("render-nondeterministic" not in {f["rule"] for f in plan["findings"]}) == is_ignored
