"""Rules on the Applications of one pull request, and on how they bear on each other."""

from collections.abc import Iterator

from planner.analysis.analysis import Analysis
from planner.argocd.prune import Removal, is_deleted_with_application
from planner.common.groups import grouped
from planner.common.text import code, count, listing
from planner.kube import kinds, pods
from planner.kube.resource import named
from planner.model.findings import Hazard
from planner.model.steps import earlier_sync
from planner.rules.hazards import failure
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


@rule("destination-changed", rank=15, forward_only=True)
def destination_changed(analysis: Analysis) -> Iterator[Hazard]:
    """An Application moves to another cluster.

    Argo CD installs it there from nothing, and leaves what runs on the old cluster as it is,
    unmanaged. No volume, Secret or address moves with it. The rest of the plan compares the two
    renders as if they were on one cluster. With a file of clusters, a change from a cluster's
    address to its name is no move.

    Fix: copy the data, move the clients, and then delete the objects on the old cluster.
    """
    was, now = analysis.upgrade.old.cluster, analysis.upgrade.new.cluster
    if was and now and was != now and analysis.old:
        evidence = f"Its destination changes from {code(was)} to {code(now)}."
        claims = [
            r.id
            for r in analysis.old
            if r.type == kinds.CLAIM or r.spec.get("volumeClaimTemplates")
        ]
        if claims:
            evidence += f" The data of {named(claims, 3)} stays behind."
        fix = "Copy what it needs, move its clients, and then delete it on the old cluster."
        yield Hazard(
            "warning",
            analysis.application,
            "will start from nothing on another cluster",
            evidence,
            fix,
        )


@rule("workloads-pruned", rank=25, forward_only=True)
def workloads_pruned(analysis: Analysis) -> Iterator[Hazard]:
    """The sync prunes every workload of an Application, and starts none in their place.

    A misspelt key, or a default that changes, can switch off the only Deployment of a chart. That
    is a blocker. It is a warning if the prune waits for you, or if a new custom resource may take
    over. It is a note if you asked for it, by deleting manifests or by setting a value to false.

    Fix: mend the value that switches it off. If it is meant to go, remove the Application.
    """
    running = [
        w.id for w in analysis.old.workloads if pods.keeps_running(w) and pods.starts_pods(w)
    ]
    if not running or not analysis.desired or analysis.departure:
        return  # Other rules tell of an Application that goes, or that renders nothing.
    if any(key not in analysis.pruned or analysis.new_owner(key) for key in running):
        return
    if any(map(pods.keeps_running, analysis.desired.workloads)):
        return
    old, new = analysis.upgrade.old, analysis.upgrade.new
    turned_off = any(
        is_on and new.switches.get(key) is False for key, is_on in old.switches.items()
    )
    is_asked = turned_off or new.own_words is None
    fresh = (r.id for r in analysis.desired if r.id not in analysis.old)
    may_take_over = any(key.group not in kinds.BUILTIN_GROUPS for key in fresh)
    at_once = all(analysis.pruned[key] is Removal.PRUNED for key in running)
    evidence = f"The new version no longer renders {named(running, 3)}, nor any other workload."
    fix = "Mend the value that switches it off. If it is meant to go, remove the Application."
    what = "be left with nothing running"
    if is_asked:
        yield Hazard(
            "note", analysis.application, f"will {what}", evidence, "None, if that is meant."
        )
    else:
        yield failure(at_once and not may_take_over, analysis.application, what, evidence, fix)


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
