"""The rule on what admission policies deny."""

from collections.abc import Iterator

from planner.analysis.analysis import Analysis
from planner.analysis.policy_checks import Denied, is_beyond_us
from planner.common.groups import grouped
from planner.common.text import code
from planner.kube import kinds
from planner.kube.resource import Resource, ResourceId
from planner.model.findings import Hazard
from planner.rules.hazards import failure
from planner.rules.registry import rule

_FIX = "Change the object, or exempt it in the policy."
_OTHER_COPY = " That is a copy which something else applies, and not this Application's."


@rule("admission-denied", rank=85, forward_only=True)
def admission_denied(analysis: Analysis) -> Iterator[Hazard]:
    """An admission policy denies an object, its pods or its pruning.

    The policy is a ValidatingAdmissionPolicy with a binding that denies, or one of Kyverno's in
    CEL. It may be rendered, live, or written in another Application of the repository. A policy
    that is new or changed is also judged against what stays as it is: the live objects and, in a
    pull request, those of the other Applications. So is one whose parameters or exceptions change,
    or a Namespace's label that it reads.

    It is a warning where something unseen decides, such as the Namespace's labels, who Argo CD is,
    or a mutating webhook; and where an expression could not be evaluated.

    Fix: change the object, or exempt it in the policy.
    """
    checks, told = analysis.policy_checks, set[ResourceId]()
    found = (one for one in checks.of_the_sync if not is_beyond_us(one))
    for key, own in grouped(found, _subject).items():
        told.add(key)
        yield _of_the_sync(key, [_with_doubt(one, analysis) for one in own])
    for one in checks.until_replaced:
        if _subject(one) not in told and not one.denial.is_open and not _comes_later(one, analysis):
            told.add(_subject(one))
            yield _too_early(one)
    if checks.fresh:
        written = {write.subject for write in checks.writes}
        yield from _of_what_stays(told | written, analysis)


def _subject(denied: Denied) -> ResourceId:
    return denied.write.subject


def _sentence(denied: Denied) -> str:
    what = "its pods" if denied.write.maker else "it"
    what = "its deletion" if denied.write.operation == "DELETE" else what
    unless = f", unless {denied.denial.unless}" if denied.denial.unless else ""
    return f"{denied.policy.id.shown} denies {what}{denied.denial.why}{unless}."


def _comes_later(denied: Denied, analysis: Analysis) -> bool:
    """Whether the write is in a later wave than all that the sync does to the policy."""
    schedule, key = analysis.schedule, _subject(denied)
    parts = [part.id for part in denied.policy.parts if part.id in schedule.applies]
    if key not in schedule.applies:
        return bool(parts)
    return bool(parts) and all(schedule.first(part) < schedule.first(key) for part in parts)


def _with_doubt(denied: Denied, analysis: Analysis) -> Denied:
    checks, write = analysis.policy_checks, denied.write
    is_fresh = any(policy.parts == denied.policy.parts for policy in checks.fresh)
    unless = denied.denial.unless
    if not unless and is_fresh and not _comes_later(denied, analysis):
        if not checks.was_denied(write, denied.policy):
            unless = "it gets in just before the policy, and then it cannot be changed again"
    elif not unless and not is_fresh and (old := analysis.before.get(_subject(denied))):
        today = checks.write_of(old, old)
        again = today.of_its_pods() if write.maker else today
        if again and write.operation != "DELETE" and checks.judged(again, denied.policy):
            unless = "it is exempt, as today's version runs and breaks the policy too"
    return denied._replace(denial=denied.denial._replace(unless=unless))


def _of_the_sync(key: ResourceId, found: list[Denied]) -> Hazard:
    found = sorted(found, key=lambda one: bool(one.denial.unless))
    what = "have pods denied" if all(one.write.maker for one in found) else "be denied"
    said = [_sentence(first) for first, *_ in grouped(found, lambda one: one.policy.id).values()]
    more = [f"So do {len(said) - 3} more policies."] if len(said) > 4 else said[3:]
    return failure(
        not found[0].denial.unless,
        key,
        f"{what} by an admission policy",
        " ".join([*said[:3], *more]),
        _FIX,
        subjects=tuple(dict.fromkeys(one.policy.id.name for one in found)),
    )


def _too_early(denied: Denied) -> Hazard:
    return Hazard(
        "warning",
        _subject(denied),
        "may be denied until this sync has changed the policy",
        f"Today {_sentence(denied)}",
        "Change the policy in an earlier wave, or in an earlier pull request.",
        subjects=(denied.policy.id.name,),
    )


def _of_what_stays(judged: set[ResourceId], analysis: Analysis) -> Iterator[Hazard]:
    """Two Applications can each have a copy of one object, such as a CRD."""
    checks, rest = analysis.policy_checks, analysis.cluster.rest
    copies = [(name, one) for name, own in (rest.rendered.items() if rest else ()) for one in own]
    copies += (("", one) for one in analysis.after if one.id not in judged)
    copies += (("", one) for one in analysis.live if _has_another_source(one, analysis))
    told = set[ResourceId]()
    for home, resource in copies:
        denied = None if resource.id in told or resource.owners else checks.at_next_change(resource)
        if denied and not is_beyond_us(denied):
            told.add(resource.id)
            yield _later(denied, home, resource.id in judged)


def _has_another_source(live: Resource, analysis: Analysis) -> bool:
    """Argo CD does not track CRDs, so only labels or annotations that are not ours tell."""
    old = analysis.old.get(live.id)
    if live.type != kinds.CRD or old is None or live.id not in analysis.desired:
        return False
    sides = ((old.labels, live.labels), (old.annotations, live.annotations))
    return any(seen.get(key, value) != value for own, seen in sides for key, value in own.items())


def _later(denied: Denied, application: str, is_copy: bool) -> Hazard:
    when = "be denied at its next change"
    if denied.write.operation == "CREATE":
        when = "have its next pods denied" if denied.write.maker else "not be made again"
    return failure(
        bool(application) and not denied.denial.unless,
        _subject(denied),
        when + (f", in Application {code(application)}" if application else ""),
        f"With this change, {_sentence(denied)}" + _OTHER_COPY * is_copy,
        "Change the object first, or exempt it in the policy.",
        subjects=(denied.policy.id.name,),
    )
