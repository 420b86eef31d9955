"""The one exception that reaches users."""

from typing import Any

from planner.common import passwords


class PlannerError(Exception):
    """No result could be made. The message names the input and the cause."""

    #: If only the new release does not render, the `Plan` that could be made all the same.
    plan: Any = None

    def __str__(self) -> str:
        """It may quote input from before the upgrade's secrets were known."""
        return passwords.hidden_in(super().__str__(), is_prose=True)


class Unreachable(PlannerError):
    """No request reached the server."""
