"""`--debug` and `--timings`."""

import re

import pytest

from planner.planning import assembly
from tests.support import objects as o
from tests.support.servers import MAILROOM

BUMP = (f"--source={MAILROOM}", "--from=1.0.0", "--to=2.0.0")


@pytest.mark.needs("helm")
def test_debug_lists_the_programs_without_values(cli):
    words = ("plan", *BUMP, "--set=password=hunter2hunter2")
    result = cli.run(*words, "--debug")
    assert re.search(r"(?m)^ran helm template .*\(exit 0, ", result.stderr)
    assert "hunter2" not in result.stderr
    assert result.stdout == cli.run(*words).stdout


def test_debug_shows_where_an_error_came_from(cli):
    said = cli.error("plan", "--from=absent.yaml", "--to=absent.yaml", "--debug")
    assert said.startswith("Traceback") and said.splitlines()[-1].startswith("planner: absent.yaml")
    assert "Traceback" not in cli.error("plan", "--from=absent.yaml", "--to=absent.yaml")


def test_the_text_of_an_internal_error_is_never_shown(cli, monkeypatch):
    def fail(analysis, accept):
        raise ValueError(analysis.new.of_kind(("", "Secret"))[0].body)

    monkeypatch.delenv("PLANNER_DEBUG")
    monkeypatch.setattr(assembly, "run_rules", fail)
    said = cli.error("plan", *cli.inputs([], [o.secret(password="hunter2hunter2")]), "--debug")
    assert "in fail" in said and "internal error (ValueError)" in said and "hunter2" not in said


@pytest.mark.needs("helm")
def test_timings_name_the_stages_and_the_programs(cli):
    rows = re.findall(r"(?m)^ *\d+\.\d\d s  ([a-z, ]+)", cli.run("plan", *BUMP, "--timings").stderr)
    assert {"render", "rules", "helm,", "in all"} <= {row.strip() for row in rows}
