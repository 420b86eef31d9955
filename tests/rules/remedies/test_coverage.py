"""No kubectl command can be printed that the cases do not run."""

import ast
import sys
from pathlib import Path
from typing import get_args

from planner.model.actions import KubectlAction
from planner.report.commands import command
from tests.rules.remedies import cases
from tests.support.cli import REHEARSED_RULES, ROOT

KINDS = {kind.__name__: kind for kind in get_args(KubectlAction)}


def places_that_make_actions():
    return {
        (path, node.lineno)
        for path in (ROOT / "planner").rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Call) and ast.unparse(node.func).removeprefix("actions.") in KINDS
    }


def test_each_place_that_makes_an_action_has_a_case_that_prints_it(cli, monkeypatch, tmp_path):
    made = []
    for kind in KINDS.values():

        def recording(self, *values, own=kind.__init__, **named):
            own(self, *values, **named)
            caller = sys._getframe(1)
            made.append((self, (Path(caller.f_code.co_filename), caller.f_lineno)))

        monkeypatch.setattr(kind, "__init__", recording)
    covered, rules = set(), {"object-moved"}
    for make in (*cases.WITH_PODS, *cases.WITHOUT_PODS):
        (folder := tmp_path / make.__name__).mkdir()
        monkeypatch.chdir(folder)
        made.clear()
        plan = cli.json(*make(cli).words)
        printed = "\n".join(plan.commands)
        covered |= {place for action, place in made if command(action, 34) in printed}
        rules |= plan.rules_with_commands
    assert places_that_make_actions() - covered == set()
    assert rules == REHEARSED_RULES
