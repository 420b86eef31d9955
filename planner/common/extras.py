"""The libraries that only some users need."""

from importlib.util import find_spec

from planner.common.errors import PlannerError


def require(module: str, extra: str, what: str) -> None:
    if find_spec(module) is None:
        raise PlannerError(
            f"{what} needs the extra `{extra}`. In the planner's folder: pip install '.[{extra}]'"
        )
