"""What the objects at hand cannot show about an upgrade, for "Not checked"."""

from collections.abc import Iterable, Iterator
from difflib import get_close_matches

from planner.analysis.analysis import Analysis
from planner.analysis.workloads.data_versions import over_data
from planner.analysis.workloads.namespaces import labels_after
from planner.common.text import code, listing
from planner.kube import kinds, pods
from planner.kube.pod_security import Level, violations
from planner.kube.resource import Resource, named
from planner.model.findings import Acceptance, Finding
from planner.model.not_checked import NotChecked, Reason
from planner.model.plan import PlanPolicy
from planner.rules.registry import all_rules


def not_checked(analysis: Analysis) -> Iterator[NotChecked]:
    yield from _without_crd(analysis)
    if analysis.program_updates and not analysis.upgrade.looked_up.is_on:
        message = "Look-ups are off, so the new images and their release notes were not seen."
        yield NotChecked(Reason.NOT_LOOKED_UP, message)
    yield from (NotChecked(Reason.INSIDE_IMAGES, text) for text in _inside_images(analysis))
    yield from (NotChecked(Reason.AROUND_PODS, text) for text in _around_pods(analysis))
    if names := analysis.policy_checks.not_evaluated():
        message = f"What changes is also judged by {listing(names, 6)}, which was not evaluated."
        yield NotChecked(Reason.OTHER_POLICIES, message)


def _without_crd(analysis: Analysis) -> Iterator[NotChecked]:
    custom = {kind for kind in analysis.desired.by_kind if kind[0] not in kinds.BUILTIN_GROUPS}
    if unknown := sorted(kind[1] for kind in custom if kind not in analysis.after.crds):
        names = listing(map(code, unknown))
        yield NotChecked(
            Reason.NO_CRD, f"No CRD was at hand to validate {names}; give it in `--live`."
        )


def _inside_images(analysis: Analysis) -> Iterator[str]:
    untold = [c for c in over_data(analysis) if not (c.was and c.now) and not c.endangers_data]
    if keys := list(dict.fromkeys(change.pair.new.id for change in untold)):
        yield f"The tags of {named(keys, 3)} do not say whether its data meets a new major version."


def _breaks_baseline(new: Resource, analysis: Analysis) -> bool:
    """In a way that the old pods do not, and in a Namespace whose level is not known."""
    if not analysis.old or labels_after(new.id.namespace, analysis) is not None:
        return False
    baseline = Level("baseline", analysis.cluster.kube_minor)
    found = {one.what for one in violations(pods.template(new), baseline)}
    if found and (old := analysis.old_object(new.id)):
        found -= {one.what for one in violations(pods.template(old), baseline)}
    return bool(found)


def _around_pods(analysis: Analysis) -> Iterator[str]:
    cluster = analysis.cluster
    bolder = [new.id for new in analysis.fresh_workloads if _breaks_baseline(new, analysis)]
    if bolder:
        yield (
            "The Namespace's Pod Security level was not seen, and `baseline` would refuse the new "
            f"pods of {named(bolder, 3)}."
        )
    moved = [
        pair.new.id
        for pair in analysis.changed_pods
        if not cluster.shows_all(kinds.NETWORK_POLICY, pair.new.id.namespace) and pair.moves_a_port
    ]
    if moved:
        yield f"A port of {named(moved, 3)} moves; NetworkPolicies elsewhere may hold the old one."
    others = sorted(kind[1] for kind in analysis.after.by_kind if kinds.is_other_policy(kind))
    if others and analysis.fresh_workloads:
        yield f"What {listing(map(code, others))} objects let through was not judged."


def unused(accept: Iterable[Acceptance], findings: Iterable[Finding]) -> Iterator[NotChecked]:
    found = list(findings)
    for entry in accept:
        if not any(entry.covers(key) for finding in found for key in finding.keys):
            subject = "" if entry.subject in (None, "*") else f" for {code(entry.subject)}"
            yield NotChecked(
                Reason.UNUSED_ACCEPTANCE,
                f"planner.yaml accepts {code(entry.rule)} on {code(entry.resource)}{subject}, "
                "which matches no finding.",
            )


def unknown_rules(policy: PlanPolicy) -> Iterator[NotChecked]:
    """No error, since the file may be shared with a later release of the planner."""
    for name in (name for name, _ in policy.severities if name not in all_rules()):
        hint = "".join(
            f" Did you mean {code(close)}?" for close in get_close_matches(name, all_rules(), 1)
        )
        message = f"planner.yaml sets the severity of {code(name)}, which is no rule.{hint}"
        yield NotChecked(Reason.UNUSED_ACCEPTANCE, message)
