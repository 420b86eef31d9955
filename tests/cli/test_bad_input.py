"""Fields dropped, nulled and retyped: a plan or a clear error, and never a Secret's value."""

import base64
import json
import os
import random
from pathlib import Path

import pytest

from planner.yamlio.fields import get, put, without
from tests.differential.seeds import SEEDS
from tests.rules.sync.test_order import CHAIN, NEEDS
from tests.support import objects as o
from tests.support.cli import write
from tests.support.objects import children
from tests.support.servers import chart, helm_repository

MARKER = "m4rk3r-of-a-secret"
ENCODED = base64.b64encode(MARKER.encode()).decode()
ODD = [
    None,
    "",
    "text",
    0,
    -1,
    1.5,
    True,
    [],
    {},
    [None],
    ["a"],
    [[1]],
    [{}],
    {"a": "b"},
    {"name": {}},
]
SCHEMA = {
    "required": ["size"],
    "properties": {
        "size": {"type": "string", "pattern": "^a", "enum": ["a"], "maxLength": 2},
        "list": {"type": "array", "items": {"type": "integer"}},
    },
}
SECRETS = [
    o.secret(password=MARKER),
    o.thing("v1", "Secret", "packed", data={"key": ENCODED}, type="Opaque"),
]
CORPUS = [
    *SEEDS,
    *CHAIN,
    *(body for dependent, needed, rest in NEEDS.values() for body in (dependent, needed, *rest)),
    o.hook(o.job("hooked")),
    o.namespace("demo"),
    o.config_map(
        "argocd-cm",
        **{
            "resource.exclusions": "- kinds: [Lease]",
            "resource.customizations": "a/B: {health.lua: x}",
        },
    ),
]
ALWAYS = [*SECRETS, o.crd(SCHEMA), o.widget(size="a", list=[1])]
APPLICATION = o.application(
    options=["RespectIgnoreDifferences=true"],
    ignores=[{"kind": "Secret", "jsonPointers": ["/data"], "managedFieldsManagers": ["a"]}],
    source=o.folder_source("a"),
)


def paths(value, at=()):
    return [at] * bool(at) + [
        path for key, item in children(value) for path in paths(item, (*at, key))
    ]


def damaged(body, chance):
    inner = [
        path
        for path in paths(body)
        if path not in (("kind",), ("apiVersion",), ("metadata",), ("metadata", "name"))
    ]
    at = chance.choice(inner if inner and chance.random() < 0.99 else paths(body))
    own = get(body, *at)
    return chance.choice(
        [
            without(body, at),
            put(body, at, chance.choice(ODD)),
            put(body, at, chance.choice([[own], {"a": own}])),
        ]
    )


def side(objects, chance):
    bodies = [
        damaged(body, chance) if chance.random() < 0.4 else body
        for body in objects
        if chance.random() < 0.9
    ]
    return "\n".join(map(json.dumps, bodies))


def assert_clean(text):
    assert MARKER not in text and ENCODED not in text


@pytest.mark.parametrize("seed", range(8))
def test_damaged_objects(cli, seed):
    chance, planned = random.Random(seed), 0
    for _ in range(int(os.environ.get("ROUNDS", 30))):
        objects = chance.sample(CORPUS, 14) + ALWAYS
        renamed = [
            put(b, ("metadata", "name"), b["metadata"]["name"] + "-new")
            if chance.random() < 0.2
            else b
            for b in objects
        ]
        live = side(chance.sample(CORPUS, 5) + objects[:3] + ALWAYS, chance)
        app = json.dumps(damaged(APPLICATION, chance)) if chance.random() < 0.5 else None
        words = cli.inputs(
            side(objects, chance),
            side(renamed, chance),
            live,
            app,
            side(renamed, chance) if chance.random() < 0.3 else None,
        )
        form = chance.choice(
            ["--format=json", "--format=markdown", "--format=dot", "--verbose", "--dry-run"]
        )
        result = cli.run(
            "apply" if form == "--dry-run" else "plan", *words, "--namespace=demo", form, code=None
        )
        assert result.exit_code == 0 or (
            result.exit_code == 2 and result.stderr.startswith("planner: ")
        )
        assert_clean(result.output)
        planned += not result.exit_code
    assert planned >= 10


@pytest.mark.parametrize("broken", ["", " {", "\n\tb: c", ": *a", "\x01"])
def test_a_syntax_error_does_not_quote_its_line(cli, broken):
    text = (
        f"apiVersion: v1\nkind: Secret\nmetadata: {{name: a}}\nstringData:\n  a: "
        f"[{MARKER}{broken}\n"
    )
    assert_clean(cli.error("plan", f"--to={write('to.yaml', text)}"))


def test_an_applications_helm_values_are_hidden(cli):
    old, new = (
        [o.application(source=o.folder_source("a", **more))]
        for more in ({}, {"helm": {"values": MARKER}})
    )
    assert_clean(str(cli.plan(old, new)))
    assert_clean(str(cli.plan(new, [o.changed(new[0], spec__source__helm__values="other")])))


@pytest.mark.needs("helm")
def test_no_value_reaches_an_error_a_diff_or_the_cache(cli, tmp_path):
    template = (
        "{{ if .Values.fail }}{{ fail .Values.password }}{{ end }}\napiVersion: v1\nkind: Secret\n"
        "metadata: {name: creds, annotations: {{ toJson .Values.annotations }} "
        "}\nstringData: {a: {{ .Values.password }} }\n---\n"
    )
    chart(
        "chart",
        "1.0.0",
        template + json.dumps(o.hook(o.job(container=o.reads("creds", "a"))), indent=1),
        "annotations: {}\n",
    )
    values = write("values.yaml", f"password: {MARKER}\n")
    with helm_repository(tmp_path / "served", "chart") as server:
        words = (f"--source={server.url}", "--chart=shop", "--to=1.0.0")
        assert_clean(cli.run("plan", *words, f"--set=password={MARKER}", "--format=json").output)
        assert_clean(cli.error("plan", *words, f"--values={values}", "--set=fail=true"))
        diff = cli.run("apply", *words, f"--values={values}", "--wrap=wrapped", "--dry-run").output
    assert "+password: (hidden)" in diff
    assert_clean(diff)
    cached = [path for path in Path(os.environ["XDG_CACHE_HOME"]).rglob("*") if path.is_file()]
    assert [path.name for path in cached if "planner" in path.parts] == ["shop-1.0.0.tgz"]
