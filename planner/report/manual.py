"""The rules' explanations: one for `planner explain`, and all of them for docs/rules.md."""

from planner.rules.registry import Rule, all_rules

_INTRODUCTION = """\
# Rules

`planner explain RULE` prints one of these. The text stands beside each rule in `planner/rules/`;
`make docs` writes this page from it.
"""


def page(rule: Rule) -> str:
    return f"## {rule.id}\n\n{rule.explanation}\n"


def index() -> str:
    width = max(len(rule.id) for rule in _sorted()) + 2
    return "".join(f"{rule.id:<{width}}{rule.explanation.splitlines()[0]}\n" for rule in _sorted())


def manual() -> str:
    return "\n".join([_INTRODUCTION, *map(page, _sorted())])


def _sorted() -> list[Rule]:
    return sorted(all_rules().values(), key=lambda rule: rule.id)
