"""The rule on the order in which an app of apps syncs its children."""

from collections.abc import Iterator, Mapping

from planner.analysis.analysis import Analysis
from planner.argocd import annotations
from planner.argocd.health import has_health
from planner.argocd.installation import SETTINGS
from planner.argocd.owners import DEFAULT_HOME
from planner.common.text import code
from planner.kube import kinds
from planner.kube.references import Effect, references
from planner.kube.resource import ResourceId
from planner.model import actions
from planner.model.findings import Hazard
from planner.model.release import Child
from planner.model.steps import Step, before
from planner.rules.registry import rule

_HEALTH_KEY = "resource.customizations.health.argoproj.io_Application"
#: A child that is healthy but not yet synced still runs its old version.
_HEALTH_CHECK = (
    "local status = obj.status or {} "
    "local health = status.health and status.health.status or 'Progressing' "
    "local synced = status.sync and status.sync.status == 'Synced' "
    "if health == 'Healthy' and not synced then health = 'Progressing' end "
    "return {status = health}"
)

#: For each child, the siblings that it needs, each with the reason.
Needs = dict[ResourceId, dict[ResourceId, str]]


@rule("child-order", rank=195, argocd_only=True, forward_only=True)
def child_order(analysis: Analysis) -> Iterator[Hazard]:
    """A child of an app of apps syncs no later than a sibling that it needs.

    The sibling has its CRD, its namespace, or something that it refers to. Waves on the child
    Applications order them, but only if `argocd-cm` has a health check for Applications: Argo CD
    ships none, and so does not wait. Children that need each other are left as they are.
    `planner check` looks for this, and so do `plan` and `apply` with `--children`.

    Fix: give the child a later wave, and add the health check.
    """
    children = analysis.upgrade.children
    if not (needs := _needs(children)):
        return
    import networkx

    graph: networkx.DiGraph[ResourceId] = networkx.DiGraph()
    graph.add_edges_from((needed, key) for key, own in needs.items() for needed in own)
    for circle in list(networkx.strongly_connected_components(graph)):
        graph.remove_edges_from(list(graph.subgraph(circle).edges))
    given = {key: annotations.wave(analysis.new[key]) for key in graph}
    waves, steps = dict(given), tuple(_health_step(analysis))
    for key in networkx.lexicographical_topological_sort(graph):
        latest = max(sorted(graph.predecessors(key)), key=waves.__getitem__, default=None)
        if latest and waves[latest] >= waves[key]:
            waves[key] = waves[latest] + 1
            yield Hazard(
                "warning",
                key,
                "may fail until a sibling has synced",
                f"Its {needs[key][latest]}, which Application {code(latest.name)} has.",
                "Give it a later wave than what it needs.",
                steps,
                annotations={annotations.SYNC_WAVE: str(waves[key])},
                new=True,
            )
    if waves == given and graph.edges and steps:
        yield Hazard(
            "note",
            analysis.application,
            "may not wait for one child before it starts the next",
            "Their waves are in order, but no health check for Applications was seen.",
            f"See that `argocd-cm` has {code(_HEALTH_KEY)}.",
            steps,
        )


def _needs(children: Mapping[ResourceId, Child]) -> Needs:
    definers = {(c.cluster, kind): key for key, c in children.items() for kind in c.objects.crds}
    owners = {
        (child.cluster, held): key
        for key, child in children.items()
        for held in (*(resource.id for resource in child.objects), *child.objects.makers)
    }
    found: Needs = {}
    for key, child in children.items():
        own, objects = dict[ResourceId, str](), child.objects
        for resource in objects:
            shown, namespace = resource.id.shown, resource.id.namespace
            definer = definers.get((child.cluster, resource.type))
            if definer and resource.type not in objects.crds:
                own.setdefault(definer, f"{shown} needs the CRD of that kind")
            targets = {
                ref.target: f"{shown} {ref.verb} {ref.target.shown}"
                for ref in references(resource)
                if ref.certain and not ref.optional and ref.effect is not Effect.NOTHING
            }
            if namespace != child.created_namespace:
                home = ResourceId(*kinds.NAMESPACE, "", namespace)
                targets[home] = f"{shown} goes into {home.shown}"
            for target, reason in targets.items():
                owner = owners.get((child.cluster, target))
                if owner and target not in objects and target not in objects.makers:
                    own.setdefault(owner, reason)
        if own:
            found[key] = own
    return found


def _health_step(analysis: Analysis) -> Iterator[Step]:
    """None if the cluster, or whichever of them installs Argo CD, has the check."""
    places = (analysis.new, *(child.objects for child in analysis.upgrade.children.values()))
    settings = [
        repr(found.body)
        for objects in places
        for found in objects
        if found.id.name == SETTINGS or found.id.kind == "ArgoCD"
    ]
    spellings = (_HEALTH_KEY, "argoproj.io/Application:", "'kind': 'Application'")
    if has_health(kinds.APPLICATION, analysis.policy) or any(
        spelling in text for text in settings for spelling in spellings
    ):
        return
    home = next(iter(analysis.upgrade.children)).namespace or DEFAULT_HOME
    key = ResourceId(*kinds.CONFIG_MAP, home, SETTINGS)
    yield before(
        "Make Argo CD wait for child Applications. Add the same where you manage `argocd-cm`",
        key,
        actions.MergePatch(key, {"data": {_HEALTH_KEY: _HEALTH_CHECK}}),
    )
