"""Makes an Upgrade of both versions, the cluster and the guides."""

from dataclasses import dataclass, replace
from pathlib import Path

from planner.argocd.policy import policy_of, with_settings
from planner.errors import PlannerError
from planner.kube import kinds
from planner.kube.fields import string
from planner.kube.inventory import Inventory
from planner.kube.yaml_reader import Document
from planner.model.guide import RenameFact
from planner.model.upgrade import Upgrade
from planner.planning.chart_runs import chart_runs
from planner.planning.setting import Setting, plain_documents, setting_for
from planner.planning.sides import Side, render_sides
from planner.planning.subject import Subject, pinnable_charts
from planner.planning.unread_values import unread_values
from planner.sources import charts, files, guides, helm, objects, olm, render, versions
from planner.sources.guides import Release
from planner.sources.workspace import side_by_side
from planner.text import code, listing


@dataclass(frozen=True)
class Gathered:
    upgrade: Upgrade
    setting: Setting
    old: Side
    new: Side
    notes: tuple[str, ...]
    scopes: objects.Scopes


def gather(subject: Subject) -> Gathered:
    options = subject.options
    if [options.from_, options.to, options.live, options.to_again].count("-") > 1:
        raise PlannerError("standard input can be read only once")
    setting = setting_for(options, subject.repositories, subject.application, subject.urls)
    wanted = [
        (None if options.base else options.from_ or subject.current, True),
        (options.to, False),
    ]
    old, new = side_by_side(
        lambda w: subject.locate(w[0], w[1]) if w[0] and w[0] != "-" else [], wanted
    )
    before = None
    if options.base:
        earlier, then = subject.at_base()
        before = replace(setting, application=earlier or setting.application, repositories=then)
        old = render.locate_all(earlier, then) if earlier else []
    old_parts, new_parts, again = render_sides(
        old, new, before or setting, setting, twice=not options.to_again
    )
    sides = []
    for (side, _), parts in zip(wanted, (old_parts, new_parts), strict=True):
        parts = [render.from_stream(files.read_stdin())] if side == "-" else parts
        resolved = parts[0].located.revision if parts and parts[0].located else ""
        sides.append(Side(resolved or (files.STDIN if side == "-" else side), parts))
    if (options.values or options.set or options.release) and not any(
        p.helm for p in (*old_parts, *new_parts)
    ):
        raise PlannerError(
            "--values, --set and --release are for a Helm chart, and neither version is one"
        )
    if options.to_again:
        again = plain_documents(options.to_again, subject.repositories)
    gathered = assemble(sides[0], sides[1], again, setting, before)
    written = wanted[0][0]
    if (
        written
        and not options.from_
        and not versions.parse(written)
        and versions.parse_range(written)
    ):
        note = (
            f"{code(written)} was taken to be at {code(sides[0].label)}; "
            "give `--from` for the version that is running."
        )
        return replace(gathered, notes=(*gathered.notes, note))
    return gathered


def assemble(
    old: Side,
    new: Side,
    again: list[Document] | None,
    setting: Setting,
    before: Setting | None = None,
) -> Gathered:
    """`before` is the old version's setting, where a pull request changes the Application."""
    options, application, namespace = setting.options, setting.application, setting.namespace
    scopes = {
        **(setting.cluster.scopes if setting.cluster else {}),
        **objects.scopes([*setting.live, *old.documents, *new.documents]),
    }
    earlier = before or setting
    was = objects.rendered(old.in_order(earlier.application), earlier.namespace, scopes)
    now = objects.rendered(new.in_order(application), namespace, scopes)
    if not now and not was and not before:
        raise PlannerError(f"{new.label}: holds no Kubernetes objects")
    releases = [_releases(side, found) for side, found in ((old, was), (new, now))]
    own = [] if options.no_guides else guides.own_guides(map(Path, options.guides))
    facts = (
        ()
        if options.no_guides
        else tuple(guides.facts(own, releases[0], releases[1], now, setting.urls, namespace))
    )
    live, complete, notes = (
        setting.live,
        set(),
        [note for part in (*old.parts, *new.parts) for note in part.notes],
    )
    if setting.cluster:
        home = (
            string(application.body, "metadata", "namespace") if application else ""
        ) or "argocd"
        instances = [
            fact.instance for fact in facts if isinstance(fact, RenameFact) and fact.instance
        ]
        snapshot = setting.cluster.read(was, now, home, instances)
        live, complete, notes = (
            [*snapshot.documents, *live],
            snapshot.complete,
            notes + snapshot.notes,
        )
    seen = objects.live(live, namespace, scopes)
    if any(resource.by_olm for resource in was):  # OLM replaces what it made, whatever its name.
        seen = Inventory(
            r for r in seen if r.id in was or all(kind != olm.CSV for kind, _ in r.owners)
        )
    policy = policy_of(application.body if application else None, options.argocd)
    for config in seen.of_kind(kinds.CONFIG_MAP):
        policy = with_settings(policy, config) if config.id.name == "argocd-cm" else policy
    if policy.exclusions:
        was, now = (
            Inventory(r for r in side.copies() if not policy.excludes(r.type))
            for side in (was, now)
        )
    workspace = setting.workspace
    to = setting.destination([])
    runs = [list(chart_runs(side.parts, to, workspace)) for side in (old, new)]
    ignored, unread_notes = unread_values(runs[0], runs[1], namespace, scopes, workspace)
    if any(part.helm for part in new.parts):
        notes += helm.version_note(options.argocd, workspace)
    upgrade = Upgrade(
        was,
        now,
        namespace,
        name=_name(setting, new, releases[1], now or was),
        policy=policy,
        live=seen,
        complete=frozenset(complete),
        unserved=frozenset(
            now.by_kind.keys() - setting.cluster.scopes.keys() if setting.cluster else ()
        ),
        again=None if again is None else objects.rendered(again, namespace, scopes),
        kube_minor=setting.kube_minor,
        facts=facts,
        ignored_values=tuple(ignored),
    )
    old, new = _labelled(old), _labelled(new)
    return Gathered(
        upgrade,
        setting,
        old,
        new,
        (*_assumptions(upgrade, setting), *dict.fromkeys(notes), *unread_notes),
        scopes,
    )


def _labelled(side: Side) -> Side:
    bundle = olm.bundle_of(side.documents)
    return replace(side, label=bundle.version) if bundle and bundle.version else side


def _releases(side: Side, found: Inventory) -> dict[Release, str]:
    """The main one first. A Git tag that is a version wins over the placeholder in Chart.yaml."""
    named: dict[Release, str] = {}
    if bundle := olm.bundle_of(side.documents):
        named[Release("packages", bundle.package)] = bundle.version
    for part in side.parts:
        at = part.located
        if at and part.helm:
            chart = charts.metadata(part.helm.chart)
            tagged = (
                versions.is_exact(at.revision)
                and not at.pins
                and not (at.tree.editable and pinnable_charts(at))
            )
            named[Release("charts", string(chart, "name"))] = (
                at.revision if tagged else str(chart.get("version"))
            )
    return named | {
        release: v for release, v in guides.labelled_charts(found).items() if release not in named
    }


def _name(setting: Setting, new: Side, releases: dict[Release, str], found: Inventory) -> str:
    if setting.application and setting.application.name:
        return setting.application.name
    rendered = any(part.helm for part in new.parts) or olm.bundle_of(new.documents)
    if releases and (rendered or len(releases) == 1):
        return next(iter(releases)).name
    source = setting.options.source or ""
    if source and "{" not in source and "@" not in source:
        return Path(source).name
    labels = (
        string(r.labels, f"app.kubernetes.io/{key}")
        for key in ("instance", "part-of")
        for r in found
    )
    return next(filter(None, labels), setting.namespace)


def _assumptions(upgrade: Upgrade, setting: Setting) -> list[str]:
    options = setting.options
    assumed = [] if setting.application else ["automated sync", "pruning on", "client-side apply"]
    assumed += [] if options.argocd_version else ["Argo CD {}.{}".format(*options.argocd)]
    assumed += (
        [] if options.kube_version or setting.cluster else [f"Kubernetes 1.{upgrade.kube_minor}"]
    )
    assumed += (
        [] if options.namespace or setting.application else [f"namespace {code(upgrade.namespace)}"]
    )
    notes = [f"Assumed {listing(assumed, 9)}."] if assumed else []
    if not upgrade.policy.automated:
        notes.append("The Application is synced by hand; assumed that pruning is asked for.")
    if not setting.cluster:
        notes.append(
            "Only the given live objects were seen; `--context` reads the rest."
            if upgrade.live
            else "Objects outside these manifests were not seen; give `--live` or `--context`."
        )
    if (
        upgrade.again is None
        and upgrade.new.of_kind(kinds.SECRET)
        and guides.labelled_charts(upgrade.new)
    ):
        notes.append("Random values were not looked for; give a second render with `--to-again`.")
    return notes
