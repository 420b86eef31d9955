"""Renders a target, reads its cluster, and gives the Upgrade."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from planner.argocd import objects
from planner.argocd.installation import SETTINGS
from planner.argocd.objects import Scopes
from planner.argocd.owners import DEFAULT_HOME
from planner.argocd.unsupported_fields import unsupported_fields
from planner.common import trace
from planner.common.errors import PlannerError
from planner.common.records import record
from planner.common.text import code, listing
from planner.kube import kinds
from planner.kube.inventory import Inventory
from planner.kube.redaction import SecretRegister
from planner.load import guides
from planner.load.chart_changes import ComparedChart, compare_charts, stand_in_notes, standing_in
from planner.load.cluster import Snapshot
from planner.load.context import RenderContext, plain_documents
from planner.load.releases import in_cluster, objects_of, release_of
from planner.load.secret_register import register_of
from planner.load.sides import Renders, in_order, render_again, render_sides
from planner.load.target import UpgradeTarget
from planner.model.guide import RenameFact
from planner.model.not_checked import NotChecked, Reason
from planner.model.release import Cluster, Release, Upgrade
from planner.olm import bundles
from planner.render import renderers
from planner.render.chart_runs import chart_runs
from planner.render.helm import program, template
from planner.render.helm.charts import own_defaults
from planner.render.helm.values import words_in
from planner.render.rendered import RenderedSource
from planner.yamlio.fields import FieldPath, get, leaves, overlay
from planner.yamlio.reader import Document

_EXCLUDED_BY_DEFAULT = (
    "CertificateRequest",
    "CertificateSigningRequest",
    "EndpointSlice",
    "Endpoints",
)


@record
class LoadedUpgrade:
    upgrade: Upgrade
    target: UpgradeTarget
    #: Each source as it was rendered, for writing to its files.
    renders: Renders
    scopes: Scopes
    not_checked: tuple[NotChecked, ...]
    charts: tuple[ComparedChart, ...] = ()

    @property
    def failure(self) -> str:
        """Why the new release does not render, in which case its objects are a stand-in."""
        return next((part.failure for part in self.renders.new if part.failure), "")

    @property
    def context(self) -> RenderContext:
        return self.target.new.context

    @cached_property
    def secrets(self) -> SecretRegister:
        to, workspace = self.context.destination([]), self.context.workspace
        runs = chart_runs([*self.renders.old, *self.renders.new], to, workspace)
        return register_of(self.upgrade, runs, workspace)

    def objects_of(self, documents: list[Document]) -> Inventory:
        return objects_of(documents, self.context.namespace, self.scopes)


def load(target: UpgradeTarget) -> LoadedUpgrade:
    context = target.new.context
    with trace.timed("render"):
        renders = render_sides(target.old, target.new, twice=not target.request.to_again)
    parts = [*renders.old, *renders.new]
    if any(vars(target.helm).values()) and not any(p.helm for p in parts):
        raise PlannerError(
            "--values, --set and --release are for a Helm chart, and neither version is one"
        )
    old, new, scopes = _releases(target, renders)
    with trace.timed("try values"):
        charts = compare_charts(context, renders, old, new)
    if (judged := standing_in(renders, charts, context.workspace)) is not renders:
        return loaded_from(target, judged, charts)
    return _loaded(target, renders, charts, (old, new, scopes))


def loaded_from(
    target: UpgradeTarget, renders: Renders, charts: Sequence[ComparedChart]
) -> LoadedUpgrade:
    """For renders that were made with other values than the files have."""
    return _loaded(target, renders, charts, _releases(target, renders))


def _releases(target: UpgradeTarget, renders: Renders) -> tuple[Release, Release, Scopes]:
    context, source = target.new.context, target.request.source
    scopes = {
        **(context.cluster.scopes if context.cluster else {}),
        **objects.scopes([*context.live, *renderers.documents([*renders.old, *renders.new])]),
    }
    old = release_of(target.old, renders.old, scopes, source)
    return old, release_of(target.new, renders.new, scopes, source), scopes


def _loaded(
    target: UpgradeTarget,
    renders: Renders,
    charts: Sequence[ComparedChart],
    releases: tuple[Release, Release, Scopes],
) -> LoadedUpgrade:
    context, (old, new, scopes) = target.new.context, releases
    if not new.objects and not old.objects and target.old.context is context:
        raise PlannerError(f"{new.version}: holds no Kubernetes objects")
    with trace.timed("read the cluster"):
        cluster, unread = _cluster(context, old, new, scopes)
    old, rendered = in_cluster(old, target.old.context, cluster.live, is_new=False), new.objects
    new = replace(
        in_cluster(new, context, cluster.live, is_new=True),
        name=new.name if new.objects else old.name,
        second_render=_second_render(target, renders, scopes),
        own_words=_own_words(renders.new, context),
        switches=_switches(renders.new, context),
    )
    old = replace(old, switches=_switches(renders.old, target.old.context))
    if _is_random(new) and (again := render_again(target.old, target.new, renders.old)):
        documents = in_order(again, target.old.context.application)
        old = replace(old, second_render=objects_of(documents, old.namespace, scopes))
    notes = [*_assumptions(context, new, cluster), *_of_renders(renders), *unread]
    notes += _unsupported(target)
    notes += _left_out(rendered, new, cluster)
    if any(part.helm for part in renders.new):
        notes += program.version_note(context.environment.argocd, context.workspace)
    notes += target.not_checked
    notes += stand_in_notes(renders, charts)
    changes = tuple(chart.comparison.change for chart in charts)
    upgrade = Upgrade(old, new, cluster, charts=changes, knows_paths=not context.config.no_guides)
    return LoadedUpgrade(
        upgrade, target, renders, scopes, tuple(dict.fromkeys(notes)), tuple(charts)
    )


def _second_render(target: UpgradeTarget, renders: Renders, scopes: Scopes) -> Inventory | None:
    context = target.new.context
    if given := target.request.to_again:
        return objects_of(plain_documents(given, context.repositories), context.namespace, scopes)
    if renders.again is None:
        return None
    return objects_of(in_order(renders.again, context.application), context.namespace, scopes)


def _is_random(release: Release) -> bool:
    again = release.second_render
    return again is not None and [r.body for r in again] != [r.body for r in release.objects]


def _own_words(parts: list[RenderedSource], context: RenderContext) -> frozenset[str] | None:
    runs = list(chart_runs(parts, context.destination([]), context.workspace))
    given = (template.all_values(run, context.workspace) for run in runs)
    return frozenset(word for values in given for word in words_in(values)) if runs else None


def _cluster(
    context: RenderContext, old: Release, new: Release, scopes: Scopes
) -> tuple[Cluster, list[NotChecked]]:
    snapshot, served = Snapshot(), None
    if context.cluster:
        instances = [f.instance for f in new.facts if isinstance(f, RenameFact) and f.instance]
        snapshot = context.cluster.read(old.objects, new.objects, instances)
        served = frozenset(context.cluster.scopes)
    if own := context.argocd_cluster:
        settings = own.argocd_settings(new.policy.home or DEFAULT_HOME)
        snapshot.documents += (
            Document(b, f"context {context.argocd_context}", 1) for b in settings
        )
    live = objects.live([*snapshot.documents, *context.live], context.namespace, scopes)
    if old.by_olm:
        live = bundles.without_its_own(live, old.objects)
    complete, searched = frozenset(snapshot.complete), frozenset(snapshot.searched)
    return Cluster(context.kube_minor, live, complete, served, searched=searched), snapshot.notes


def _assumptions(context: RenderContext, new: Release, cluster: Cluster) -> Iterator[NotChecked]:
    is_told = context.application or new.by_olm
    assumed = [] if is_told else ["automated sync", "pruning on", "client-side apply"]
    if not context.environment.stated_argocd and not new.by_olm:
        assumed.append("Argo CD {}.{}".format(*context.environment.argocd))
    if not context.known_kube:
        assumed.append(f"Kubernetes 1.{cluster.kube_minor}")
    if not context.stated_namespace and not context.application:
        assumed.append(f"namespace {code(new.namespace)}")
    if assumed:
        yield NotChecked(Reason.ASSUMED, f"Assumed {listing(assumed, 9)}.")
    if not new.policy.automated:
        message = "The Application is synced by hand; assumed that pruning is asked for."
        yield NotChecked(Reason.SYNCED_BY_HAND, message)
    if not context.cluster:
        message = (
            "Objects outside these manifests, such as quotas and NetworkPolicies, were not seen; "
            "give `--live` or `--context`."
        )
        if cluster.live:
            message = "Only the given live objects were seen; `--context` reads the rest."
        yield NotChecked(Reason.CLUSTER_NOT_READ, message)
    could_vary = new.objects.of_kind(kinds.SECRET) and guides.labelled_charts(new.objects)
    if new.second_render is None and could_vary:
        message = "Random values were not looked for; give a second render with `--to-again`."
        yield NotChecked(Reason.NO_SECOND_RENDER, message)


def _switches(parts: list[RenderedSource], context: RenderContext) -> dict[FieldPath, bool]:
    found: dict[FieldPath, bool] = {}
    for run in chart_runs(parts, context.destination([]), context.workspace):
        own = {} if run.is_published else own_defaults(run.chart)
        values = leaves(overlay(own, template.all_values(run, context.workspace)))
        found |= {key: value for key, value in values if isinstance(value, bool)}
    return found


def _of_renders(renders: Renders) -> list[NotChecked]:
    """What the old render passed over in the same way is not this upgrade's doing."""
    old, new = ([note for part in side for note in part.notes] for side in renders[:2])
    return [
        *(note._replace(fix="") for note in old if note in new),
        *(n for n in new if n not in old),
    ]


def _unsupported(target: UpgradeTarget) -> Iterator[NotChecked]:
    was, now = target.old.context.application, target.new.context.application
    argocd, fix = target.new.context.repositories.argocd, "See what it does in Argo CD's own diff."
    earlier = list(unsupported_fields(was, argocd)) if was else []
    for message in unsupported_fields(now, argocd) if now else ():
        yield NotChecked(Reason.FIELD_NOT_USED, message, "" if message in earlier else fix)
    if now and any(get(source, "helm", "passCredentials") for source in now.sources):
        message = "`passCredentials` was not used; Helm's own settings for the repository were."
        yield NotChecked(Reason.FIELD_NOT_USED, message)


def _left_out(rendered: Inventory, new: Release, cluster: Cluster) -> Iterator[NotChecked]:
    if excluded := [code(kind[1]) for kind in rendered.by_kind if kind not in new.objects.by_kind]:
        message = f"Argo CD excludes {listing(excluded)} objects, so they are not in this plan."
        yield NotChecked(Reason.EXCLUDED, message)
    is_seen = new.policy.exclusions or any(
        found.id.name == SETTINGS for found in cluster.live.of_kind(kinds.CONFIG_MAP)
    )
    stock = [code(kind) for _, kind in new.objects.by_kind if kind in _EXCLUDED_BY_DEFAULT]
    if stock and not is_seen and new.policy.argocd >= (3, 0):
        message = (
            f"The `argocd-cm` that Argo CD 3 ships excludes {listing(stock)} objects; "
            "yours was not seen."
        )
        yield NotChecked(Reason.EXCLUDED, message)
