"""Renders a target, reads its cluster, and gives the Upgrade."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from planner import trace
from planner.argocd import objects
from planner.argocd.objects import Scopes
from planner.argocd.owners import DEFAULT_HOME
from planner.errors import PlannerError
from planner.helm import running
from planner.helm.unread_values import LostValue, unread_values
from planner.kube import kinds
from planner.kube.inventory import Inventory
from planner.load import guides, render
from planner.load.chart_runs import chart_runs
from planner.load.cluster import Snapshot
from planner.load.context import RenderContext, plain_documents
from planner.load.releases import in_cluster, objects_of, release_of
from planner.load.sides import Renders, in_order, render_sides
from planner.load.target import UpgradeTarget
from planner.model.guide import RenameFact
from planner.model.not_checked import NotChecked, Reason
from planner.model.release import Cluster, Release, Upgrade
from planner.olm import bundles
from planner.text import code, listing
from planner.yamlio.reader import Document


@dataclass(frozen=True)
class LoadedUpgrade:
    upgrade: Upgrade
    target: UpgradeTarget
    #: Each source as it was rendered, for writing to its files.
    renders: Renders
    scopes: Scopes
    not_checked: tuple[NotChecked, ...]

    @property
    def context(self) -> RenderContext:
        return self.target.new.context

    def objects_of(self, documents: list[Document]) -> Inventory:
        return objects_of(documents, self.context.namespace, self.scopes)


def load(target: UpgradeTarget) -> LoadedUpgrade:
    context, options = target.new.context, target.new.context.options
    with trace.timed("render"):
        renders = render_sides(target.old, target.new, twice=not options.to_again)
    parts = [*renders.old, *renders.new]
    if (options.values or options.set or options.release) and not any(p.helm for p in parts):
        raise PlannerError(
            "--values, --set and --release are for a Helm chart, and neither version is one"
        )
    scopes = {
        **(context.cluster.scopes if context.cluster else {}),
        **objects.scopes([*context.live, *render.documents(parts)]),
    }
    own = None if options.no_guides else guides.own_guides(map(Path, options.guides))
    old = release_of(target.old, renders.old, scopes, own)
    new = release_of(target.new, renders.new, scopes, own)
    if not new.objects and not old.objects and target.old.context is context:
        raise PlannerError(f"{new.version}: holds no Kubernetes objects")
    with trace.timed("read the cluster"):
        cluster, unread = _cluster(context, old, new, scopes)
    with trace.timed("try values"):
        lost, untried = _lost_values(context, renders, scopes)
    old = replace(in_cluster(old, cluster.live, is_new=False), values=tuple(v.old for v in lost))
    new = replace(
        in_cluster(new, cluster.live, is_new=True),
        name=new.name if new.objects else old.name,
        second_render=_second_render(context, renders, scopes),
        values=tuple(value.new for value in lost),
    )
    notes = [*_assumptions(context, new, cluster), *(n for p in parts for n in p.notes), *unread]
    if any(part.helm for part in renders.new):
        notes += running.version_note(options.argocd, context.workspace)
    notes += [*untried, *target.not_checked]
    upgrade = Upgrade(old, new, cluster)
    return LoadedUpgrade(upgrade, target, renders, scopes, tuple(dict.fromkeys(notes)))


def _second_render(context: RenderContext, renders: Renders, scopes: Scopes) -> Inventory | None:
    if given := context.options.to_again:
        return objects_of(plain_documents(given, context.repositories), context.namespace, scopes)
    if renders.again is None:
        return None
    return objects_of(in_order(renders.again, context.application), context.namespace, scopes)


def _cluster(
    context: RenderContext, old: Release, new: Release, scopes: Scopes
) -> tuple[Cluster, list[NotChecked]]:
    snapshot, served = Snapshot(), None
    if context.cluster:
        instances = [f.instance for f in new.facts if isinstance(f, RenameFact) and f.instance]
        home = new.policy.home or DEFAULT_HOME
        snapshot = context.cluster.read(old.objects, new.objects, home, instances)
        served = frozenset(context.cluster.scopes)
    live = objects.live([*snapshot.documents, *context.live], context.namespace, scopes)
    if old.by_olm:
        live = bundles.without_its_own(live, old.objects)
    return Cluster(context.kube_minor, live, frozenset(snapshot.complete), served), snapshot.notes


def _lost_values(
    context: RenderContext, renders: Renders, scopes: Scopes
) -> tuple[list[LostValue], list[NotChecked]]:
    to, workspace = context.destination([]), context.workspace
    old, new = (list(chart_runs(parts, to, workspace)) for parts in (renders.old, renders.new))
    return unread_values(old, new, context.namespace, scopes, workspace)


def _assumptions(context: RenderContext, new: Release, cluster: Cluster) -> Iterator[NotChecked]:
    options = context.options
    assumed = [] if context.application else ["automated sync", "pruning on", "client-side apply"]
    if not options.argocd_version:
        assumed.append("Argo CD {}.{}".format(*options.argocd))
    if not options.kube_version and not context.cluster:
        assumed.append(f"Kubernetes 1.{cluster.kube_minor}")
    if not options.namespace and not context.application:
        assumed.append(f"namespace {code(new.namespace)}")
    if assumed:
        yield NotChecked(Reason.ASSUMED, f"Assumed {listing(assumed, 9)}.")
    if not new.policy.automated:
        message = "The Application is synced by hand; assumed that pruning is asked for."
        yield NotChecked(Reason.SYNCED_BY_HAND, message)
    if not context.cluster:
        message = "Objects outside these manifests were not seen; give `--live` or `--context`."
        if cluster.live:
            message = "Only the given live objects were seen; `--context` reads the rest."
        yield NotChecked(Reason.CLUSTER_NOT_READ, message)
    could_vary = new.objects.of_kind(kinds.SECRET) and guides.labelled_charts(new.objects)
    if new.second_render is None and could_vary:
        message = "Random values were not looked for; give a second render with `--to-again`."
        yield NotChecked(Reason.NO_SECOND_RENDER, message)
