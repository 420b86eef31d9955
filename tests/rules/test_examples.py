"""Each rule's page has a bad and a good example, and they give what the page says."""

import pytest

from planner.rules.registry import all_rules
from tests.support.cli import ROOT
from tests.support.examples import FOLDER, SEVERITIES, cases

EXAMPLES = {file.stem: file.read_text() for file in sorted(FOLDER.glob("*.md"))}
PROGRAMS = {"Chart.yaml": "helm", "--online": "docker-registry"}
RULES = [
    pytest.param(
        rule, marks=[pytest.mark.needs(PROGRAMS[sign]) for sign in PROGRAMS if sign in text]
    )
    for rule, text in EXAMPLES.items()
]


def outcome(case, rule, cli, request):
    """The rule's worst severity, and the other rules that give more than a note."""
    if "--online" in case.words:
        case = case.published(*map(request.getfixturevalue, ("host", "upstream")))
    found = {(finding["rule"], finding["severity"]) for finding in case.findings(cli)}
    worst = next((severity for severity in SEVERITIES if (rule, severity) in found), None)
    return worst, {name for name, severity in found if name != rule and severity != "note"}


def test_each_rule_has_an_example_and_a_page_and_nothing_else_has():
    wanted = {f"{rule}.md" for rule in all_rules()}
    assert {file.name for file in FOLDER.iterdir()} == wanted
    assert {file.name for file in ROOT.glob("docs/rules/*")} == wanted, "run `make docs`"


@pytest.mark.parametrize("rule", RULES)
def test_the_bad_example_is_found(cli, rule, request):
    bad, _ = cases(EXAMPLES[rule])
    assert bad.severity in (["note"] if all_rules()[rule].traits.is_caveat else SEVERITIES[:2])
    assert outcome(bad, rule, cli, request) == (bad.severity, bad.others)


@pytest.mark.parametrize("rule", RULES)
def test_the_good_example_is_safe(cli, rule, request):
    _, good = cases(EXAMPLES[rule])
    assert good.severity in (None, "note") and not good.others
    assert outcome(good, rule, cli, request) == (good.severity, good.others)


def test_explain_prints_the_docstring_and_then_the_example(cli):
    for name, rule in all_rules().items():
        printed = cli.run("explain", name).stdout
        assert printed.startswith(f"{name}\n\n{rule.explanation}\n")
        assert printed.endswith(EXAMPLES[name])
