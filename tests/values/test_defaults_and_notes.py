import pytest
import yaml

from tests.support.cli import read, write
from tests.support.servers import chart
from tests.values.charts import BASE, SIDES, only_if, pair, shows

pytestmark = pytest.mark.needs("helm")
PORTS = shows(port=".Values.admin.port", open=".Values.admin.open", url=".Values.url")


def found(plan, rule):
    return [(f["severity"], f["subject"]) for f in plan["findings"] if f["rule"] == rule]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ({"admin": {"open": True}}, [("warning", "admin.port")]),
        ({"url": "http://shop:9000"}, [("warning", "admin.port")]),
        ({"url": "http://shop:19000"}, [("note", "")]),
        ({"admin": {"port": 1}}, []),
    ],
)
def test_a_default_counts_if_the_users_values_rely_on_it(cli, values, expected):
    pair(*((PORTS, {"admin": {"port": n, "open": False}, "url": ""}) for n in (9000, 8080)), values)
    assert found(cli.json(*SIDES), "default-changed") == expected


@pytest.mark.parametrize(("runs_it", "severity"), [(True, "warning"), (False, "note")])
def test_a_feature_that_goes_off(cli, runs_it, severity):
    template = BASE + only_if("and .Values.metrics .Values.alerts.enabled", shows(v="1"))
    pair(*((template, {"alerts": {"enabled": on}}) for on in (True, False)), {"metrics": runs_it})
    assert [level for level, _ in found(cli.json(*SIDES), "default-changed")] == [severity]
    assert cli.run("migrate", *SIDES).stdout.startswith("Nothing to change.")
    cli.run("migrate", *SIDES, "--keep-defaults")
    assert read("values.yaml")[0].get("alerts") == ({"enabled": True} if runs_it else None)


def test_turning_a_feature_on_is_no_reliance_on_its_defaults(cli):
    template = BASE + only_if(".Values.budget.create", shows(v=".Values.budget.least"))
    sides = ((template, {"budget": {"create": False, "least": n}}) for n in (1, 2))
    pair(*sides, {"budget": {"create": True}})
    assert [level for level, _ in found(cli.json(*SIDES), "default-changed")] == ["note"]


def test_another_finding_names_the_default_that_causes_it(cli):
    template = shows("a", v=".Values.other") + shows(v=".Values.size") + "immutable: true\n"
    pair(*((template, {"size": n, "other": n}) for n in (1, 2)), {})
    told = cli.json(*SIDES).finding("immutable-field")["evidence"]
    assert told.endswith("The old default of `size` restores the old behaviour.")


README = """# Shop

## Kubernetes 1.5.0 is needed

## Upgrading

### To 3.0.0

Not yet.

### From 1.x to 2.x

The chart is rewritten.

- Icons are new.
- `ui.theme` is removed.

```sh
# To 9.0.0
```

### To 1.5.0

Adds a dashboard. There are no breaking changes.

### To 1.0.0

Long ago.
"""


def test_the_sections_that_are_crossed_with_the_users_keys_first(cli):
    pair((BASE, {}), (BASE, {}), {"ui": {"theme": "dark"}})
    write("new/README.md", README)
    plan = cli.json(*SIDES)
    assert found(plan, "upstream-note") == [("warning", "shop 2.0.0"), ("note", "")]
    assert plan.finding("upstream-note")["evidence"] == (
        "`shop 2.0.0` in `README.md:11`, on your `ui.theme`: `'ui.theme' is removed.` "
        "`The chart is rewritten.` `Icons are new.`"
    )
    assert plan.finding("upstream-note")["location"] == {"file": "values.yaml", "line": 2}


@pytest.mark.parametrize(
    ("changes", "severity"),
    [
        (["feat(api)!: drop v1"], "warning"),
        ([{"kind": "changed", "description": "Breaking: new ports"}], "warning"),
        ([{"kind": "removed", "description": "An unused helper"}], "note"),
        (["fix: a non-breaking change"], "note"),
        (["build: bump checkout in the actions-breaking group"], "note"),
        (["Breaking if you set `ui.theme`, which is gone"], "note"),
    ],
)
def test_artifact_hub_changes(cli, changes, severity):
    chart("old", "1.0.0", BASE)
    chart("new", "1.1.0", BASE, annotations={"artifacthub.io/changes": yaml.dump(changes)})
    plan = cli.json("--from=old", "--to=new")
    assert [level for level, _ in found(plan, "upstream-note")] == [severity]


@pytest.mark.parametrize("enabled", [True, False])
def test_a_subchart_counts_if_it_is_in_use(cli, enabled):
    for side, version in (("old", "1.0.0"), ("new", "1.0.1")):
        needs = [{"name": "db", "version": version, "condition": "db.enabled"}]
        chart(side, version, BASE, dependencies=needs)
        chart(f"{side}/charts/db", version, shows(v="1"), name="db", deprecated=side == "new")
    write("values.yaml", {"db": {"enabled": enabled}})
    assert found(cli.json(*SIDES), "upstream-note") == (
        [("warning", "db 1.0.1")] if enabled else []
    )


def test_a_note_stays_text(cli):
    pair((BASE, {}), (BASE, {}), {})
    write(
        "new/CHANGELOG.md", "## 2.0.0\n\n- Breaking ` <img src=x> @everyone \x1b[31m" + "a" * 9000
    )
    said = cli.run("plan", *SIDES, "--format=markdown").stdout
    assert "`Breaking ' <img src=x> @everyone" in said and "\x1b" not in said and len(said) < 3000


def test_the_label_of_a_list_is_not_quoted_for_its_items(cli):
    chart("old", "1.0.0", BASE)
    chart("new", "1.1.0", BASE)
    write("new/CHANGELOG.md", "## 1.1.0\n\nChanges:\n\n* Icons are new.\n")
    evidence = cli.json("--from=old", "--to=new").finding("upstream-note")["evidence"]
    assert evidence.endswith(" `shop 1.1.0` in `CHANGELOG.md:1`: `Icons are new.`")


@pytest.mark.parametrize("closing", ["```\n", ""])
def test_a_block_of_code_ends_with_its_version_even_if_it_is_never_closed(cli, closing):
    chart("old", "1.0.0", BASE)
    chart("new", "1.1.0", BASE)
    older = "## 1.0.0\n\n```diff\n+ b\n```\n\n* Breaking: all ports are new.\n"
    write("new/CHANGELOG.md", f"## 1.1.0\n\n* Icons are new.\n\n```diff\n+ a\n{closing}\n{older}")
    assert found(cli.json("--from=old", "--to=new"), "upstream-note") == [("note", "")]


@pytest.mark.parametrize(
    ("second", "quoted"),
    [("We say so", "`pods run in` `We say so`"), ("Europe", "pods run in Europe`")],
)
def test_a_line_break_ends_a_sentence_only_before_another(cli, second, quoted):
    pair((BASE, {}), (BASE, {}), {})
    write("new/UPGRADING.md", f"## 2.0.0\n\nBreaking: pods run in\n{second}\n")
    evidence = cli.json(*SIDES).finding("upstream-note")["evidence"]
    assert evidence.endswith(quoted)


@pytest.mark.parametrize(
    ("note", "warnings"),
    [
        ("The port has changed from 3100 to 3200.", 2),
        ("The port has changed from 9000 to 9001.", 3),
        ("Breaking: `motd` has gone for good.", 2),
        ("Breaking: `banner` has gone for good.", 3),
    ],
)
def test_a_note_stands_beneath_what_it_announces(cli, note, warnings):
    service = (
        "---\n{apiVersion: v1, kind: Service, metadata: {name: a}, spec: {ports: [{port: %d}]}}"
    )
    old = shows(v=".Values.ui.motd") + service % 3100, {"ui": {"motd": "a"}}
    pair(
        old,
        (shows(v=".Values.ui.size") + service % 3200, {"ui": {"size": "a"}}),
        {"ui": {"motd": "hello"}},
    )
    write("new/UPGRADING.md", f"## 2.0.0\n\n{note}\n")
    assert f"({warnings} warnings" in cli.run("plan", *SIDES).stdout.splitlines()[0]
