"""The rule on flags and variables that the new version no longer knows."""

from collections.abc import Iterator

from planner.analysis.analysis import Analysis
from planner.analysis.programs.options import options_of
from planner.common.text import code, verbatim
from planner.model.findings import Hazard
from planner.rules.registry import rule


@rule("option-removed", rank=224, quotes_upstream=True, forward_only=True)
def option_removed(analysis: Analysis) -> Iterator[Hazard]:
    """A pod passes a flag or a variable that the program's new source no longer has.

    Most programs exit on an unknown flag, and pass over an unknown variable in silence. It needs
    look-ups, and no release notes: the old version's code has the name, and the new version's has
    it nowhere. A name that common libraries read, or that the code puts together, is not blamed.

    Fix: drop it, or use what replaces it.
    """
    looked_up = analysis.upgrade.looked_up
    for update in analysis.program_updates:
        news = looked_up.announced.get((update.old, update.new))
        if not news or not update.containers:
            continue
        container = update.containers[1]
        for name in sorted(
            options_of(container, update.resource, analysis.desired) & {*news.removed}
        ):
            place = looked_up.place_of(name)
            consequence = "may not start" if name.startswith("-") else "may lose a setting"
            where = f" in {verbatim(str(place))}" if place else ""
            yield Hazard(
                "warning",
                update.resource.id,
                consequence,
                f"{code(container.name)} gets {verbatim(name)}"
                f"{f' ({verbatim(str(place))})' if place else ''}. {verbatim(news.repository)} has "
                f"it in {verbatim(news.removed[name])} at {code(news.tags[0])}, and nowhere at "
                f"{code(news.tags[1])}.",
                f"Remove {verbatim(name)}{where}, or use what replaces it.",
                subjects=(name,),
                location=place,
                headline=f"{code(update.new.name)} {consequence}: {code(news.tags[1])} no longer "
                f"knows your {verbatim(name)}",
                origins=(name,),
            )
