"""A chart's template as plain YAML, so that what is written out in it can be edited."""

import re
from collections.abc import Callable
from pathlib import Path

from planner.common.errors import PlannerError

_ACTION = re.compile(r"(?s)\{\{.*?\}\}")
#: Stands for one action.
MARK = re.compile(r"TEMPLATE([0-9]+)ACTION")
_ONLY_MARKS = re.compile(rf"(?m)^([ \t]*)((?:{MARK.pattern}[ \t]*)+\r?)$")
_COMMENT = "#TEMPLATE#"


def is_template(path: Path) -> bool:
    return any(
        up.name == "templates" and (up.parent / "Chart.yaml").is_file() for up in path.parents
    )


def masked(text: str) -> str:
    """Each action becomes a word, and a line that has nothing else a comment."""
    numbers = iter(range(len(text)))
    marked = _ACTION.sub(lambda _: f"TEMPLATE{next(numbers)}ACTION", text)
    return _ONLY_MARKS.sub(rf"\1{_COMMENT}\2", marked)


def edited(text: str, change: Callable[[str], str]) -> str:
    actions, before = _ACTION.findall(text), masked(text)
    after = change(before)
    controls = [re.findall(rf"{_COMMENT}.*", side) for side in (before, after)]
    if controls[0] != controls[1] or sorted(MARK.findall(before)) != sorted(MARK.findall(after)):
        raise PlannerError("the edit would change the logic of its template")
    return MARK.sub(lambda mark: actions[int(mark[1])], after.replace(_COMMENT, ""))
