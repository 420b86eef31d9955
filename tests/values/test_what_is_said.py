"""The table, what is required, what is a blocker, and whom a failure is blamed on."""

import json
import re

import pytest

from tests.support.cli import read, write
from tests.values.charts import (
    BASE,
    CHANGES,
    IMAGE,
    IN_YAML,
    SIDES,
    only_if,
    pair,
    refusing,
    runs,
    shows,
)

pytestmark = pytest.mark.needs("helm")


def with_three_fates():
    old = shows(a=".Values.colour", b=".Values.motd", c=".Values.size", d=".Values.zone")
    new = shows(a=".Values.ui.colour", c=".Values.size", d=".Values.zone")
    same = {"size": "a", "zone": "a"}
    pair(
        (old, {"colour": "a", "motd": "a", **same}),
        (new, {"ui": {"colour": "a"}, **same}),
        "size: large\ncolour: green\nmotd: hello\nzone: east\n",
    )


def test_the_table_has_a_row_for_each_value_that_needs_attention(cli):
    with_three_fates()
    said = cli.run("plan", *SIDES).stdout
    assert "2 Helm values will be lost: colour and motd  [values-ignored]" in said
    assert re.search(r"colour +values.yaml:2 +is no longer read +ui.colour \(proven\)", said)
    assert re.search(r"motd +values.yaml:3 +is no longer read +no new key was found", said)
    assert "2 other values of yours are unharmed." in said and said.count("no longer read") == 2
    row = "| `colour` | `values.yaml:2` | is no longer read | `ui.colour` (proven) |"
    assert row in cli.run("plan", *SIDES, "--format=markdown").stdout
    assert "<td><code>values.yaml:2</code></td>" in cli.run("plan", *SIDES, "--format=html").stdout
    done, left = cli.run("migrate", *SIDES).stdout.split("Left for you")
    assert "ui.colour" in done and "motd" in left and "colour" not in left


@pytest.mark.parametrize(
    "comment", ["# -- Where it is pulled from.", "## @param image.name Where it is pulled from."]
)
def test_a_required_value_is_described_and_filled_in_from_the_old_render(cli, comment):
    new = shows(v='required "Set it." .Values.image.name', w='required "Buy one." .Values.licence')
    pair((shows(v='"shop"'), {}), (new, {}), "")
    write("new/values.yaml", f"image:\n  {comment}\n  name: ''\nlicence: ''\n")
    found = {value["key"]: value for value in cli.json(*SIDES, code=2)["values"]}
    assert found["image.name"]["reason"] == "is required now (a text: `Where it is pulled from.`)"
    assert [(v["action"], v["proven"]) for v in found.values()] == [("set", True), ("set", False)]
    said = cli.run("migrate", *SIDES).stdout
    assert read("values.yaml") == [{"image": {"name": "shop"}}]
    assert "licence" in said.partition("Left for you")[2] and ": blocked" in said


def test_a_value_that_a_schema_requires(cli):
    pair((shows(v='"eu"'), {}), (shows(v=".Values.region"), {}), "")
    region = {"type": "string", "description": "Of the bucket."}
    write(
        "new/values.schema.json",
        json.dumps({"properties": {"region": region}, "required": ["region"]}),
    )
    assert "Of the bucket." in cli.json(*SIDES, code=2)["values"][0]["reason"]
    assert cli.json(*SIDES, verb="migrate")["verdict"] == "safe"


def test_a_secret_of_the_old_render_is_not_copied_into_the_values(cli):
    secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\nstringData: {a: {{ %s }} }\n"
    pair(
        (secret % ".Values.pin", {"pin": "letmein"}),
        (secret % 'required "!" .Values.pin', {"pin": ""}),
        "",
    )
    assert "letmein" not in cli.run("migrate", *SIDES).output
    assert read("values.yaml") == []


def test_the_successor_that_a_refusal_names_is_not_required(cli):
    fails = only_if(".Values.old", '{{ fail "`old` is gone, see `extra.env`" }}')
    pair(
        (shows(v=".Values.old"), {"old": ""}),
        (BASE + fails, {"extra": {"env": []}}),
        {"old": "mine"},
    )
    assert [value["key"] for value in cli.json(*SIDES, code=2)["values"]] == ["old"]


SERVICE = "apiVersion: v1\nkind: Service\nmetadata: {name: shop%s}\nspec: {ports: [{port: 80}]%s}\n"
INGRESS = (
    "apiVersion: networking.k8s.io/v1\nkind: Ingress\nmetadata: {name: shop%s}\n"
    "spec: {rules: [{host: %s}]}\n"
)
LOSSES = {
    "no longer be reachable": (
        SERVICE % ("", ", type: {{ .Values.a }}"),
        "ClusterIP",
        "LoadBalancer",
    ),
    "will be reachable": (SERVICE % ("", ", type: {{ .Values.a }}"), "LoadBalancer", "ClusterIP"),
    "open to every address": (
        SERVICE % ("", ", type: LoadBalancer, loadBalancerSourceRanges: {{ toJson .Values.a }}"),
        [],
        ["10.0.0.0/8"],
    ),
    "no longer serve `shop.test`": (INGRESS % ("", "{{ .Values.a }}"), "a.test", "shop.test"),
    "limits who can connect": (
        INGRESS % (", annotations: {{ toJson .Values.a }}", "a.test"),
        {},
        {"nginx.ingress.kubernetes.io/whitelist-source-range": "10.0.0.0/8"},
    ),
    "no longer take requests": (
        BASE + only_if(".Values.a", "---\n" + INGRESS % ("", "a.test")),
        False,
        True,
    ),
    "created, and take requests": (
        BASE + only_if(".Values.a", "---\n" + INGRESS % ("", "a.test")),
        True,
        False,
    ),
    "": (INGRESS % (", annotations: {{ toJson .Values.a }}", "a.test"), {}, {"team": "shop"}),
}


@pytest.mark.parametrize(("harm", "case"), LOSSES.items(), ids=list(LOSSES))
def test_a_loss_that_takes_down_or_exposes_is_a_blocker(cli, harm, case):
    template, default, own = case
    pair(
        (template, {"a": default}),
        (template.replace(".Values.a", ".Values.b"), {"b": default}),
        {"a": own},
    )
    found = cli.json(*SIDES).finding("values-ignored")
    assert found["severity"] == ("blocker" if harm else "warning") and harm in found["message"]
    assert cli.json(*SIDES, verb="migrate")["verdict"] == "safe"


def test_a_broken_template_is_not_blamed_on_the_value_that_reaches_it(cli):
    template = shows("{{ lower .Values.kind }}", v="1")
    bug = only_if('eq .Values.kind "Web"', '{{ $_ := set (dict) "a" 1 "b" 2 }}')
    pair((template, {"kind": "Agent"}), (template + bug, {"kind": "Agent"}), {"kind": "Web"})
    plan = cli.json(*SIDES, code=2)
    assert "a template of the new chart is broken" in plan.finding("render-fails")["message"]
    assert (plan["values"], plan["changes"]) == ([], [])


def test_nothing_is_judged_without_a_value_that_must_be_rewritten(cli):
    old = BASE + only_if(".Values.route", shows(v="len .Values.route"))
    new = BASE + only_if(".Values.route.on", runs(IMAGE))
    pair((old, {"route": ""}), (new, {"route": {"on": False}}), {"route": "shop.test"})
    plan = cli.json(*SIDES, code=2)
    assert [(v["key"], v["reason"]) for v in plan["values"]] == [("route", "must be a map now")]
    assert plan["changes"] == []


def test_a_refused_value_that_has_no_successor_is_left_out_of_the_judged_render(cli):
    pair(
        (shows(v=".Values.old"), {"old": ""}), (shows(w="1") + refusing("old"), {}), {"old": "mine"}
    )
    assert cli.json(*SIDES, code=2).fields == {"data.v": ("mine", None), "data.w": (None, "1")}


@pytest.mark.parametrize(
    ("first", "last"), [("replicas", "replicaCount"), ("replicaCount", "replicas")]
)
def test_the_layer_that_wins_decides_whether_an_old_key_is_lost(cli, first, last):
    pair(*CHANGES["renamed"][:2], {first: 2})
    write("prod.yaml", {last: 5})
    words, is_lost = (*SIDES, "--values=prod.yaml"), last == "replicaCount"
    assert [value["file"] for value in cli.json(*words)["values"]] == ["prod.yaml"][:is_lost]
    cli.run("migrate", *words)
    assert read("values.yaml") + read("prod.yaml") == [{first: 2}, {"replicas": 5}]


def test_a_dropped_option_is_not_smuggled_through_a_map_that_takes_anything(cli):
    extra = "{{ toYaml .Values.shop | indent 4 }}\n"
    old = IN_YAML + "    turbo: {{ .Values.turbo }}\n" + extra
    pair(
        (old, {"turbo": "a", "shop": {"x": 1}}),
        (IN_YAML + extra, {"shop": {"x": 1}}),
        {"turbo": "full"},
    )
    assert [(v["to"], v["proven"]) for v in cli.json(*SIDES)["values"]] == [("shop.turbo", False)]


def test_a_key_with_a_new_meaning_is_filled_and_emptied_together_or_not_at_all(cli):
    files = (
        IN_YAML
        + "    limits: {{ toJson .Values.%s }}\n"
        + "  tenants.yaml: |\n    all: {{ toJson .Values.%s }}\n"
    )
    old = files % ("global_limits", "limits"), {"global_limits": {}, "limits": {}}
    new = files % ("limits", "tenant_limits"), {"limits": {"defaults": {}}, "tenant_limits": {}}
    pair(old, new, {"global_limits": {"rate": 500}, "limits": {"acme": {"rate": 700}}})
    found = [(v["key"], v["to"], v["proven"]) for v in cli.json(*SIDES)["values"]]
    assert found == [("global_limits", "limits", False), ("limits", "tenant_limits", False)]


def test_a_value_does_not_move_to_another_program_that_is_new(cli):
    def pod(name, key):
        own = runs(IMAGE + f"workingDir: {{{{ .Values.{key} }}}}").replace("shop", name)
        return BASE + own

    old = pod("shop", "dir") + runs(IMAGE).replace("shop", "web")
    new = pod("shop-cache", "cache.dir") + runs(IMAGE).replace("shop", "web")
    pair((old, {"dir": "/a"}), (new, {"cache": {"dir": "/a"}}), {"dir": "/data"})
    assert not any(value["proven"] for value in cli.json(*SIDES)["values"])


def test_a_value_is_not_given_to_one_of_several_unnamed_items(cli):
    items = "---\napiVersion: a.test/v1\nkind: Vault\nmetadata: {name: a}\nspec: {items: [%s]}\n"
    old = items % "{file: {{ .Values.mail }} }", {"mail": "a"}
    new = items % "{file: {{ .Values.one }} }, {file: {{ .Values.two }} }", {"one": "b", "two": "c"}
    pair(old, new, {"mail": "SMTP"})
    assert [value["proven"] for value in cli.json(*SIDES)["values"]] == [False]


def test_an_edit_that_the_schema_refuses_is_not_made(cli):
    pair((shows(v=".Values.a"), {"a": "x"}), (shows(v=".Values.b"), {"b": "x"}), {"a": "mine"})
    write("new/values.schema.json", json.dumps({"properties": {"b": {"enum": ["x", "y"]}}}))
    assert ": review" in cli.run("migrate", *SIDES).stdout
    assert read("values.yaml") == [{"a": "mine"}]


def test_the_charts_checks_do_not_keep_its_values_from_being_tried(cli):
    pair(*CHANGES["renamed"][:3])
    check = only_if(".Values.replicaCount", '{{ required "It is gone." .Values.nothing }}')
    write("new/templates/gone.yaml", check)
    assert cli.json(*SIDES, verb="migrate")["verdict"] == "safe"


def test_a_switch_does_not_move_to_one_that_turns_another_feature_on(cli):
    user = "securityContext: {runAsUser: {{ .Values.%s.runAsUser }}, runAsNonRoot: true}"
    policy = only_if(".Values.podSecurityPolicies.enabled", shows("policy", a='"b"'))
    off = {"podSecurityPolicies": {"enabled": False}}
    old = runs(IMAGE + only_if(".Values.security.enabled", "    " + user % "security")) + policy
    new = runs(IMAGE + user % "podSecurity") + policy
    pair(
        (old, {"security": {"enabled": True, "runAsUser": 1000}, **off}),
        (new, {"podSecurity": {"runAsUser": 1000}, **off}),
        {"security": {"enabled": True, "runAsUser": 2000}},
    )
    cli.run("migrate", *SIDES)
    (written,) = read("values.yaml")
    assert written["podSecurity"] == {"runAsUser": 2000} and "podSecurityPolicies" not in written


def test_a_template_among_the_defaults_is_no_default_and_a_like_default_is_a_suggestion(cli):
    file = IN_YAML + "{{ tpl .Values.config.file . | indent 4 }}\n"
    url = "http://gateway/api/push"
    old = {"file": "level: {{ .Values.config.level }}\nto: {{ .Values.config.address }}\n"}
    new = {"file": "level: {{ .Values.config.level }}\nall: {{ toJson .Values.config.sinks }}\n"}
    pair(
        (file, {"config": {**old, "level": "info", "address": url}}),
        (file, {"config": {**new, "level": "info", "sinks": [{"url": url}]}}),
        {"config": {"level": "warn", "address": "https://logs.example.com/push"}},
    )
    assert [(v["key"], v["to"]) for v in cli.json(*SIDES)["values"]] == [
        ("config.address", "config.sinks")
    ]
