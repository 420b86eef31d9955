"""Each hop is judged as OLM applies it."""

import pytest

from tests.support import objects as o
from tests.support import olm
from tests.support.cli import write

EVERY_MODE = olm.modes("OwnNamespace", "AllNamespaces")
GADGET = {"group": "other.example.com", "version": "v1", "kind": "Gadget"}
NEEDS_BLOG = ("olm.package.required", {"packageName": "blog", "versionRange": ">=2.0.0"})


def through(cli, middle, *words, both=None, live=(), subscription=None, more=()):
    """From 1.0.0 to 1.2.0, with that bundle in between."""
    ends = [olm.bundle(v, (both or (lambda v: [olm.csv(v)]))(v)) for v in ("1.0.0", "1.2.0")]
    olm.catalog(olm.channel("stable", "1.0.0", "1.1.0", "1.2.0"), middle, *ends, *more)
    file = write("live.yaml", [subscription or olm.subscription("1.0.0"), *live])
    plan = cli.json(
        "--source=catalog.json", "--package=shop", f"--live={file}", "--to=latest", *words
    )
    return {
        (f["severity"], f["rule"], f["since"]) for f in plan["findings"] if f["severity"] != "note"
    }


def middle(*more, properties=(), **spec):
    return olm.bundle("1.1.0", [olm.csv("1.1.0", **spec), *more], properties)


def webhook(name, port=443, group="example.com"):
    rule = {
        "apiGroups": [group],
        "apiVersions": ["v1"],
        "operations": ["CREATE"],
        "resources": ["a"],
    }
    return {
        "type": "ValidatingAdmissionWebhook",
        "generateName": f"{name}.example.com",
        "deploymentName": "shop",
        "containerPort": port,
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
        "rules": [rule],
    }


@pytest.mark.parametrize(
    ("spec", "rule"),
    [
        ({"label": "other"}, "immutable-field"),
        ({"minKubeVersion": "1.35.0"}, "olm-requirement"),
        ({"minKubeVersion": "1.34.0"}, None),
        ({"installModes": olm.modes("OwnNamespace")}, "olm-requirement"),
        ({"installModes": EVERY_MODE}, None),
        ({"webhookdefinitions": [webhook("a", group="*")]}, "olm-requirement"),
        ({"webhookdefinitions": [webhook("a"), webhook("b", 9443)]}, None),
    ],
)
def test_what_only_a_bundle_in_between_has(cli, spec, rule):
    expected = {("blocker", rule, "1.1.0")} if rule else set()
    assert through(cli, middle(**spec), live=[olm.group()]) == expected


def test_a_mode_that_goes_is_a_warning_without_the_operator_group(cli):
    found = through(
        cli,
        middle(installModes=olm.modes("AllNamespaces")),
        both=lambda version: [olm.csv(version, installModes=EVERY_MODE)],
    )
    assert found == {("warning", "olm-requirement", "1.1.0")}


@pytest.mark.parametrize(("has", "is_met"), [(None, False), ("1.0.0", False), ("2.1.0", True)])
def test_a_required_package(cli, has, is_met):
    blog = o.changed(
        olm.subscription(name="blog"),
        metadata__name="blog",
        status={"installedCSV": f"blog.v{has}"},
    )
    found = through(cli, middle(properties=[NEEDS_BLOG]), live=[blog] if has else [])
    assert found == (set() if is_met else {("warning", "olm-requirement", "1.1.0")})


@pytest.mark.parametrize("is_there", [False, True])
def test_a_required_api(cli, is_there):
    crd = o.changed(o.crd(kind="Gadget"), spec__group=GADGET["group"])
    found = through(cli, middle(properties=[("olm.gvk.required", GADGET)]), live=[crd] * is_there)
    assert bool(found) is not is_there


def sized(most):
    return o.crd({"type": "object", "properties": {"size": {"type": "integer", "maximum": most}}})


def with_crd(version):
    return [olm.csv(version), sized(10)]


@pytest.mark.parametrize(("size", "is_refused"), [(7, True), (3, False)])
def test_existing_objects_must_pass_each_crd(cli, size, is_refused):
    found = through(cli, middle(sized(5)), both=with_crd, live=[o.widget(size=size)])
    assert (("blocker", "olm-crd-check", "1.1.0") in found) is is_refused


@pytest.mark.parametrize("enforcement", ["Strict", "None"])
def test_olm_v1_refuses_a_stricter_schema_by_itself(cli, enforcement):
    install = {"preflight": {"crdUpgradeSafety": {"enforcement": enforcement}}}
    found = through(
        cli, middle(sized(5)), both=with_crd, subscription=olm.extension("1.0.0", install)
    )
    assert (("blocker", "olm-crd-check", "1.1.0") in found) is (enforcement == "Strict")


def test_olm_v1_refuses_dependencies_and_not_a_later_kubernetes(cli):
    extension = olm.extension("1.0.0")
    assert not through(cli, middle(minKubeVersion="1.99.0"), subscription=extension)
    found = through(cli, middle(properties=[NEEDS_BLOG]), subscription=extension)
    assert found == {("blocker", "olm-requirement", "1.1.0")}


@pytest.mark.parametrize("is_mounted", [False, True])
def test_the_subscriptions_config_is_part_of_the_pods(cli, is_mounted):
    config = {"envFrom": [{"configMapRef": {"name": "settings"}}]} if is_mounted else {}
    found = through(
        cli,
        middle(),
        both=lambda version: [olm.csv(version), *[o.config_map()] * (version == "1.0.0")],
        subscription=olm.subscription("1.0.0", config=config),
    )
    assert found == ({("blocker", "dangling-reference", "1.1.0")} if is_mounted else set())


def test_stored_objects_are_migrated_at_the_hop_that_serves_both_versions(cli):
    served = {"1.0.0": ["v1beta1"], "1.1.0": ["v1beta1", "v1"], "1.2.0": ["v1"]}
    bundles = [
        olm.bundle(v, [olm.csv(v), o.crd(versions=own, storage=own[-1])])
        for v, own in served.items()
    ]
    source = olm.catalog(olm.channel("stable", *served), *bundles)
    plan = cli.json(f"--source={source}", "--from=1.0.0", "--to=latest")
    titles = [step["title"] for step in plan["steps"] if step["stage"] == "upgrade"]
    assert plan.alarms == {
        ("blocker", "crd-version-removed", "CustomResourceDefinition/widgets.example.com")
    }
    assert [title.split("`")[:2] for title in titles] == [
        ["OLM installs ", "1.1.0"],
        ["Before ", "1.2.0"],
        ["OLM installs ", "1.2.0"],
    ]


def test_a_left_over_service_of_a_bundle_is_a_warning(cli):
    def both(version):
        return [olm.csv(version), o.service("metrics", "shop" if version == "1.0.0" else "gone")]

    found = through(cli, olm.bundle("1.1.0", both("1.1.0")), both=both)
    assert {severity for severity, _, _ in found} == {"warning"}


def planned_rules(cli, catalog, subscription, *more):
    given = (f"--source={catalog}", f"--subscription={write('own.yaml', subscription)}")
    plan = cli.json(*given, "--to=1.1.0", *more)
    return {rule for _, rule, _ in plan.alarms if rule.startswith("olm-")}


@pytest.mark.parametrize(("channel", "rules"), [(None, set()), ("stable", {"olm-route"})])
def test_a_subscription_with_no_channel_follows_them_all(cli, channel, rules):
    catalog = olm.catalog(olm.channel("stable", "1.0.0"), olm.channel("fast", "1.0.0", "1.1.0"))
    assert planned_rules(cli, catalog, olm.subscription("1.0.0", channel=channel)) == rules


@pytest.mark.parametrize(
    ("own", "rules"), [(olm.subscription, {"olm-route"}), (olm.extension, set())]
)
def test_only_olm_v0_never_installs_a_bundle_with_the_property_deprecated(cli, own, rules):
    withdrawn = olm.bundle("1.1.0", properties=[("olm.deprecated", {})])
    catalog = olm.catalog(olm.channel("stable", "1.0.0", "1.1.0"), withdrawn)
    assert planned_rules(cli, catalog, own("1.0.0")) == rules


@pytest.mark.parametrize(("stored", "rules"), [(["v1"], set()), (["v1", "v2"], {"olm-crd-check"})])
def test_olm_v1_keeps_only_a_stored_version(cli, stored, rules):
    old, new = o.crd(versions=("v1", "v2")), o.crd()
    bundles = (olm.bundle(v, [olm.csv(v), crd]) for v, crd in (("1.0.0", old), ("1.1.0", new)))
    catalog = olm.catalog(olm.channel("stable", "1.0.0", "1.1.0"), *bundles)
    live = write("live.yaml", {**old, "status": {"storedVersions": stored}})
    assert planned_rules(cli, catalog, olm.extension("1.0.0"), f"--live={live}") == rules


@pytest.mark.parametrize("group", ["operators.coreos.com", "olm.operatorframework.io"])
@pytest.mark.parametrize("is_v1", [False, True])
def test_each_olm_forbids_webhooks_on_its_own_group(cli, group, is_v1):
    hook = {"type": "ValidatingAdmissionWebhook", "generateName": "v.shop.example.com"}
    hook |= {"deploymentName": "shop", "rules": o.webhook(group=group)["webhooks"][0]["rules"]}
    bundle = olm.bundle("1.1.0", [olm.csv("1.1.0", webhookdefinitions=[hook])])
    catalog = olm.catalog(olm.channel("stable", "1.0.0", "1.1.0"), bundle)
    own = (olm.extension if is_v1 else olm.subscription)("1.0.0")
    is_forbidden = group.startswith("olm") == is_v1
    assert ("olm-requirement" in planned_rules(cli, catalog, own)) == is_forbidden
