"""One row for each Helm value that needs attention."""

from planner.common.text import code, count, verbatim
from planner.model.plan import Plan
from planner.model.values import key_name

HEAD = ("Value", "Where", "What becomes of it", "What to write")


def rows(plan: Plan) -> list[tuple[str, str, str, str]]:
    """Each cell is a message. A value with several new keys is one row."""
    found = (
        (verbatim(key_name(v.key)), code(v.location) if v.location else "", v.reason, v.advice)
        for v in plan.values
    )
    return list(dict.fromkeys(found))


def footer(plan: Plan) -> str:
    number = plan.unharmed_values
    if not number:
        return ""
    return f"{count(number, 'other value')} of yours {'is' if number == 1 else 'are'} unharmed."
