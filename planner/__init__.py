"""An upgrade planner for Argo CD. The names in `__all__` are the whole public Python surface."""

from importlib import import_module
from typing import TYPE_CHECKING

from planner.common.own_version import VERSION

__version__ = VERSION
__all__ = ["Change", "FieldChange", "Finding", "Patch", "Plan", "PlannerError", "Step", "plan"]

if TYPE_CHECKING:
    from planner.api import plan
    from planner.common.errors import PlannerError
    from planner.report.published import Change, FieldChange, Finding, Patch, Plan, Step
else:

    def __getattr__(name: str) -> object:
        """Import on first use, so that `planner --help` stays quick."""
        if name not in __all__:
            raise AttributeError(f"module 'planner' has no attribute {name!r}")
        homes = {"plan": "planner.api", "PlannerError": "planner.common.errors"}
        return getattr(import_module(homes.get(name, "planner.report.published")), name)
