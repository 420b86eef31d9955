"""The one exception that reaches users."""

from typing import Any


class PlannerError(Exception):
    """No result could be made. The message names the input and the cause."""

    #: If only the new release does not render, the `Plan` that could be made all the same.
    plan: Any = None
