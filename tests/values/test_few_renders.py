"""What spares a render must not change what is found."""

import os
import shutil
from pathlib import Path

import pytest

from planner.render.helm.randomness import makes_things_up
from tests.support import objects as o
from tests.support.cli import read, shell, write
from tests.support.servers import chart, commit, init
from tests.values.charts import CHANGES, SIDES, pair, shows

pytestmark = pytest.mark.needs("helm")


@pytest.fixture
def renders(monkeypatch, tmp_path_factory):
    spy = tmp_path_factory.mktemp("spy")
    script = f'#!/bin/sh\necho "$1" >> {spy}/calls\nexec {shutil.which("helm")} "$@"\n'
    Path(write(spy / "helm", script)).chmod(0o755)
    monkeypatch.setenv("PATH", f"{spy}:{os.environ['PATH']}")
    return lambda: (spy / "calls").read_text().split().count("template")


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("{{ randAlphaNum 8 }}", True),
        ('{{- $ca := genCA "}}" 365 }}', True),
        ('{{ tpl "{{ uuidv4 }}" . }}', True),
        ("{{ keys .Values.a | first }}", True),
        ("{{ keys .Values.a | sortAlpha }}", False),
        (r'a: "{{ print \"x\" (randAlpha 3) \"y\" }}"', True),
        (r'{{ fail (printf "no \"%s\": the values are a and b" .x) }}', False),
        ("now: {{ .Values.now }} {{ $date }}", False),
        ('{{ fail "set it now" }} {{/* randAlphaNum */}}', False),
    ],
)
def test_which_templates_make_things_up(template, expected):
    assert makes_things_up(template.encode()) == expected


def test_a_random_value_is_found_when_it_comes_from_the_values(cli):
    secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\nstringData: {a: %s}\n"
    side = (secret % "{{ tpl .Values.password . }}", {"password": "fixed"})
    pair(side, side, {"password": "{{ randAlphaNum 20 }}"})
    assert cli.json(*SIDES).finding("render-nondeterministic")["resource"].endswith("/a")


@pytest.mark.parametrize("form", ["unixEpoch", 'date "20060102150405"'])
def test_the_time_of_day_is_found_however_quick_the_renders_are(cli, form):
    side = (shows(at=f"now | {form}"), {})
    pair(side, side, {})
    assert cli.json(*SIDES).finding("render-nondeterministic")["resource"].endswith("/shown")


def test_the_schema_of_a_crd_is_no_part_of_a_value(cli):
    change = CHANGES["renamed"]
    pair(*change[:3])
    for side in ("old", "new"):
        write(f"{side}/templates/crd.yaml", o.crd({"properties": {"size": {"type": "integer"}}}))
    cli.run("migrate", *SIDES)
    assert read("values.yaml") == [change.migrated]


def test_values_that_the_new_chart_never_names_cost_few_renders(cli, renders):
    names = [f"gone{letter}" for letter in "ABCDEF"]
    old = shows(**{name: f".Values.{name}" for name in names}), dict.fromkeys(names, "a")
    pair(old, (shows(v=".Values.size"), {"size": 1}), {name: f"my-{name}" for name in names})
    (found,) = {f["rule"] for f in cli.json(*SIDES)["findings"] if f["severity"] != "note"}
    assert found == "values-ignored"
    assert renders() <= 4 + 2 * len(names)  # What each did, and whether `size` does that now.


def test_many_moves_cost_as_many_renders_as_one(cli, renders):
    def side(end):
        names = {f"K{n}": f"option{n}{end}" for n in range(150)}
        return shows(**{k: f".Values.{v}" for k, v in names.items()}), dict.fromkeys(
            names.values(), "a"
        )

    pair(side(""), side("Name"), {f"option{n}": f"mine-{n}" for n in range(150)})
    assert [value["to"] for value in cli.json(*SIDES)["values"]] == [
        f"option{n}Name" for n in range(150)
    ]
    assert renders() <= 8


def test_only_a_default_that_was_in_effect_and_differs_is_named(cli):
    template = shows(a=".Values.a", b=".Values.b", c=".Values.c.d")
    init()
    chart("old", "1.0.0", template, {"a": 1, "b": 1, "c": {"d": 1}})
    chart("new", "2.0.0", template, {"a": 2, "b": 2, "c": {"d": 1, "e": 1}})
    write("values.yaml", {"b": 5})
    commit()
    write("values.yaml", {"c": {"d": 7}})
    shell("git", "add", "values.yaml")
    said = cli.json(*SIDES, "--base=main").finding("default-changed")["message"]
    assert "1 default that you do not set changed: `a`." in said
