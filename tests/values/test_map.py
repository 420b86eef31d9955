"""The parts of the map that need no Helm."""

import random

import pytest

from planner.model.values import Setting
from planner.values.chart import tracing
from planner.values.map import config_files, group_trials
from planner.values.map.marks import Marks, without_broken_marks
from planner.values.map.rendered_fields import Field, FieldReader, Fields, Owner
from planner.values.map.values_map import ValuesMap
from planner.yamlio.writer import as_yaml

OWNER = Owner("ConfigMap", "a")


@pytest.mark.parametrize("seed", range(5))
def test_switches_are_told_apart_in_few_renders(seed):
    pick, renders = random.Random(seed), []
    fields = {
        (f"s{n}",): {Field(OWNER, (f"f{n}", str(m)), "") for m in range(pick.randrange(3))}
        for n in range(100)
    }
    bad = pick.choice(list(fields)) if seed % 2 else None

    def render(changes):
        renders.append(changes)
        keys = [key for key, _ in changes]
        return None if bad in keys else Fields(field for key in keys for field in fields[key])

    changes = [Setting(key, True) for key in fields]
    found = group_trials.effects(changes, Fields(()), render, frozenset, is_thorough=True)
    assert [None if e is None else e.added for e in found] == [
        None if key == bad else own for key, own in fields.items()
    ]
    assert len(renders) <= (19 if bad else 9)


def read(*bodies):
    return FieldReader().read("\n---\n".join(map(as_yaml, bodies)))


def config_map(name, **data):
    return {"kind": "ConfigMap", "metadata": {"name": name}, "data": data}


@pytest.mark.parametrize("value", ["https://a.test/", "1.2.3", "{{ .Release.Name }}-a", 3, 8080])
def test_a_mark_comes_out_as_it_went_in(value):
    marks = Marks({"11"}, lambda _: False)
    marked = marks.on(("key",), value)
    found = marks.read(read(config_map("a", v=f"<{marked}>")), read(config_map("a")))
    assert marked != value and found.render.all == read(config_map("a", v=f"<{value}>")).all
    ((start, mark, end),) = found.patterns[Field(OWNER, ("data", "v"), f"<{value}>")]
    assert (start, mark.key, end) == ("<", ("key",), ">")


def test_a_mark_that_breaks_the_yaml_takes_only_its_own_line():
    assert without_broken_marks("a: onezq1qz\nb: c: dzq2qz\ne: f") == "a: onezq1qz\ne: f"


def test_the_settings_of_a_file_that_is_not_yaml():
    text = "# No.\n[web]\nport = 80\nserver {\n  listen 443;\n}\n"
    found = {line.path: (line.text, line.block) for line in config_files.lines(text)}
    assert (found["web", "port="], found["web", "listen "]) == (("80", ""), ("443", "server"))
    assert config_files.structure(text) is None
    assert config_files.structure("a: {{ env 'B' }}\nc: 1\n") == {"a": "(template)", "c": 1}


@pytest.mark.parametrize(("name", "is_same"), [("shop-settings-v2", True), ("shop-metrics", False)])
def test_an_object_is_found_under_a_new_name_only_by_its_content(name, is_same):
    other, key = config_map("other"), "level" if is_same else "every"
    old = read(config_map("shop-settings", level="info"), other)
    places = ValuesMap(old).places_in(read(config_map(name, **{key: "info"}), other))
    assert bool(places.owner(Owner("ConfigMap", "shop-settings"))) == is_same


def test_values_are_followed_through_variables_blocks_and_includes():
    helper = '{{ define "port" }}{{ .entry.number }}{{ toYaml .root.Values.extra }}{{ end }}'
    main = (
        "{{/* {{ .Values.never }} */}}{{ $web := .Values.web }}"
        "{{ with $web.tls }}{{ .secret }}{{ end }}"
        '{{ range $n, $p := index $web "open-ports" }}'
        '{{ include "port" (dict "entry" $p "root" $) }}{{ end }}'
    )
    found = tracing.traced([((), [helper, main])])
    assert {("web", "tls", "secret"), ("web", "open-ports", "*", "number")} <= found.read
    assert found.printed == {("extra",)} and ("never",) not in found.read
