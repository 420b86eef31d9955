import json

import pytest
import yaml

from planner.sources.chart_indexes import by_chart

ENTRIES = {
    name: [{"name": name, "version": f"1.{n}.0", "description": "Größe 📦\ntwo"} for n in range(3)]
    for name in ("first", "entries", "last")
}
INDEX = {"apiVersion": "v1", "notes": {"entries": 1}, "entries": ENTRIES, "generated": "today"}
FORMS = {
    "as Helm writes it": yaml.safe_dump(INDEX, allow_unicode=True, sort_keys=False),
    "with the entries last": yaml.safe_dump({"apiVersion": "v1", "entries": ENTRIES}, indent=4),
    "with CRLF": "---\r\n" + yaml.safe_dump(INDEX).replace("\n", "\r\n"),
    "as JSON": json.dumps(INDEX, ensure_ascii=False),
    "as indented JSON": json.dumps(INDEX, ensure_ascii=False, indent=2),
}


@pytest.mark.parametrize("text", FORMS.values(), ids=FORMS)
def test_each_chart_gets_the_index_without_the_others(text):
    whole = yaml.safe_load(text)
    found = {name: yaml.safe_load(own) for name, own in by_chart(text).items()}
    assert found == {name: {**whole, "entries": {name: ENTRIES[name]}} for name in ENTRIES}


def test_a_chart_with_an_alias_keeps_the_whole_index():
    assert list(by_chart("entries:\n  a: [&one {version: 1.0.0}]\n  b: [*one]\n")) == ["a"]


@pytest.mark.parametrize("text", ["", "text", "entries:", "entries: {}", "a: b", "entries: {a: ["])
def test_an_index_without_charts(text):
    assert by_chart(text) == {}
