"""The rule on a plugin's script that a pull request changes."""

from collections.abc import Iterator

from planner.analysis.analysis import Analysis
from planner.common.text import code, listing
from planner.model.findings import Hazard
from planner.rules.registry import rule


@rule("plugin-script-changed", rank=335, forward_only=True)
def plugin_script_changed(analysis: Analysis) -> Iterator[Hazard]:
    """A pull request changes a script that the Application's plugin may run.

    Whoever can open a pull request must not be able to run code on your runner. So the plugin's
    command gets each script as the base has it, and the plan does not show what the changed one
    renders.

    Fix: read the change. If you trust it, run `planner check` on the branch, which uses the scripts
    of the work tree. If the plugin does not use that script, list what it does use under its
    `reads` in planner.yaml.
    """
    if scripts := analysis.upgrade.new.scripts_not_run:
        yield Hazard(
            "warning",
            analysis.application,
            "may render something else than this plan shows",
            f"The branch changes {listing(map(code, scripts))}. The plugin ran with the base's.",
            "Read the change, and run `planner check` on the branch if you trust it.",
            subjects=scripts,
        )
