"""Admission policies: Kubernetes' own, Kyverno's in CEL, and the others, which are only named."""

import time

import pytest

from planner.kube import kinds
from planner.rehearsal.control_plane import control_plane
from tests.support import objects as o
from tests.support.cli import write
from tests.support.gitops import findings

API, RULE = f"{kinds.ADMISSION}/v1", "admission-denied"
KEEP = o.config_map("keep")
WEB, NEWER = o.deployment(), o.deployment(container={"image": "app:1.1"})
LATEST = o.deployment(container={"image": "app:latest"})
PINNED = "object.spec.template.spec.containers.all(c, !c.image.endsWith(':latest'))"
DEMO = o.changed(o.namespace("demo"), metadata__labels={"tier": "prod"})


def about(resource="deployments", operations=("CREATE", "UPDATE"), **more):
    rule = {"apiGroups": ["*"], "apiVersions": ["*"], "resources": [resource]}
    return {"resourceRules": [{**rule, "operations": list(operations)}], **more}


def policy(expression=PINNED, match=None, bound=None, **spec):
    checks = [{"expression": expression, "message": "Pin it."}]
    spec = {"matchConstraints": match or about(), "validations": checks, **spec}
    binding = {"policyName": "pinned", "validationActions": ["Deny"], **(bound or {})}
    return [
        o.thing(API, "ValidatingAdmissionPolicy", "pinned", spec=spec),
        o.thing(API, "ValidatingAdmissionPolicyBinding", "pinned", spec=binding),
    ]


def severity(plan):
    return next((found for found, rule, _ in plan.alarms if rule == RULE), None)


def tier(name):
    return about(namespaceSelector={"matchLabels": {"tier": name}})


def with_params(tag, action="Deny"):
    reference = {"name": "tags", "namespace": "demo", "parameterNotFoundAction": action}
    own = policy(
        "!variables.image.endsWith(params.data.banned)",
        bound={"paramRef": reference},
        paramKind={"apiVersion": "v1", "kind": "ConfigMap"},
        variables=[
            {"name": "unused", "expression": "object.spec.absent"},
            {"name": "image", "expression": "object.spec.template.spec.containers[0].image"},
        ],
    )
    return own + ([o.config_map("tags", banned=tag)] if tag else [])


def when(expression):
    return policy(matchConditions=[{"name": "when", "expression": expression}])


#: The cluster's objects, and whether they deny the change from `WEB` to `LATEST`.
CASES = {
    "denies": (policy(), True),
    "only-warns": (policy(bound={"validationActions": ["Warn"]}), False),
    "has-no-binding": (policy()[:1], False),
    "another-kind": (policy(match=about("statefulsets")), False),
    "only-on-creation": (policy(match=about(operations=["CREATE"])), False),
    "this-namespace": (policy(match=tier("prod")), True),
    "another-namespace": (policy(match=tier("dev")), False),
    "binding-for-other-labels": (
        policy(bound={"matchResources": {"objectSelector": {"matchLabels": {"a": "b"}}}}),
        False,
    ),
    "excluded": (policy(match=about(excludeResourceRules=about()["resourceRules"])), False),
    "condition-holds": (when("request.name == 'web' && request.operation == 'UPDATE'"), True),
    "condition-fails": (when("object.metadata.name == 'api'"), False),
    "reads-the-namespace": (policy("namespaceObject.metadata.labels.tier == 'prod'"), False),
    "parameters-deny": (with_params(":latest"), True),
    "parameters-allow": (with_params(":edge"), False),
    "reads-the-old-object": (policy("object.spec.template == oldObject.spec.template"), True),
    "reads-defaults": (
        policy(
            "object.spec.replicas == 1 && has(object.spec.template.spec.containers[0].resources)"
        ),
        False,
    ),
    "an-error-is-ignored": (policy("object.spec.paused == true", failurePolicy="Ignore"), False),
}


@pytest.mark.parametrize("name", CASES)
def test_a_policy_of_the_cluster(cli, name):
    live, denies = CASES[name]
    plan = cli.plan([WEB], [LATEST], live=[DEMO, *live])
    assert severity(plan) == ("blocker" if denies else None)
    assert not denies or "`Pin it`" in str(plan.finding(RULE))


@pytest.mark.needs("etcd", "kube-apiserver", "kubectl")
def test_a_real_server_gives_the_same_answers():
    """Each case has a Namespace of its own, and a last policy shows that all are in force."""
    with control_plane(controllers=False) as plane:

        def create(body, home=""):
            group = "/api/v1" if body["apiVersion"] == "v1" else f"/apis/{body['apiVersion']}"
            plural = kinds.plural((body["apiVersion"].rpartition("/")[0], body["kind"]))
            path = f"{group}{f'/namespaces/{home}' if home else ''}/{plural}"
            assert (answer := plane.http.post(path, json=body)).ok, answer.text

        def denies(home):
            path = f"/apis/apps/v1/namespaces/{home}/deployments/web?dryRun=All"
            return not plane.http.put(path, json=LATEST).ok

        cases = {**CASES, "last": CASES["parameters-deny"]}
        for name, (objects, _) in cases.items():
            create(o.changed(DEMO, metadata__name=name))
            create(WEB, name)
            for body in objects:
                if body["kind"] == "ConfigMap":
                    create(body, name)
                    continue
                if "policyName" in body["spec"]:
                    here = {"matchLabels": {"kubernetes.io/metadata.name": name}}
                    body = o.changed(
                        body, spec__policyName=name, spec__matchResources__namespaceSelector=here
                    )
                if "paramRef" in body["spec"]:
                    body = o.changed(body, spec__paramRef__namespace=name)
                create(o.changed(body, metadata__name=name))
        for _ in range(100):
            if (said := {name: denies(name) for name in cases})["last"]:
                break
            time.sleep(0.2)
        time.sleep(1)
        said = {name: denies(name) for name in cases}
    assert said == {name: expected for name, (_, expected) in cases.items()}


MUTATING = {**o.webhook("deployments", "apps"), "kind": "MutatingWebhookConfiguration"}


@pytest.mark.parametrize(
    ("live", "words"),
    [
        (policy(match=tier("prod")), "the labels of its Namespace"),
        (with_params(None), "its parameters"),
        (when("request.userInfo.username != 'admin'"), "the account that Argo CD uses"),
        (policy("authorizer.path('/').check('get').allowed()"), "it uses `authorizer`"),
        (policy("object.spec.paused == true"), "the cluster fills that in"),
        (policy("false"), "today's version runs and breaks the policy too"),
        ([*policy(), MUTATING], "changes it first"),
    ],
)
def test_what_is_not_seen_makes_it_a_warning(cli, live, words):
    plan = cli.plan([WEB], [LATEST], live=live)
    assert severity(plan) == "warning" and words in str(plan.finding(RULE))


def test_an_object_that_does_not_change_is_not_judged(cli):
    assert not cli.plan([LATEST], [LATEST, KEEP], live=policy()).alarms


@pytest.mark.parametrize(("new", "expected"), [(LATEST, "blocker"), (NEWER, None)])
def test_a_policy_on_pods_judges_the_pods_of_a_workload(cli, new, expected):
    live = policy(PINNED.replace("spec.template.", ""), about("pods"))
    plan = cli.plan([WEB], [new], live=live)
    assert severity(plan) == expected and (not expected or "denies its pods" in str(plan))


@pytest.mark.parametrize(("prune", "expected"), [(True, "blocker"), (False, None)])
def test_a_policy_on_deletion_judges_a_prune(cli, prune, expected):
    live = policy("oldObject.metadata.name != 'web'", about(operations=["DELETE"]))
    plan = cli.plan([KEEP, WEB], [KEEP], live=live, app=o.application(prune=prune))
    assert severity(plan) == expected


def test_a_message_made_from_a_secret_is_not_shown(cli):
    live = policy(match=about("secrets"))
    check = {"expression": "size(object.data) == 0", "messageExpression": "object.data.key + '!'"}
    live[0] = o.changed(live[0], spec__validations=[check])
    plan = cli.plan([KEEP], [KEEP, o.secret(key="a")], live=live)
    assert severity(plan) == "blocker" and "YQ==" not in str(plan)


@pytest.mark.parametrize(("wave", "expected"), [(-1, "blocker"), (0, "warning")])
def test_a_policy_that_the_same_sync_brings(cli, wave, expected):
    assert severity(cli.plan([WEB], [LATEST, *(o.wave(one, wave) for one in policy())])) == expected


@pytest.mark.parametrize(("wave", "expected"), [(-1, None), (0, "warning")])
def test_a_policy_that_the_same_sync_loosens(cli, wave, expected):
    looser = [o.wave(one, wave) for one in policy("true")]
    assert severity(cli.plan([WEB, *policy()], [LATEST, *looser])) == expected


@pytest.mark.parametrize(("live", "expected"), [(LATEST, "warning"), (WEB, None)])
def test_a_new_policy_is_tried_on_live_objects(cli, live, expected):
    assert severity(cli.plan([KEEP], [KEEP, *policy()], live=[live])) == expected


@pytest.mark.parametrize("is_denied", [True, False])
@pytest.mark.parametrize(
    ("old", "new"), [([], policy()), (with_params(":edge"), with_params(":latest"))]
)
def test_a_new_policy_is_tried_on_the_other_applications(repo, old, new, is_denied):
    repo.app("platform", [KEEP, *old])
    repo.app("shop", [LATEST if is_denied else WEB])
    repo.branch()
    write("platform/all.yaml", [KEEP, *new])
    expected = {("platform", "blocker", RULE, "Deployment/web")} if is_denied else set()
    assert findings(repo.report()) == expected


@pytest.mark.parametrize(("cluster", "verdict"), [("in-cluster", "blocked"), ("west", "safe")])
def test_the_policy_may_be_another_applications(repo, cluster, verdict):
    repo.app("platform", with_params(":latest"), destination={"name": cluster, "namespace": "demo"})
    repo.app("shop", [WEB])
    repo.branch()
    write("shop/all.yaml", [LATEST])
    assert repo.report()["verdict"] == verdict


def cluster_policy(action="Enforce", validate=None, **rule):
    validate = validate or {"cel": {"expressions": [{"expression": PINNED}]}}
    match = {"any": [{"resources": {"kinds": ["apps/v1/Deployment"]}}]}
    rules = [{"name": "pin", "match": match, "validate": validate, **rule}]
    spec = {"validationFailureAction": action, "rules": rules}
    return o.thing("kyverno.io/v1", "ClusterPolicy", "pinned", spec=spec)


def validating(expression=PINNED, **spec):
    spec = {**policy(expression)[0]["spec"], **spec}
    return o.thing("policies.kyverno.io/v1", "ValidatingPolicy", "pinned", spec=spec)


def exception(name="web", rule="pin", **spec):
    spec["match"] = {"any": [{"resources": {"kinds": ["Deployment"], "names": [name]}}]}
    spec["exceptions"] = [{"policyName": "pinned", "ruleNames": [rule]}]
    return o.thing("kyverno.io/v2", "PolicyException", "web", spec=spec)


def exception_in_cel(name="web"):
    conditions = [{"name": "own", "expression": f"object.metadata.name == '{name}'"}]
    spec = {"policyRefs": [{"name": "pinned"}], "matchConditions": conditions}
    return o.thing("policies.kyverno.io/v1", "PolicyException", "web", spec=spec)


@pytest.mark.parametrize(
    ("live", "expected"),
    [
        ([cluster_policy()], "blocker"),
        ([cluster_policy("Audit")], None),
        ([cluster_policy(exclude={"any": [{"resources": {"namespaces": ["de*"]}}]})], None),
        ([cluster_policy(), exception()], None),
        ([cluster_policy(), exception("api")], "blocker"),
        ([cluster_policy(), exception(rule="other")], "blocker"),
        ([cluster_policy(), exception(conditions={"all": [{"key": "a"}]})], "warning"),
        ([validating(), exception_in_cel()], None),
        ([validating(), exception_in_cel("api")], "blocker"),
        ([validating("object.spec.selector.orValue({}).size() > 0")], None),
        ([validating("object.spec.selector > 1")], "warning"),
        ([cluster_policy(validate={"cel": {"expressions": [{"expression": "false"}]}})], None),
        ([validating()], "blocker"),
        ([validating(validationActions=["Audit"])], None),
    ],
)
def test_kyverno(cli, live, expected):
    assert severity(cli.plan([WEB], [LATEST], live=live)) == expected


def constraint(kind, **spec):
    spec = {"match": {"kinds": [{"apiGroups": ["apps"], "kinds": [kind]}]}, **spec}
    return o.thing("constraints.gatekeeper.sh/v1beta1", "K8sPinned", "pinned", spec=spec)


@pytest.mark.parametrize(
    ("live", "name"),
    [
        (cluster_policy(validate={"pattern": {"spec": {}}}), "ClusterPolicy pinned"),
        (cluster_policy("Audit", validate={"pattern": {"spec": {}}}), None),
        (validating("resource.Get('v1', 'configmaps', 'a', 'b') != null"), "ValidatingPolicy"),
        (constraint("Deployment"), "K8sPinned"),
        (constraint("Deployment", enforcementAction="dryrun"), None),
        (constraint("StatefulSet"), None),
        (o.webhook("pods", ""), "webhook `check.example.com`"),
        (o.webhook("ingresses", "networking.k8s.io"), None),
    ],
)
def test_the_others_are_named_in_one_line(cli, live, name):
    plan = cli.plan([WEB], [NEWER], live=[live])
    lines = [line for line in plan["not_checked"] if "also judged by" in line]
    assert not severity(plan) and [name in line for line in lines] == [True] * bool(name)


NOT_PROD = o.changed(DEMO, metadata__labels={"tier": "dev"})


@pytest.mark.parametrize(
    ("old", "new", "is_denied"),
    [
        (with_params(":edge"), with_params(None), True),
        (with_params(":edge", "Allow"), with_params(None, "Allow"), False),
        ([validating(), exception_in_cel()], [validating()], True),
        ([validating(), exception_in_cel("api")], [validating()], False),
        ([*policy(match=tier("prod")), NOT_PROD], [*policy(match=tier("prod")), DEMO], True),
        ([*policy(match=tier("prod")), DEMO], [*policy(match=tier("prod")), NOT_PROD], False),
    ],
)
def test_what_a_policy_reads_is_tried_on_the_other_applications(repo, old, new, is_denied):
    repo.app("platform", [KEEP, *old])
    repo.app("shop", [LATEST])
    repo.branch()
    write("platform/all.yaml", [KEEP, *new])
    assert (("platform", "blocker", RULE, "Deployment/web") in findings(repo.report())) is is_denied


@pytest.mark.parametrize(("namespace", "verdict"), [(DEMO, "blocked"), (NOT_PROD, "safe")])
def test_the_namespace_may_be_a_third_applications(repo, namespace, verdict):
    repo.app("platform", policy(match=tier("prod")))
    repo.app("namespaces", [namespace])
    repo.app("shop", [WEB])
    repo.branch()
    write("shop/all.yaml", [LATEST])
    assert repo.report()["verdict"] == verdict


@pytest.mark.parametrize(("new", "is_ordered"), [(LATEST, True), (NEWER, False)])
def test_a_policy_that_another_application_loosens_goes_first(repo, new, is_ordered):
    repo.app("platform", policy())
    repo.app("shop", [WEB])
    repo.branch()
    write("platform/all.yaml", policy("true"))
    write("shop/all.yaml", [new])
    expected = {("shop", "warning", "application-order", "Deployment/web")}
    assert findings(repo.report()) == (expected if is_ordered else set())


@pytest.mark.parametrize(("expression", "verdict"), [("object.a ==", "blocked"), ("true", "safe")])
def test_a_syntax_error_is_the_policys(cli, expression, verdict):
    assert cli.plan([KEEP], [KEEP, *policy(expression)])["verdict"] == verdict
