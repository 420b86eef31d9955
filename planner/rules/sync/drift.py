"""Rules on fields that a controller writes, and on `ignoreDifferences` that does not work."""

from collections.abc import Iterator

from planner.analysis.analysis import Analysis
from planner.analysis.controllers import is_blank
from planner.analysis.diff.drift import DATA, REPLICAS, how_overwritten
from planner.argocd import annotations, ignore
from planner.argocd.policy import RESPECT, ApplicationEdits
from planner.common.groups import grouped
from planner.common.text import code, listing
from planner.kube import kinds, secrets
from planner.kube.resource import Resource, ResourceId
from planner.kube.server.merge import Mode
from planner.model.findings import Hazard, Outcome
from planner.rules.registry import rule
from planner.rules.sync.ignore_differences import (
    cost,
    field_listing,
    field_names,
    ignoring,
    unignored,
    why_not_respect,
)
from planner.yamlio.fields import FieldPath, has, string, within

# Ignored only to quiet a diff against the server's defaults; nothing else writes them.
_NEVER_WRITTEN = (("spec", "preserveUnknownFields"), ("spec", "volumeClaimTemplates"))


def _outcome(resource: Resource, analysis: Analysis) -> Outcome | None:
    """A rehearsal has what a controller wrote only where the live object gives it."""
    is_filled = resource.id in analysis.live and resource.type in kinds.DATA
    return Outcome.DIVERGED if is_filled else None


@rule(
    "controller-owned-field",
    rank=250,
    standing=True,
    argocd_only=True,
    may_show=(Outcome.DIVERGED, Outcome.REFUSED),
)
def controller_owned_field(analysis: Analysis) -> Iterator[Hazard]:
    """A sync overwrites a field that a controller in the cluster sets.

    Some fields get their value only in the cluster. An autoscaler sets a Deployment's `replicas`,
    for example. If the manifest has `replicas` too, Argo CD puts that number back, and the
    autoscaler has to scale again. The rule knows these fields:

    - `replicas` of a workload that has an autoscaler
    - a `caBundle` that is injected into a webhook configuration, a CRD or an APIService
    - the data of a Secret or ConfigMap that is rendered empty, for a controller to fill
    - the `rules` of an aggregated ClusterRole
    - the Endpoints of a Service that has a selector
    - any field that a guide says a controller writes

    A sync overwrites such a field in three cases:

    - The manifest has the field, even if only as null, an empty list or a placeholder.
    - The old manifest had it and the new one does not. Client-side apply then removes it once, and
      any apply does that to `replicas`.
    - `Replace=true` is set, which writes the whole object anew.

    Fix: leave the field out of the manifest. If the chart cannot, the plan's patch lists it in
    `ignoreDifferences` and sets `RespectIgnoreDifferences=true`, so that a sync keeps the cluster's
    value. Where `Replace=true` is the cause, the patch removes that option.
    """
    for resource in analysis.desired:
        if ignore.defers_to_managers(resource, analysis.policy):
            continue
        for paths, writer in analysis.written_fields(resource):
            compared = unignored(resource, paths, analysis)
            if exposed := [path for path in compared if how_overwritten(resource, path, analysis)]:
                yield _fight(resource, exposed, writer, analysis)


def _loss(path: FieldPath) -> str:
    if path == DATA:
        return "will be emptied of what a controller wrote"
    if path == REPLICAS:
        return "will be scaled against the autoscaler"
    return f"will lose {'the injected CA' if path[-1] == 'caBundle' else 'what a controller wrote'}"


def _fight(resource: Resource, paths: list[FieldPath], writer: str, analysis: Analysis) -> Hazard:
    policy, path, live = analysis.policy, paths[0], analysis.live.get(resource.id)
    how = how_overwritten(resource, path, analysis)
    is_crd_bundle = resource.type == kinds.CRD and path[-1] == "caBundle"
    bundle = string(resource.body, *path) if is_crd_bundle else ""
    placeholder = bundle and "BEGIN CERTIFICATE" not in secrets.decoded(bundle)
    refused = placeholder and resource.id in analysis.before and analysis.cluster.kube_minor >= 31
    replaced = policy.mode(resource) is Mode.REPLACE and not policy.forces(resource)
    own = replaced and "Replace=true" in annotations.sync_options(resource)
    edits, leave_out = ignoring(resource, paths), "Have the chart leave the field out."
    if replaced:
        dropped = ("Replace=true",) if "Replace=true" in policy.options else ()
        edits = ApplicationEdits(remove_options=dropped)
        fix = "Stop replacing; an object that is too large can use server-side apply instead."
    elif obstacle := why_not_respect(analysis):
        edits = ApplicationEdits()
        fix = leave_out if has(resource.body, path) else "See that it is set again after the sync."
        fix += f" No patch: {obstacle}."
    elif has(resource.body, path):
        fix = f"{leave_out} Until then, ignore these fields. {cost(analysis)}"
    else:
        fix = f"Ignore these fields, at least for this sync. {cost(analysis)}"
    return Hazard(
        "blocker" if refused or (path == DATA and live and not is_blank(live)) else "warning",
        resource.id,
        "will be refused by the API server for a placeholder CA" if refused else _loss(path),
        f"{writer} A sync overwrites {field_listing(paths, resource)}: {how}.",
        fix,
        annotations=annotations.with_options(resource, remove=("Replace=true",)) if own else {},
        application=edits,
        recurring=path != REPLICAS,
        subjects=field_names(paths, resource),
        outcome=Outcome.REFUSED if refused else _outcome(resource, analysis),
    )


def _ignored_in_vain(resource: Resource, analysis: Analysis) -> list[FieldPath]:
    covered = [] if annotations.is_hook(resource) else analysis.ignored(resource)
    defers = ignore.defers_to_managers(resource, analysis.policy)
    if not covered and not defers:
        return []
    # An entry of argocd-cm covers every Application, so it counts only where harm is known.
    known = [p for written in analysis.written_fields(resource) for p in written.paths]
    known = [path for path in known if defers or not unignored(resource, [path], analysis)]
    known += [path for path in analysis.random_fields(resource) if ignore.covers(covered, path)]
    own = ignore.ignored_paths(resource, analysis.policy, analysis.live.get(resource.id), own=True)
    written = (path for path in own or known if how_overwritten(resource, path, analysis))
    return [path for path in written if not any(within(path, p) for p in _NEVER_WRITTEN)]


@rule(
    "ignore-not-respected", rank=260, standing=True, argocd_only=True, may_show=(Outcome.DIVERGED,)
)
def ignore_not_respected(analysis: Analysis) -> Iterator[Hazard]:
    """The Application relies on `ignoreDifferences` without `RespectIgnoreDifferences=true`.

    By itself `ignoreDifferences` only hides the drift. Every sync still writes the rendered value,
    whether or not that object changed. The rule is quiet about fields that a sync leaves alone.

    Fix: the patch adds the sync option, unless that would freeze a change which this upgrade makes
    on your version of Argo CD; `apply-diverges` says what it freezes. The finding names the fields
    that later upgrades can then not change.
    """
    if analysis.policy.respects_ignores:
        return
    for resource in analysis.desired:
        if resource.id not in analysis.skipped and (paths := _ignored_in_vain(resource, analysis)):
            obstacle = why_not_respect(analysis)
            yield Hazard(
                "warning",
                resource.id,
                "will have ignored fields overwritten by every sync",
                f"`ignoreDifferences` covers {field_listing(paths, resource)}, "
                "but only hides the drift.",
                f"No patch: {obstacle}."
                if obstacle
                else f"Add the sync option `{RESPECT}`. {cost(analysis)}",
                application=ApplicationEdits(() if obstacle else (RESPECT,)),
                recurring=resource.type == kinds.SECRET or any(p[-1] == "caBundle" for p in paths),
                subjects=field_names(paths, resource),
                outcome=_outcome(resource, analysis),
            )


@rule("ignore-matches-nothing", rank=270, standing=True)
def ignore_matches_nothing(analysis: Analysis) -> Iterator[Hazard]:
    """An `ignoreDifferences` entry matches no object.

    The core group is written as an empty string, not `core` or `v1`, and an entry without a group
    matches the core group only. An entry also goes stale when its object is renamed. One that
    misses nothing, since nothing like it is rendered, is only a note.

    Fix: correct the entry as the finding says, or remove it.
    """
    if not analysis.policy.ignores:
        return
    by_name = grouped((resource.id for resource in analysis.new), lambda key: key.name)
    listed = grouped((resource.id for resource in analysis.desired), lambda key: key.kind.lower())
    by_kind = {kind: set(keys) for kind, keys in listed.items()}
    by_old_name = grouped(analysis.renames.values(), lambda rename: rename.old.name)
    identity = analysis.upgrade.new.application
    for entry in analysis.policy.ignores:
        named = ResourceId(*(string(entry, key) for key in ResourceId._fields))
        if named.name:
            keys, renames = by_name.get(named.name, []), by_old_name.get(named.name, [])
        else:
            keys, renames = [r.id for r in analysis.new], list(analysis.renames.values())
        if any(ignore.matches(entry, key) for key in keys):
            continue
        renamed = [rename.new for rename in renames if ignore.matches(entry, rename.old)]
        meant = renamed[0] if renamed else _intended(keys, by_kind.get(named.kind.lower(), set()))
        # A template's entry may be for another of its Applications.
        if meant or not (identity and identity.application_set):
            yield _stale_entry(named, meant)


def _intended(namesakes: list[ResourceId], of_its_kind: set[ResourceId]) -> ResourceId | None:
    fitting = (key for key in namesakes if key in of_its_kind)
    return next(fitting, next(iter(of_its_kind)) if len(of_its_kind) == 1 else None)


def _stale_entry(named: ResourceId, meant: ResourceId | None) -> Hazard:
    given = {key: value for key, value in named._asdict().items() if value or key == "group"}
    written = ", ".join(f"{key}: {value}" for key, value in given.items() if value)
    evidence = f"The entry {code(written)} matches nothing in the new version."
    fix, subjects = "Remove the entry, or correct it.", (str(named),)
    if not meant:
        consequence = "will match no object in `ignoreDifferences`"
        return Hazard("note", named, consequence, evidence, fix, subjects=subjects)
    consequence = "will not be covered by the `ignoreDifferences` entry meant for it"
    if right := [f'{key}: "{v}"' for key, v in meant._asdict().items() if given.get(key, v) != v]:
        fix = f"Write {listing(map(code, right))} in the entry."
    return Hazard("warning", meant, consequence, evidence, fix, subjects=subjects)
