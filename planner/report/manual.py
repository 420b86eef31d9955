"""The rules' pages, for `planner explain` and for docs/rules/."""

from importlib.resources import files

from planner.rules.registry import Rule, all_rules

_INTRODUCTION = """\
# Rules

Each page says what a rule finds and how to fix it, with a bad and a good example that the tests
run. `planner explain RULE` prints the same. `make docs` writes the pages from the rules' docstrings
and from `planner/rules/examples/`.

| rule | finds |
| --- | --- |
"""

#: How to read an example. Each sentence is shown if the example has the text before it.
_LEGEND = (
    ("```diff", "The diffs show whole files: `-` marks the old version, and `+` the new."),
    ("--from old --to new", "The folders `old` and `new` hold the two versions."),
    ("# file: ", "The good example shows only the files that differ from the bad one."),
    ("--base main", "The branch `main` has the files as they were, and yours has the change."),
    ("gitops.git", "The repository's remote is `https://git.example.com/gitops.git`."),
)


def example(rule: Rule) -> str:
    """Markdown, which `tests/support/examples.py` describes and runs."""
    return (files("planner.rules") / "examples" / f"{rule.id}.md").read_text(encoding="utf-8")


def page(rule: Rule) -> str:
    shown = example(rule)
    legend = "".join(f"{sentence}\n" for sign, sentence in _LEGEND if sign in shown)
    return f"# {rule.id}\n\n{rule.explanation}\n\n## Example\n\n{legend}\n{shown}"


def index() -> str:
    width = max(len(rule.id) for rule in _sorted()) + 2
    return "".join(f"{rule.id:<{width}}{_summary(rule)}\n" for rule in _sorted())


def contents() -> str:
    """docs/rules.md"""
    rows = (f"| [`{rule.id}`](rules/{rule.id}.md) | {_summary(rule)} |\n" for rule in _sorted())
    return _INTRODUCTION + "".join(rows)


def _summary(rule: Rule) -> str:
    return rule.explanation.splitlines()[0]


def _sorted() -> list[Rule]:
    return sorted(all_rules().values(), key=lambda rule: rule.id)
