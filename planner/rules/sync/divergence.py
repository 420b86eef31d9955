"""The rule on syncs that do not do what the manifests say."""

from collections.abc import Iterator

from planner.analysis.analysis import Analysis
from planner.argocd import annotations, ignore
from planner.argocd.diff import deltas
from planner.argocd.objects import as_manifest
from planner.argocd.policy import RESPECT
from planner.common.text import code, listing, verbatim
from planner.kube import kinds, pods
from planner.kube.resource import Resource
from planner.kube.server.merge import Mode, Ownership, applied, item_key
from planner.kube.server.structure import repeated_keys, structure
from planner.model import actions
from planner.model.findings import Hazard, Outcome
from planner.model.steps import after, before
from planner.rules.registry import rule
from planner.rules.remedies.kept_fields import why_kept
from planner.rules.sync.dropped_fields import dropped_fields
from planner.rules.sync.ignore_differences import BEFORE_THE_FIX, field_names
from planner.rules.sync.never_synced import never_synced
from planner.yamlio.fields import dotted, mapping, merge_patch, sequence, within

_STEERING = (annotations.SYNC_OPTIONS, annotations.HOOK, annotations.HELM_HOOK)


@rule("apply-diverges", rank=280, argocd_only=True, may_show=(Outcome.DIVERGED, Outcome.NO_PODS))
def apply_diverges(analysis: Analysis) -> Iterator[Hazard]:
    """An apply is accepted, but leaves the live object unlike its manifest.

    A dropped `serviceAccountName` keeps the old name. A headless Service stays headless. A key
    dropped from `stringData` stays in the Secret. Client-side apply merges list items that share a
    key, such as a TCP and a UDP port of one number, and drops fields that the kind does not have.
    A field whose feature is off in the cluster's release is dropped however it is applied.
    A dropped field stays if another manager owns it, or if the way of applying changes.

    Some manifests never match what the server stores, so the Application stays OutOfSync, and
    self-heal syncs again and again: a null label, a CRD's `preserveUnknownFields: false`, and a
    Job that deletes itself. So, under server-side apply, do a CRD's `labels: {}` and a claim
    template without `apiVersion` and `kind`.

    With `RespectIgnoreDifferences=true`, an ignored field keeps its old value. So does the whole
    list that it is in, unless Kubernetes merges that list by a key, as it does containers. Before
    Argo CD 3.3.13 and 3.4.5, so does the selector of every PodDisruptionBudget.

    Fix: the finding gives the command or the patch for each.
    """
    for new in analysis.desired:
        old = analysis.old.get(new.id)
        yield from never_synced(new, analysis)
        yield from dropped_fields(old, new, analysis)
        if old and old.body == new.body:
            continue
        mode = analysis.policy.mode(new, old)
        if old is None or annotations.is_hook(new) or new.id not in analysis.before:
            continue
        yield from _frozen_changes(new, analysis)
        if not analysis.policy.always_recreates(new, old):
            yield from _still_headless(old, new)
        if mode is not Mode.REPLACE:
            yield from _kept_account(old, new, analysis)
            yield from _kept_keys(old, new)
            yield from _kept_fields(old, new, analysis)
        if mode is Mode.CLIENT and not analysis.admission.refusals(new):
            yield from _merged_items(old, new)


def _kept_account(old: Resource, new: Resource, analysis: Analysis) -> Iterator[Hazard]:
    if analysis.admission.keeps_old_account(old, new):
        gone = pods.account(old) in analysis.pruned
        action = actions.SetServiceAccount(new.id, "default")
        yield Hazard(
            "blocker" if gone else "warning",
            new.id,
            "will keep the old ServiceAccount" + (", and be unable to start pods" if gone else ""),
            "The manifest drops `serviceAccountName`, "
            f"but the server keeps {pods.account(old).shown}"
            + (", which this upgrade removes." if gone else "."),
            "Name the account `default` in the manifest, or set it on the live object.",
            (before("Move each workload to the default account", new.id, action),),
            subjects=("serviceAccountName",),
            outcome=Outcome.DIVERGED,
        )


def _still_headless(old: Resource, new: Resource) -> Iterator[Hazard]:
    headless = new.type == kinds.SERVICE and old.spec.get("clusterIP") == "None"
    if headless and not new.spec.get("clusterIP") and new.spec.get("type") in (None, "ClusterIP"):
        title = "Delete the headless Service; it is unreachable until you sync again"
        yield Hazard(
            "warning",
            new.id,
            "will stay headless",
            "The manifest drops `clusterIP: None`, but the server keeps the live value.",
            "Delete the Service, so that the sync makes it again with an address.",
            (after(title, new.id, actions.Delete(new.id)),),
            subjects=("spec.clusterIP",),
            outcome=Outcome.DIVERGED,
        )


def _kept_keys(old: Resource, new: Resource) -> Iterator[Hazard]:
    if new.type != kinds.SECRET:
        return
    still = {*mapping(new.body, "stringData"), *mapping(new.body, "data")}
    still.update(mapping(old.body, "data"))
    if keys := sorted(mapping(old.body, "stringData").keys() - still):
        action = actions.MergePatch(new.id, {"data": dict.fromkeys(keys)})
        yield Hazard(
            "warning",
            new.id,
            "will keep keys that the manifest drops",
            f"Dropping {listing(map(code, keys))} from `stringData` does not remove it "
            "from `data`.",
            "Remove the keys by hand.",
            (after("Remove the keys that left `stringData`", new.id, action),),
            subjects=tuple(f"stringData.{key}" for key in keys),
            outcome=Outcome.DIVERGED,
        )


def _kept_fields(old: Resource, new: Resource, analysis: Analysis) -> Iterator[Hazard]:
    """Those that the manifest drops, and that this way of applying does not take for its own."""
    owners, mode = analysis.admission.ownerships(new)[-1], analysis.policy.mode(new, old)
    if (owners.own and not owners.others) or analysis.admission.refusals(new):
        return
    seen = analysis.live.get(new.id)
    live = merge_patch(old.body, seen.body) if seen and new.type != kinds.SECRET else old.body
    meant, left = (
        Resource(new.id, as_manifest(applied(live, new.body, new.field_type, mode, one)))
        for one in (Ownership(old.body), owners)
    )
    dropped = [d.path for d in deltas(left, meant) if d.path[:2] != ("metadata", "annotations")]
    # Another annotation does no harm, unless the diff knows that Argo CD once applied it.
    is_compared = analysis.policy.server_side_diff or analysis.policy.compares_by_schema(new)
    is_compared = is_compared and analysis.upgrade.old.policy.mode(old) is Mode.SERVER
    stale = sorted(left.annotations.keys() - meant.annotations.keys())
    dropped += (("metadata", "annotations", k) for k in stale if is_compared or k in _STEERING)
    if fields := [dotted(path, left.body) for path in dropped]:
        yield Hazard(
            "warning",
            new.id,
            "will keep fields that the manifest drops",
            f"That is {listing(map(verbatim, fields))}. {why_kept(new, analysis)}",
            "Remove them from the live object, or sync it once with Replace.",
            subjects=tuple(fields),
            outcome=Outcome.DIVERGED,
        )


def _merged_items(old: Resource, new: Resource) -> Iterator[Hazard]:
    for at, listed in dict(structure(old).clashing + structure(new).clashing).items():
        had, has = sequence(old.body, *at), sequence(new.body, *at)
        repeated = [k for items in (had, has) for k in repeated_keys(items, listed, Mode.CLIENT)]
        for key in dict.fromkeys(repeated):
            was, now = (
                [i for i in items if item_key(i, listed, Mode.CLIENT) == key]
                for items in (had, has)
            )
            if was and now and was != now:
                fix, patch = "Sync it a second time, or once with Replace.", {}
                if len(now) > 1 and not any(repeated_keys(has, listed, Mode.SERVER)):
                    fix = "Apply it server-side."
                    patch = annotations.with_options(new, ("ServerSideApply=true",))
                yield Hazard(
                    "warning",
                    new.id,
                    "will lose or mix up list items that share a key",
                    f"Client-side apply matches the items of {verbatim(dotted(at, new.body))} by "
                    f"{code(listed.merge_key)} alone, and several have {code(key[0])}.",
                    fix,
                    annotations=patch,
                    subjects=(dotted(at, new.body),),
                    outcome=Outcome.DIVERGED,
                )
                return


def _frozen_changes(new: Resource, analysis: Analysis) -> Iterator[Hazard]:
    frozen = analysis.frozen_changes.get(new.id) if analysis.policy.respects_ignores else None
    if not frozen:
        return
    why = "is ignored and respected"
    fix = "Narrow the `ignoreDifferences` entry, or remove it for this one sync."
    if not ignore.covers(analysis.ignored(new), frozen[0]):
        why = f"`{RESPECT}` keeps the whole list that an ignored field is in"
        fix = "Remove the `ignoreDifferences` entry for this one sync."
        if new.type == kinds.BUDGET and within(frozen[0], ignore.SELECTOR):
            why = f"`{RESPECT}` keeps the old selector {BEFORE_THE_FIX}"
            fix = "Upgrade Argo CD first, or remove that option for this one sync."
    yield Hazard(
        "warning",
        new.id,
        "will not get a change that this upgrade makes",
        f"{listing(verbatim(dotted(path, new.body)) for path in frozen)} changes, but {why}.",
        fix,
        subjects=field_names(frozen, new),
    )
