"""Ranges of versions, against Helm itself."""

import json
import random

import pytest

from planner.common import versions
from tests.support.cli import shell, write
from tests.support.servers import chart

CORES = [f"{a}.{b}.{c}" for a in (0, 1, 2) for b in (0, 1, 3) for c in (0, 2)]
VERSIONS = [*CORES, *(core + tail for core in CORES[::2] for tail in ("-rc.1", "+up5", "-0+b"))]
OPERATORS = ["", "=", "!=", ">", "<", ">=", "<=", "=>", "=<", "~", "~>", "^"]
#: Helm gives a chart the library that it resolves ranges with.
VERDICTS = """
apiVersion: v1
kind: List
{{- $all := list }}{{ range $range := .Values.ranges }}{{ $taken := list }}
{{- range $.Values.versions }}
{{- if semverCompare $range . }}{{ $taken = append $taken . }}{{ end }}{{ end }}
{{- $all = append $all $taken }}{{ end }}
items: {{ toJson $all }}
"""


def partial(draw):
    parts = [str(draw.randrange(4)) for _ in range(draw.randint(1, 3))]
    if len(parts) == 3:
        return draw.choice(["", "", "v"]) + ".".join(parts) + draw.choice(["", "", "-0", "+up1"])
    return ".".join([*parts, *draw.choice([[], ["x"], ["*"]])])


def alternative(draw):
    if draw.random() < 0.15:
        return f"{partial(draw)} - {partial(draw)}"
    count, gap = draw.randint(1, 2), draw.choice(["", " "])
    terms = (f"{draw.choice(OPERATORS)}{gap}{partial(draw)}".strip() for _ in range(count))
    return draw.choice([" ", ", "]).join(terms)


@pytest.mark.needs("helm")
def test_random_ranges_take_the_versions_that_helm_takes(cli):
    draw = random.Random(15)
    ranges = [
        " || ".join(alternative(draw) for _ in range(draw.randint(1, 2))) for _ in range(1500)
    ]
    ranges += ["*", "*-0", "x", ">=0.0.0-0", "^0", "^0.0", "~0", "~0.0.0"]
    folder = chart("ask", "1.0.0", VERDICTS)
    write("ask/values.yaml", {"ranges": ranges, "versions": VERSIONS})
    said = json.loads(shell("helm", "template", folder).partition("items: ")[2])
    ours = [[v for v in VERSIONS if versions.satisfies(v, wanted)] for wanted in ranges]
    assert [r for r, own, helms in zip(ranges, ours, said, strict=True) if own != helms] == []
    assert sum(map(bool, ours)) > 1000


@pytest.mark.parametrize(
    ("wanted", "chosen"),
    [("1.2.x", "1.2.1+up3"), ("~1.2.0-0", "1.2.2-rc.1"), ("<1.2", "v1.1.0"), ("^2", None)],
)
def test_the_highest_in_a_range(wanted, chosen):
    names = ["main", "v1.1.0", "1.2.0", "1.2.1+up3", "1.2.2-rc.1"]
    assert versions.highest(wanted, names) == chosen
