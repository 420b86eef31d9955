"""Trials render a copy of the chart whose CRDs have no schemas."""

import pytest
import yaml

from planner.values.chart.without_checks import without_crd_schemas
from tests.support.cli import write
from tests.support.servers import chart

CRD = """\
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: boxes.example.com
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Box, plural: boxes}
  versions:
    - name: v1
      schema:
        openAPIV3Schema:
          type: object
BETWEEN
          properties:
            spec: {type: object}
      served: true
      storage: true
"""
GAPS = ["", "  ", " " * 8, "\t", "# a comment", "      # a comment"]


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("gap", GAPS)
def test_the_whole_schema_goes_and_nothing_else(gap, ending):
    cut = without_crd_schemas(CRD.replace("BETWEEN", gap).replace("\n", ending))
    (version,) = yaml.safe_load(cut)["spec"]["versions"]
    assert version == {
        "name": "v1",
        "schema": {"openAPIV3Schema": {}},
        "served": True,
        "storage": True,
    }


@pytest.mark.parametrize(
    "action", ["{{- if .Values.a }}", "{{ include 'x' . }}", "          title: {{ .Values.a }}"]
)
def test_a_schema_with_an_action_stays(action):
    text = CRD.replace("BETWEEN", action)
    assert without_crd_schemas(text) == text


def test_the_end_of_a_condition_around_the_file_stays():
    text = CRD.partition("BETWEEN")[0] + "{{- end }}\n"
    assert without_crd_schemas(text).endswith("openAPIV3Schema: {}\n{{- end }}\n")


@pytest.mark.needs("helm")
@pytest.mark.parametrize(
    "crd",
    [
        CRD.replace("BETWEEN", "  "),
        CRD.replace("BETWEEN", "").replace(
            "\n  name: boxes.example.com", " {name: boxes.example.com}"
        ),
    ],
    ids=["a line of spaces", "a name in braces"],
)
def test_a_value_is_moved_however_the_charts_crd_is_written(cli, crd):
    for version, key in (("1.0.0", "colour"), ("2.0.0", "theme.colour")):
        template = f"""\
apiVersion: v1
kind: ConfigMap
metadata: {{name: settings}}
data: {{colour: "{{{{ .Values.{key} }}}}"}}
"""
        chart(version, version, template)
        write(
            f"{version}/values.yaml",
            {"colour": "red"} if key == "colour" else {"theme": {"colour": "red"}},
        )
        write(f"{version}/templates/crd.yaml", crd)
    write("values.yaml", {"colour": "turquoise"})
    plan = cli.json("--from=./1.0.0", "--to=./2.0.0", "--values=values.yaml")
    assert [(v["key"], v["to"], v["proven"]) for v in plan["values"]] == [
        ("colour", "theme.colour", True)
    ]
