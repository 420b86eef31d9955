"""The rule on references that the upgrade leaves pointing at nothing."""

from collections.abc import Iterator

from planner.analysis.analysis import Analysis
from planner.analysis.controllers import is_blank
from planner.analysis.workloads import prerequisites
from planner.analysis.workloads.calls import called_services
from planner.argocd import annotations
from planner.argocd.prune import Removal
from planner.common.text import code, listing
from planner.kube import kinds, pods, secrets
from planner.kube.references import Effect, Reference, references, takes_its_secret_along, targets
from planner.kube.resource import Resource, ResourceId
from planner.kube.services import entry_for
from planner.model.findings import Hazard, Outcome
from planner.model.steps import Step
from planner.rules.hazards import failure
from planner.rules.registry import rule
from planner.rules.remedies.references import repoint
from planner.rules.workloads.endpoints import (
    Fault,
    empty_selectors,
    moved_ports,
    unknown_probe_ports,
    unmatched_monitors,
)
from planner.yamlio.fields import dotted, mapping


@rule("dangling-reference", rank=50, may_show=(Outcome.NO_PODS,))
def dangling_reference(analysis: Analysis) -> Iterator[Hazard]:
    """An object is left pointing at one that will not exist.

    The referrer may be rendered or live. The target may be an object that the upgrade prunes, a
    Secret whose maker it prunes, a key, a port, the pods behind a selector, or a Service's DNS
    name. A reference marked `optional` is no finding. A ServiceMonitor whose Services stay, and
    only stop matching, is left to `selector-lost`.

    What neither version renders is your own. It is a finding only if the new version starts to need
    it: a Secret or one more of its keys, a class, an issuer or the like, which your Helm values do
    not name and no workload may create. `--live` or `--context` shows whether it exists.

    Fix: point the referrer at the successor, or create what it needs. For a live referrer the plan
    has the command.
    """
    services_go = any(key.type == kinds.SERVICE for key in analysis.pruned)
    reported_elsewhere = unmatched_monitors(analysis)
    for referrer in analysis.after:
        if referrer.id not in analysis.desired and not _stands_alone(referrer, analysis):
            continue
        refs = references(referrer) + _inherited_account(referrer, analysis)
        checked = (_check(referrer, ref, analysis) for ref in refs if not ref.optional)
        found = [fault for fault in checked if fault]
        if referrer.id not in reported_elsewhere:
            found += empty_selectors(referrer, analysis)
        found += unknown_probe_ports(referrer, analysis) + moved_ports(referrer, analysis)
        if services_go and pods.is_workload(referrer):
            found += _lost_services(referrer, analysis)
        if found:
            yield _hazard(referrer, found, analysis)


def _lost_services(workload: Resource, analysis: Analysis) -> Iterator[Fault]:
    for key in called_services(workload, analysis.after):
        if key in analysis.pruned:
            message = f"calls {key.shown}, which this upgrade removes.{_successor(key, analysis)}"
            yield Fault(False, message, is_call=True, fix=_name_another(key, analysis))


def _stands_alone(live: Resource, analysis: Analysis) -> bool:
    """Not a left-over of the old version, nor the child of a workload that is judged itself."""
    return not pods.is_made_by_workload(live) and live.id not in analysis.old


def _inherited_account(referrer: Resource, analysis: Analysis) -> list[Reference]:
    old = analysis.old.get(referrer.id)
    if not old or not analysis.admission.keeps_old_account(old, referrer):
        return []
    return [ref._replace(verb="still runs as") for ref in references(old) if ref.verb == "runs as"]


def _successor(key: ResourceId, analysis: Analysis) -> str:
    successor = analysis.successor(key)
    return f" The successor is {code(successor.name)}." if successor else ""


def _name_another(key: ResourceId, analysis: Analysis) -> str:
    successor = analysis.successor(key)
    other = code(successor.name) if successor else f"another {code(key.kind)}"
    return f"Name {other} in place of {code(key.name)}, or keep that."


def _check(referrer: Resource, ref: Reference, analysis: Analysis) -> Fault | None:
    target = ref.target
    if target in analysis.desired:
        # What the old version asked for and never rendered, something else must supply.
        earlier = analysis.before.get(referrer.id)
        asked = targets(earlier).get(target, []) if earlier else []
        return (_missing_key if target.type in kinds.DATA else _missing_port)(ref, asked, analysis)
    is_supplied = prerequisites.is_built_in(target) or target in analysis.desired.makers
    if is_supplied or analysis.new_owner(target):
        return None
    named, maker = f"{ref.verb} {target.shown}", analysis.old.makers.get(target)
    if removal := analysis.pruned.get(target):
        return _removed(referrer, ref, removal, analysis)
    if maker and (maker.id in analysis.pruned or maker.id in analysis.desired):
        deleted = takes_its_secret_along(maker)
        outcome = "goes with it" if deleted else "is no longer renewed"
        certain = deleted and analysis.pruned.get(maker.id) is Removal.PRUNED and ref.certain
        message = f"{named}, which {maker.id.shown} made. That stops, and the Secret {outcome}."
        fix = f"Keep {maker.id.shown} making {code(target.name)}, or name another Secret."
        consequence = "" if deleted else "be left with a Secret that expires"
        return Fault(certain, message, fix=fix, consequence=consequence)
    rendered = analysis.new.get(target)
    if rendered and target not in analysis.after and not annotations.is_skipped(rendered):
        return Fault(ref.certain, f"{named}, which is a hook that Argo CD never runs in a sync.")
    if not maker and (unmet := prerequisites.unmet(referrer, ref, analysis)):
        return Fault(*unmet, ref, is_prerequisite=True)
    return None


def _loses_rights(binding: Resource, account: ResourceId, analysis: Analysis) -> bool:
    """A stale subject harms only if the account's successor is not bound in its place."""
    successor = analysis.successor(account)
    return successor is not None and successor not in targets(binding)


def _removed(
    referrer: Resource, ref: Reference, removal: Removal, analysis: Analysis
) -> Fault | None:
    target, is_pruned = ref.target, removal is Removal.PRUNED
    if target.type in kinds.DATA and analysis.controllers.creators(target):
        return None
    if ref.verb == "grants rights to" and not _loses_rights(referrer, target, analysis):
        return None
    if is_pruned and _runs_before_the_prune(referrer, target, analysis):
        message = (
            f"{ref.verb} {target.shown}, which this sync prunes later. The next sync lacks it."
        )
        return Fault(False, message, ref)
    when = "this upgrade removes" if is_pruned else "the next prune removes"
    message = f"{ref.verb} {target.shown}, which {when}.{_successor(target, analysis)}"
    return Fault(ref.certain and is_pruned, message, ref, fix=_name_another(target, analysis))


def _runs_before_the_prune(referrer: Resource, target: ResourceId, analysis: Analysis) -> bool:
    schedule = analysis.schedule
    is_hook = annotations.is_hook(referrer) and referrer.id in schedule.applies
    return is_hook and schedule.applies[referrer.id][-1] < schedule.prunes[target]


def _missing_key(ref: Reference, asked: list[Reference], analysis: Analysis) -> Fault | None:
    target, old = analysis.desired[ref.target], analysis.old.get(ref.target)
    had = secrets.entries(old) if old else {}
    supplied = {key for earlier in asked for key in earlier.keys} - had.keys()
    missing = [
        key for key in ref.keys if key not in secrets.entries(target) and key not in supplied
    ]
    if not missing or (is_blank(target) and not had) or ref.target in analysis.desired.makers:
        return None
    if had.keys().isdisjoint(missing):
        live = analysis.live.get(ref.target)
        is_there = live and secrets.entries(live).keys() >= set(missing)
        if analysis.controllers.permissions.has_writer(ref.target) or is_there:
            return None
    lingers = old and mapping(old.body, "stringData").keys() >= set(missing)
    what = f"key {listing(map(code, missing))} of {ref.target.shown}"
    fix = f"Keep {what}, or name a key that it has."
    return Fault(not lingers, f"{ref.verb} {what}, which the new version lacks.", fix=fix)


def _missing_port(ref: Reference, asked: list[Reference], analysis: Analysis) -> Fault | None:
    target, old = analysis.desired[ref.target], analysis.old.get(ref.target)
    is_alias = target.spec.get("type") == "ExternalName"
    if target.type != kinds.SERVICE or ref.port is None or is_alias:
        return None
    standing = old and not entry_for(old, ref.port) and any(r.port == ref.port for r in asked)
    if entry_for(target, ref.port) or standing:
        return None
    what = f"port {code(ref.port)} of {ref.target.shown}"
    fix = f"Keep {what}, or name a port that it has."
    return Fault(True, f"{ref.verb} {what}, which the new version lacks.", fix=fix)


def _remedy(
    referrer: Resource, found: list[Fault], analysis: Analysis
) -> tuple[str, tuple[Step, ...]]:
    """In words that hold for any such referrer."""
    refs = [fault.ref for fault in found if fault.ref and referrer.id not in analysis.desired]
    steps = tuple(filter(None, (repoint(referrer, ref, analysis) for ref in refs)))
    if all(fault.is_prerequisite for fault in found):
        return "Create it before the sync, or name one that you have.", steps
    fix = "Repoint it." if steps else "Name what the new version has in its place, or keep it."
    return fix, steps


def _hazard(referrer: Resource, found: list[Fault], analysis: Analysis) -> Hazard:
    # A vendor's left-over Service stops nothing; OLM makes those that its webhooks need.
    is_left_over = (
        analysis.by_olm and referrer.type == kinds.SERVICE and referrer.id in analysis.new
    )
    certain = any(fault.certain for fault in found) and not is_left_over
    stops = (
        pods.is_workload(referrer)
        and all(fault.ref is None or fault.ref.effect is Effect.WAITS for fault in found)
        and not all(fault.is_call for fault in found)
    )
    is_needed = all(fault.is_prerequisite for fault in found)
    absent = (
        "need something that does not exist" if is_needed else "point at something that is gone"
    )
    fix, steps = _remedy(referrer, found, analysis)
    own_fixes = dict.fromkeys(fault.fix for fault in found[:3] if not steps)
    what = "not be able to start pods" if stops else absent
    consequences = {fault.consequence or what for fault in found}
    may_be_later = annotations.is_hook(referrer) and not certain
    return failure(
        certain,
        referrer.id,
        consequences.pop() if len(consequences) == 1 else what,
        " ".join(list(dict.fromkeys(f"It {fault.message}" for fault in found))[:3]),
        " ".join(own_fixes) if own_fixes and all(own_fixes) else fix,
        fix_of_several=fix,
        steps=steps,
        subjects=tuple(dotted(fault.ref.path, referrer.body) for fault in found if fault.ref),
        origins=tuple(fault.ref.target for fault in found if fault.ref),
        outcome=Outcome.NO_PODS if stops and not is_needed and not may_be_later else None,
    )
