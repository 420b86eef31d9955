"""The rule on Secrets that the user provides, and that a new chart stops reading."""

from collections.abc import Iterator

from planner.analysis.analysis import Analysis
from planner.common.text import code, listing
from planner.kube import pods
from planner.kube.references import MAKERS
from planner.model.findings import Hazard
from planner.rules.registry import rule


@rule("secret-unread", rank=222, forward_only=True)
def secret_unread(analysis: Analysis) -> Iterator[Hazard]:
    """The new chart's pods no longer read a Secret that you fill.

    An ExternalSecret, a SealedSecret or the like still makes it, the old pods read it, and nothing
    in the new version does. That happens when a chart changes the name that it expects by default.

    Fix: name the Secret in the chart's values, or delete what makes it.
    """
    for key, maker in analysis.after.makers.items() if analysis.upgrade.charts else ():
        is_kept = maker.id in analysis.before and not analysis.is_left_over(maker.id)
        is_read = any(user.id != maker.id for user, _ in analysis.desired.referrers.get(key, ()))
        if is_read or not is_kept or maker.type not in MAKERS or not MAKERS[maker.type].owned:
            continue
        readers = (user for user, _ in analysis.old.referrers.get(key, ()))
        staying = (analysis.new_object(one.id) for one in readers if pods.keeps_running(one))
        if names := listing(dict.fromkeys(one.id.shown for one in staying if one)):
            yield Hazard(
                "warning",
                maker.id,
                "will fill a Secret that no pod reads any more",
                f"In the old version, {names} read {key.shown}.",
                f"Name {code(key.name)} in the chart's values, or delete {maker.id.shown}.",
                subjects=(key.name,),
            )
