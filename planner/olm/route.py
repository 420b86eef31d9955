"""The bundles that OLM installs in turn."""

from collections.abc import Callable, Iterator

from planner import versions
from planner.kube.resource import ResourceId
from planner.model import actions
from planner.model.not_checked import NotChecked, Reason
from planner.model.steps import Stage, Step
from planner.olm.bundles import CSV, Bundle
from planner.text import code


def hops(
    old: Bundle | None, new: Bundle, bundle_at: Callable[[str], Bundle | None]
) -> tuple[list[Bundle], list[NotChecked]]:
    """Follows `replaces` back from the new bundle. `bundle_at` gives that of a version."""
    chain = [new]
    while old and old.name != new.name and not _follows(chain[0], old):
        earlier = bundle_at(chain[0].replaces.partition(".")[2])
        if earlier is None or earlier in chain:
            message = (
                "The `replaces` chain could not be followed below "
                f"{code(chain[0].replaces or chain[0].name)}; "
                "give a folder of all the bundles as `--source`."
            )
            return chain, [NotChecked(Reason.RELEASES_IN_BETWEEN, message)]
        chain.insert(0, earlier)
    return chain, []


def steps(chain: list[Bundle], namespace: str) -> Iterator[Step]:
    for bundle in chain:
        title = (
            f"OLM installs {code(bundle.version)}; approve its InstallPlan if approval is manual"
        )
        csv = ResourceId("operators.coreos.com", CSV, namespace, bundle.name)
        yield Step(Stage.OLM, title, (), (actions.WaitForOperator(csv),))


def _follows(bundle: Bundle, old: Bundle) -> bool:
    skipped = bool(bundle.skip_range) and versions.satisfies(old.version, bundle.skip_range)
    return old.name in (bundle.replaces, *bundle.skips) or skipped
