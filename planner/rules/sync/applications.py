"""Rules on the Applications of one pull request, and on how they bear on each other."""

from collections.abc import Iterator

from planner.analysis.analysis import Analysis
from planner.argocd.prune import is_deleted_with_application
from planner.common.groups import grouped
from planner.common.text import code, count, listing
from planner.kube import crds, kinds, webhooks
from planner.kube.references import references
from planner.kube.resource import Resource, ResourceId
from planner.model.findings import Hazard
from planner.model.release import Neighbour
from planner.model.steps import before, earlier_sync
from planner.rules.registry import rule
from planner.rules.remedies.volumes import protect

_HOLDS_DATA = (kinds.NAMESPACE, kinds.CLAIM, kinds.VOLUME, kinds.CRD)


@rule("application-removed", rank=10)
def application_removed(analysis: Analysis) -> Iterator[Hazard]:
    """A pull request removes or renames an Application, and its finalizer deletes its objects.

    So does dropping it from its app of apps. A new name, for it or for its ApplicationSet, is a
    deletion and a creation. With `resources-finalizer.argocd.argoproj.io`, which
    an ApplicationSet adds by default, the deletion takes everything but CRDs and what is marked
    `Delete=false` or `helm.sh/resource-policy: keep`. Without it, the objects stay, unmanaged.

    Fix: to keep the objects, remove the finalizer in an earlier commit, and from the live object.
    """
    departure = analysis.departure
    if departure is None:
        return
    key = analysis.application._replace(name=departure.name)
    if not departure.cascades:
        if not departure.renamed:
            evidence = f"It has no finalizer, so its {count(len(analysis.old), 'object')} stay."
            fix = "Delete them if they should go."
            yield Hazard("note", key, "will leave objects running, unmanaged", evidence, fix)
        return
    lost = [
        r.id
        for r in analysis.before
        if r.id in analysis.old
        and is_deleted_with_application(analysis.as_live(r), analysis.policy)
    ]
    if lost:
        when = " and made anew" if departure.renamed else ""
        if not departure.certain:
            when += " once its parent prunes"
        data = [found for found in lost if found.type in _HOLDS_DATA]
        rest = (found for found in lost if found.type not in _HOLDS_DATA)
        names = [found.shown for found in data]
        for kind, ids in grouped(rest, lambda found: found.kind).items():
            names.append(ids[0].shown if len(ids) == 1 else f"{len(ids)} {code(kind)} objects")
        title = (
            f"To keep its objects, remove the finalizer of {code(departure.name)}; "
            "for an ApplicationSet, set `preserveResourcesOnDeletion`"
        )
        yield Hazard(
            "blocker" if departure.certain and (data or departure.renamed) else "warning",
            key,
            f"will be deleted{when}, with {count(len(lost), 'object')}",
            f"Its finalizer deletes {listing(names, 12)}.",
            "To keep them, remove the finalizer in an earlier commit.",
            (earlier_sync(title, key),),
        )


@rule("object-moved", rank=30)
def object_moved(analysis: Analysis) -> Iterator[Hazard]:
    """An object moves from one Application to another, and may be pruned on the way.

    Applications sync independently. If the one that gives the object up syncs first, it deletes
    the object, and the other makes it anew.

    Fix: protect the live object before you merge. The other Application then adopts it.
    """
    for key in analysis.pruned:
        if new_owner := analysis.new_owner(key):
            title = "Keep what moves to another Application from being deleted"
            yield Hazard(
                "blocker" if key.type in _HOLDS_DATA else "warning",
                key,
                f"may be deleted on the way to Application {code(new_owner)}",
                "This Application gives it up, and nothing makes the other sync first.",
                "Protect the live object before you merge.",
                (protect(analysis.old[key], analysis, title),),
            )


@rule("application-order", rank=190)
def application_order(analysis: Analysis) -> Iterator[Hazard]:
    """One Application needs a CRD, an Issuer, a webhook or the like that another one brings.

    Waves never cross from one Application to another, and an app of apps does not wait for its
    children by default. The one that needs it fails or hangs until the other has synced, and
    automated sync gives up after five retries.

    Fix: merge the other Application first, or sync it first by hand.
    """
    for other in analysis.cluster.neighbours:
        title = f"Sync Application {code(other.name)} first, and wait until it is healthy"
        brought = [
            webhook
            for webhook in webhooks.webhooks(other.new)
            if webhook.fails_closed and _brings(other, webhook.configuration.id, analysis)
        ]
        index = webhooks.WebhookIndex(brought, other.new)
        for resource in analysis.desired:
            if reason := next(_needs(resource, other, index, analysis), None):
                yield Hazard(
                    "warning",
                    resource.id,
                    f"may fail until Application {code(other.name)} has synced",
                    f"It {reason}, which that Application brings in this pull request.",
                    f"Sync {code(other.name)} first.",
                    (before(title, None),),
                    subjects=(other.name,),
                )


def _brings(other: Neighbour, key: ResourceId, analysis: Analysis) -> bool:
    if key not in other.new and key not in other.new.makers:
        return False
    earlier = (other.old, other.old.makers, analysis.after, analysis.before)
    return not any(key in objects for objects in earlier)


def _needs(
    resource: Resource, other: Neighbour, brought: webhooks.WebhookIndex, analysis: Analysis
) -> Iterator[str]:
    crd, earlier = other.new.crds.get(resource.type), other.old.crds.get(resource.type)
    if crd and _brings(other, crd.id, analysis):
        yield f"is defined by {crd.id.shown}"
    elif crd and earlier and resource.version in set(crds.served(crd)) - set(crds.served(earlier)):
        yield f"uses version {code(resource.version)} of {crd.id.shown}"
    namespace = ResourceId(*kinds.NAMESPACE, "", resource.id.namespace)
    if _brings(other, namespace, analysis):
        yield f"goes into {namespace.shown}"
    for ref in references(resource):
        if not ref.optional and ref.certain and _brings(other, ref.target, analysis):
            yield f"{ref.verb} {ref.target.shown}"
    if resource.id not in analysis.before:
        request = webhooks.request_for(resource, "CREATE", other.new)
        for webhook in brought.watching(request):
            if webhook.sees(request, other.new):
                yield f"must be admitted by webhook {code(webhook.name)}"
