"""The one exception that reaches users."""


class PlannerError(Exception):
    """No result could be made. The message names the input and the cause."""
