"""A finding about a value gives the file and the line that set it."""

from pathlib import Path

import pytest

from tests.support import objects as o
from tests.support.cli import write
from tests.support.servers import MAILROOM, chart, commit, init

pytestmark = pytest.mark.needs("helm")


def line_of(plan):
    location = plan.finding("values-ignored")["location"]
    lines = Path(location["file"]).read_text().splitlines()
    return location["file"], lines[location["line"] - 1].strip()


def test_the_last_file_that_sets_it(cli):
    write("a.yaml", "replicaCount: 2\n")
    write("b.yaml", "# Ours.\n\nreplicaCount: 3\n")
    write("c.yaml", "other: 1\n")
    words = (f"--source={MAILROOM}", "--from=1.0.0", "--to=2.0.0")
    plan = cli.json(*words, *(f"--values={name}.yaml" for name in "abc"))
    assert line_of(plan) == ("b.yaml", "replicaCount: 3")
    assert plan.finding("values-ignored")["subject"] == "replicaCount"
    assert cli.json(*words, "--set=replicaCount=3").finding("values-ignored")["location"] is None


@pytest.mark.parametrize(
    ("helm", "line"),
    [
        ("values: |\n        other: 1\n        replicaCount: 3", "replicaCount: 3"),
        ("valuesObject:\n        other: 1\n        replicaCount: 3", "replicaCount: 3"),
        ("parameters:\n      - name: replicaCount\n        value: '3'", "- name: replicaCount"),
    ],
)
def test_in_an_application(cli, mailroom, helm, line):
    source = {"repoURL": mailroom.url, "chart": "mailroom", "targetRevision": "1.0.0"}
    write("app.yaml", [o.account(), o.application("mailroom", source=source)])
    write("app.yaml", f"{Path('app.yaml').read_text()}    helm:\n      {helm}\n")
    assert line_of(cli.json("--application=app.yaml", "--to=2.0.0")) == ("app.yaml", line)


def test_in_an_umbrella_chart(cli, mailroom):
    init()
    needs = [{"name": "mailroom", "version": "1.0.0", "repository": mailroom.url}]
    chart("umbrella", "0.1.0", "", "mailroom:\n  replicaCount: 3\n", dependencies=needs)
    write("app.yaml", o.application("mailroom", source=o.folder_source("umbrella")))
    commit()
    plan = cli.json("--application=app.yaml", "--to=2.0.0")
    assert line_of(plan) == ("umbrella/values.yaml", "replicaCount: 3")


@pytest.mark.needs("kustomize")
def test_in_a_kustomization(cli, mailroom):
    for version in ("1.0.0", "2.0.0"):
        entry = {"name": "mailroom", "version": version, "repo": mailroom.url}
        entry["valuesInline"] = {"replicaCount": 3}
        write(f"{version}/kustomization.yaml", {"helmCharts": [entry]})
    plan = cli.json("--from=1.0.0", "--to=2.0.0")
    assert line_of(plan) == ("2.0.0/kustomization.yaml", "replicaCount: 3")
