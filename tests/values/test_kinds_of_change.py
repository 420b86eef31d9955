"""Each kind of change is found, proven and written. Look-alikes are left alone."""

import re
from pathlib import Path

import pytest

import planner
from planner.common import limits
from planner.yamlio.fields import put
from tests.support.cli import read, write
from tests.support.servers import chart
from tests.values.charts import BASE, CHANGES, IMAGE, SIDES, only_if, pair, refusing, runs, shows

pytestmark = pytest.mark.needs("helm")


def rules(plan):
    return {rule for _, rule, _ in plan.alarms}


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_it_is_found_and_migrated_once(cli, change):
    pair(*change[:3])
    plan = cli.json(*SIDES, code=None)
    assert plan.finding(change.rule)["location"]["file"] == "values.yaml"
    assert plan["values"] and all(entry["proven"] for entry in plan["values"])
    assert f"planner migrate {' '.join(SIDES).replace('=', ' ')}" in plan.commands
    assert change.rule not in rules(cli.json(*SIDES, verb="migrate"))
    assert read("values.yaml") == [change.migrated]
    assert cli.run("migrate", *SIDES).stdout.startswith("Nothing to change.")


LOOK_ALIKES = {
    "still read, though not in values.yaml": (
        (shows(v=".Values.mode"), {"mode": "slow"}),
        (shows(v='(.Values.mode | default "fast")'), {"other": 1}),
    ),
    "a flag is renamed": (
        (runs(IMAGE + "args: [--mode={{ .Values.mode }}]"), {"mode": "slow"}),
        (runs(IMAGE + "args: [--speed={{ .Values.mode }}]"), {"mode": "slow"}),
    ),
    "the new default is the value": (
        (shows(v=".Values.mode"), {"mode": "slow"}),
        (shows(v=".Values.speed"), {"speed": "fast"}),
    ),
    "it never did anything": ((BASE, {"mode": "slow"}), (BASE, {"speed": "slow"})),
}


@pytest.mark.parametrize("sides", LOOK_ALIKES.values(), ids=LOOK_ALIKES)
def test_a_look_alike_is_left_alone(cli, sides):
    pair(*sides, {"mode": "fast"})
    assert not cli.json(*SIDES).alarms
    assert cli.run("migrate", *SIDES).stdout.startswith("Nothing to change.")


def test_what_is_not_proven_is_listed_and_stays(cli):
    old = (shows(v=".Values.app.motd"), {"app": {"motd": "a"}})
    pair(old, (shows(w=".Values.ui.motd"), {"ui": {"motd": "a"}}), {"app": {"motd": "hello"}})
    assert cli.json(*SIDES)["values"][0]["proven"] is False
    said = cli.run("migrate", *SIDES, "--fail-on=warning", code=1).stdout
    assert re.search(
        r"(?s)Left for you.*app +values.yaml:1 +is no longer read +ui \(a suggestion", said
    )
    assert read("values.yaml") == [{"app": {"motd": "hello"}}]


def test_a_key_that_also_changes_something_else_is_not_proven(cli):
    old = (shows(a=".Values.web", b='"info"'), {"web": "info"})
    pair(old, (shows(a=".Values.all", b=".Values.all"), {"all": "info"}), {"web": "warn"})
    assert cli.json(*SIDES)["values"] == [
        {"key": "web", "action": "remove", "to": None, "proven": False}
        | {"file": "values.yaml", "line": 1, "reason": "is no longer read"}
    ]


def test_a_guide_states_what_no_render_shows(cli):
    pair((BASE, {}), (BASE, {}), {"a": {"b.c": 1}})
    fact = {"to": ">=2", "source": "notes", "why": "Moved.", "move": {"old": r"a.b\.c", "new": "d"}}
    guide = {"format_version": 1, "project": "shop", "match": {"charts": ["shop"]}, "facts": [fact]}
    words = (*SIDES, f"--guides={write('guide.yaml', guide)}")
    assert "a guide says" in cli.json(*words).finding("values-ignored")["message"]
    assert [value["proven"] for value in cli.json(*words)["values"]] == [False]
    assert not cli.json(*words, "--no-guides").alarms
    cli.run("migrate", *words)
    assert read("values.yaml") == [{"d": 1}]


def test_a_guides_move_to_a_key_that_nothing_reads_is_not_made(cli):
    pair((BASE + shows(a=".Values.a"), {"a": "x"}), (BASE, {}), {"a": "mine"})
    fact = {"to": ">=2", "source": "notes", "why": "Moved.", "move": {"old": "a", "new": "d"}}
    guide = {"format_version": 1, "project": "shop", "match": {"charts": ["shop"]}, "facts": [fact]}
    assert ": review" in cli.run("migrate", *SIDES, f"--guides={write('g.yaml', guide)}").stdout
    assert read("values.yaml") == [{"a": "mine"}]


def test_a_setting_that_still_works_does_not_trade_places(cli):
    def pod(main, name):
        return (
            "apiVersion: v1\nkind: Pod\nmetadata: {name: db}\nspec:\n  containers:\n"
            f"  - {{name: {name}, image: db, resources: {{{{ toJson .Values.{main} }}}} }}\n"
            "  - {name: metrics, image: e, resources: {{ toJson .Values.metrics.resources }} }\n"
        )

    none, large, small = {"resources": {}}, *({"limits": {"memory": m}} for m in ("8Gi", "64Mi"))
    old = (pod("resources", "release-db"), {**none, "metrics": none})
    new = (pod("primary.resources", "db"), {"primary": none, "metrics": none})
    pair(old, new, {"resources": large, "metrics": {"resources": small}})
    cli.run("migrate", *SIDES)
    assert read("values.yaml")[0]["metrics"] == {"resources": small}


@pytest.mark.parametrize(("sign", "is_moved"), [(": ", True), (" = ", False)])
def test_a_map_becomes_text_only_in_the_files_own_syntax(cli, sign, is_moved):
    head = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: db}\ndata:\n  db.conf: |\n"
    loop = "{{- range $k, $v := .Values.conf }}\n    {{ $k }}SIGN{{ $v }}\n{{- end }}\n"
    old = (head + loop.replace("SIGN", sign), {"conf": {}})
    new = (head + "{{ .Values.server.conf | indent 4 }}\n", {"server": {"conf": ""}})
    pair(old, new, {"conf": {"connections": 500, "buffers": "2GB"}})
    cli.run("migrate", *SIDES)
    assert ("conf" not in read("values.yaml")[0]) == is_moved


def test_subcharts_aliases_and_globals(cli):
    for side, version, own, shared in (
        ("old", 1, "size", "zone"),
        ("new", 2, "disk.size", "region"),
    ):
        needs = [{"name": "db", "version": f"{version}.0.0", "alias": "orders"}]
        chart(side, f"{version}.0.0", BASE, dependencies=needs)
        defaults = put({"global": {shared: "a"}}, tuple(own.split(".")), "1Gi")
        template = shows(size=f".Values.{own}", zone=f".Values.global.{shared}")
        chart(f"{side}/charts/db", f"{version}.0.0", template, defaults, name="db")
    write("values.yaml", {"orders": {"size": "5Gi"}, "global": {"zone": "eu"}})
    cli.run("migrate", *SIDES)
    assert read("values.yaml") == [
        {"orders": {"disk": {"size": "5Gi"}}, "global": {"region": "eu"}}
    ]


def refused_pair():
    old = (shows(a=".Values.oldHost", b=".Values.oldPort"), {"oldHost": "a", "oldPort": 1})
    checks = refusing("oldHost") + refusing("oldPort")
    new = (checks + shows(a=".Values.host", b=".Values.port", c="1"), {"host": "a", "port": 1})
    pair(old, new, "oldHost: shop.test\noldPort: 8080\n")


def test_a_refusal_names_every_key_and_the_rest_is_planned_with_the_values_migrated(cli):
    refused_pair()
    plan = cli.json(*SIDES, code=2)
    found = plan.finding("render-fails")
    assert (plan["verdict"], found["subject"]) == ("blocked", "oldHost, oldPort")
    assert "'oldHost' is gone" in found["message"] and "'oldPort' is gone" in found["message"]
    assert plan.fields == {"data.c": (None, "1")}
    with pytest.raises(planner.PlannerError, match="is gone") as raised:
        planner.plan(from_="old", to="new", values=["values.yaml"])
    assert raised.value.plan.verdict == "blocked"
    assert "planner migrate" in cli.error("apply", *SIDES)
    assert "new: safe" in cli.run("migrate", *SIDES).stdout


def test_a_schema_refuses(cli):
    pair((shows(v=".Values.a"), {"a": 1}), (shows(v=".Values.b"), {"b": 1}), {"a": 2})
    schema = '{"properties": {"b": {"type": "integer"}}, "additionalProperties": false}'
    write("new/values.schema.json", schema)
    assert cli.json(*SIDES, code=2).finding("render-fails")["subject"] == "a"
    assert cli.json(*SIDES, verb="migrate")["verdict"] == "safe"


def test_a_chart_that_cannot_be_mended_still_gets_a_plan(cli):
    pair((BASE, {}), ('{{ fail "Ask us." }}', {}), {})
    write("new/UPGRADING.md", "## 2.0.0\n\nGet a licence.\n")
    plan = cli.json(*SIDES, code=2)
    assert (rules(plan), plan["changes"]) == ({"render-fails", "upstream-note"}, [])
    assert "its objects were not judged" in str(plan["not_checked"])


def test_a_routine_bump_makes_no_trial(cli):
    template = runs("image: {{ .Values.name }}:{{ .Chart.Version }}") + only_if(".Values.x", BASE)
    side = (template, {"name": "shop", "x": False})
    pair(side, side, {"name": "acme/shop", "x": True})
    assert cli.run("plan", *SIDES, "--debug").stderr.count("ran helm template") == 2


def test_what_the_limit_leaves_untried_is_named(cli, monkeypatch):
    monkeypatch.setattr(limits, "VALUE_TRIALS", 0)
    pair(*CHANGES["renamed"][:3])
    assert "reads `replicaCount` is not known" in str(cli.json(*SIDES).finding("unchecked-change"))


@pytest.mark.parametrize("form", ["text", "markdown", "json"])
def test_a_secret_that_moves_is_never_shown(cli, form):
    secret = (
        "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\nstringData: {a: {{ .Values.%s }} }\n"
    )
    pair(
        (secret % "url", {"url": "a"}),
        (secret % "db.url", {"db": {"url": "a"}}),
        {"url": "hunter22"},
    )
    said = cli.run("plan", *SIDES, f"--format={form}").output
    said += cli.run("migrate", *SIDES, "--dry-run", f"--format={form}").output
    assert "db.url" in said and "hunter22" not in said
    assert Path("values.yaml").read_text() == "url: hunter22\n"


def test_a_second_run_with_values_that_the_old_chart_refuses(cli):
    old = (shows(v='required "Set a." .Values.a'), {"a": ""})
    pair(old, (shows(v=".Values.b"), {"b": ""}), {"a": "shop"})
    assert cli.run("migrate", *SIDES).stdout.startswith("Wrote values.yaml")
    said = cli.run("migrate", *SIDES).stdout
    assert said.startswith("Nothing to change.") and "only the new chart renders" in said
