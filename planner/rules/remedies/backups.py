"""Steps that ask for a backup. How it is made depends on the program, so they have no command."""

from collections.abc import Collection

from planner.common.text import listing
from planner.kube import volumes
from planner.kube.resource import Resource, ResourceId
from planner.kube.volumes import Store
from planner.model.steps import Step, protecting
from planner.rules.remedies.volumes import claims_of


def back_up(what: str, key: ResourceId) -> Step:
    return protecting(f"Back up {what}, and see that it restores", key)


def back_up_volumes(workload: Resource, stores: Collection[Store]) -> Step:
    claims = [store.claim(workload) for store in stores if store.source == volumes.CLAIM]
    templates = {store.name for store in stores if store.source == volumes.TEMPLATE}
    claims += [claim.id for (name, _), claim in claims_of(workload, 1).items() if name in templates]
    how = f", by a dump or a snapshot of {listing(c.shown for c in claims)}" if claims else ""
    return back_up(f"the data of {workload.id.shown}{how}", workload.id)
