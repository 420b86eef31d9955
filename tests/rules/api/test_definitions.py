import pytest

from tests.support import objects as o
from tests.support.objects import changed

CRD = "CustomResourceDefinition/widgets.example.com"
TEXT, NUMBER = {"type": "string"}, {"type": "integer"}
KEEPS = {"x-kubernetes-preserve-unknown-fields": True}
RULES = "x-kubernetes-validations"


def fields(**properties):
    return {"type": "object", "properties": properties}


def with_field(schema):
    return [o.crd(fields(size=schema))]


# Each is tighter from left to right, and so looser from right to left.
TIGHTER = [
    (fields(a=TEXT, b=TEXT), fields(a=TEXT)),
    (fields(a=TEXT), {**fields(a=TEXT), "required": ["a"]}),
    ({"type": "number"}, NUMBER),
    ({"x-kubernetes-int-or-string": True}, TEXT),
    (TEXT, {**TEXT, "enum": ["a"]}),
    ({**TEXT, "enum": ["a", "b"]}, {**TEXT, "enum": ["a"]}),
    ({**NUMBER, "minimum": -1}, {**NUMBER, "minimum": 0}),
    (TEXT, {**TEXT, "maxLength": 9}),
    (TEXT, {**TEXT, "pattern": "^a"}),
    (
        {**TEXT, "pattern": "^(TCP|UDP|TLS)(:[0-9]+)?$"},
        {**TEXT, "pattern": "^(TCP|UDP)(:[0-9]+)?$"},
    ),
    (NUMBER, {**NUMBER, RULES: [{"rule": "self > 0"}]}),
    (
        {**TEXT, RULES: [{"rule": "self in ['a', 'b']"}]},
        {**TEXT, RULES: [{"rule": "self in ['a']"}]},
    ),
    ({**fields(a=TEXT), **KEEPS}, fields(a=TEXT)),
    ({"type": "array", "items": TEXT}, {"type": "array", "items": {**TEXT, "minLength": 1}}),
]


@pytest.mark.parametrize(("loose", "tight"), TIGHTER)
def test_only_tightening_is_a_finding(cli, loose, tight):
    assert cli.plan(with_field(loose), with_field(tight)).alarms == {
        ("warning", "crd-schema-breaking", CRD)
    }
    assert not cli.plan(with_field(tight), with_field(loose)).alarms


@pytest.mark.parametrize(
    "new",
    [
        {**fields(a=TEXT), "description": "Now explained."},
        {**fields(a={**TEXT, "default": "x"}), "required": ["a"]},
        fields(a=TEXT, b={**fields(c=TEXT), "required": ["c"]}),
        {**fields(a=TEXT, b=TEXT), RULES: [{"rule": "!has(self.b) || has(self.a)"}]},
        {"type": "object", **KEEPS},
    ],
)
def test_what_no_existing_object_can_break(cli, new):
    assert not cli.plan(with_field(fields(a=TEXT)), with_field(new)).alarms


def test_a_list_that_keeps_unknown_fields_keeps_its_items(cli):
    old = {"type": "array", "items": fields(a=TEXT)}
    assert not cli.plan(
        with_field(old), with_field({"type": "array", "items": {"type": "object"}, **KEEPS})
    ).alarms


def test_many_changes_make_one_finding_that_a_live_object_settles(cli):
    old, new = [o.crd(fields(a=TEXT, b=TEXT, c=TEXT))], [o.crd(fields(c={**TEXT, "maxLength": 1}))]
    assert len(cli.plan(old, new)["findings"]) == 1
    assert cli.plan(old, new, live=[o.widget(a="x")]).alarms == {
        ("blocker", "crd-schema-breaking", CRD)
    }


def test_a_dropped_version(cli):
    both, only = ("v1beta1", "v1"), [o.crd()]
    plan = cli.plan([o.crd(versions=both)], only)
    assert plan.alarms == {("blocker", "crd-version-removed", CRD)}
    assert "storedVersions" in plan.commands[0]
    moved = o.crd(versions=both, storage="v1")
    assert cli.plan([moved], only).alarms == {("warning", "crd-version-removed", CRD)}
    assert (
        cli.plan([moved], only, live=[{**moved, "status": {"storedVersions": list(both)}}])[
            "verdict"
        ]
        == "blocked"
    )
    assert not cli.plan(
        [moved], only, live=[{**moved, "status": {"storedVersions": ["v1"]}}]
    ).alarms
    assert not cli.plan([o.crd(versions=both)], [moved]).alarms
    assert not cli.plan([o.crd(versions=("v1", "v2alpha1"))], only).alarms


def test_a_version_that_is_no_longer_served(cli):
    old = o.crd(versions=("v1", "v1beta1"))
    assert cli.plan([old], [changed(old, spec__versions__1__served=False)]).alarms == {
        ("warning", "api-removed", CRD)
    }


def test_server_side_apply_needs_the_crd_first(cli):
    old, crd = [o.crd(fields(a=TEXT)), o.widget(a="x")], o.crd(fields(a=TEXT, b=TEXT))
    app = o.application(options=["ServerSideApply=true"])
    plan = cli.plan(old, [crd, o.widget(a="x", b="x")], app=app)
    assert plan.alarms == {("blocker", "needs-two-syncs", "Widget/widget")}
    assert plan["steps"][0]["stage"] == "earlier sync"
    assert not cli.plan(old, [crd, o.widget(a="x", b="x")]).alarms
    assert not cli.plan(old, [crd, o.widget(a="x"), o.widget("new", b="x")], app=app).alarms


def test_a_crds_default_changes(cli):
    def crd(**fields):
        defaults = {name: {"type": "string", "default": value} for name, value in fields.items()}
        return o.crd({"properties": {"onDelete": {"type": "string"}, **defaults}})

    plan = cli.plan([crd(onDelete="Retain"), o.widget()], [crd(onDelete="Delete"), o.widget()])
    assert plan.alarms == {
        ("warning", "default-changed", "CustomResourceDefinition/widgets.example.com")
    }
    assert "`Retain` to `Delete`. It is left out in `Widget" in plan["findings"][0]["evidence"]
    assert not cli.plan([crd()], [crd(onDelete="Retain")]).alarms
    assert not cli.plan([crd(image="app:1")], [crd(image="app:2")]).alarms
    users = [o.widget()]
    assert not cli.plan([crd(every="1h"), *users], [crd(every="1h0m0s"), *users]).alarms
    assert cli.plan([crd(every="1h"), *users], [crd(every="1h30m"), *users]).alarms


@pytest.mark.parametrize(("verb", "said"), [("create", "from a Job"), ("get", "left behind")])
def test_a_dropped_crd_that_a_new_job_may_install(cli, verb, said):
    rights = o.rights("crds", f"apiextensions.k8s.io customresourcedefinitions {verb}")
    new = [o.widget(), *rights, o.job("crds", serviceAccountName="crds")]
    finding = cli.plan([o.crd(), o.widget()], new).finding("crd-dropped")
    assert finding["severity"] == "warning" and said in finding["message"]
    assert "Widget demo/widget" in finding["evidence"]
