"""What docs/architecture.md says, beyond the contracts of import-linter."""

import ast
import re

from radon.complexity import cc_visit
from radon.visitors import Function

from planner.rules.registry import all_rules
from tests.support.cli import ROOT

SOURCE = sorted((ROOT / "planner").rglob("*.py"))


def test_no_rule_id_is_a_string_outside_the_rules():
    named = [
        (path.name, word)
        for path in SOURCE
        if "rules" not in path.relative_to(ROOT).parts[1:2]
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
        for word in re.findall(r"[a-z]+(?:-[a-z]+)+", node.value)
        if word in all_rules()
    ]
    assert named == []


def test_few_functions_are_hard_to_follow():
    blocks = (block for path in SOURCE for block in cc_visit(path.read_text()))
    hard = [block.name for block in blocks if isinstance(block, Function) and block.complexity > 20]
    assert len(hard) <= 10, hard


def test_the_folders_of_the_tests_are_packages():
    folders = {p.parent.relative_to(ROOT / "tests") for p in (ROOT / "tests").rglob("test_*.py")}
    assert [folder for folder in folders if not (ROOT / "planner" / folder).is_dir()] == []


def test_the_page_has_every_package():
    page = (ROOT / "docs/architecture.md").read_text()
    packages = (path.parent.name for path in (ROOT / "planner").glob("*/__init__.py"))
    assert [name for name in packages if f"`{name}`" not in page] == []
