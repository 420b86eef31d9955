"""The rule on the order in which the Applications of one pull request must sync."""

from collections.abc import Iterator
from dataclasses import replace

from planner.analysis.analysis import Analysis
from planner.common.groups import grouped
from planner.common.text import code
from planner.kube import crds, kinds, webhooks
from planner.kube.inventory import Inventory
from planner.kube.policies import enforcing
from planner.kube.references import references
from planner.kube.resource import Resource, ResourceId
from planner.model.findings import Hazard
from planner.model.release import Neighbour
from planner.model.steps import Step, before
from planner.rules.registry import rule
from planner.rules.workloads.dependents import breakages


@rule("application-order", rank=190)
def application_order(analysis: Analysis) -> Iterator[Hazard]:
    """One Application needs a CRD, an Issuer, a webhook or the like that another one brings.

    Waves never cross from one Application to another, and an app of apps does not wait for its
    children by default. The one that needs it fails or hangs until the other has synced, and
    automated sync gives up after five retries. The same holds if this one removes or changes
    something that the other stops using: all that `breaks-other-application` knows. And
    it holds if the other loosens an admission policy that would deny this one's change.

    Fix: merge the other Application first, or sync it first by hand.
    """
    for other in analysis.cluster.neighbours:
        title = f"Sync Application {code(other.name)} first, and wait until it is healthy"
        brought = [
            webhook
            for webhook in webhooks.webhooks(other.new)
            if webhook.fails_closed and _brings(other, webhook.configuration.id, analysis)
        ]
        index = webhooks.WebhookIndex(brought, other.new)
        for resource in analysis.desired:
            if reason := next(_needs(resource, other, index, analysis), None):
                yield Hazard(
                    "warning",
                    resource.id,
                    f"may fail until Application {code(other.name)} has synced",
                    f"It {reason}, which that Application brings in this pull request.",
                    f"Sync {code(other.name)} first.",
                    (before(title, None),),
                    subjects=(other.name,),
                )
        yield from _until_it_lets_go(other, title, analysis)
        yield from _until_it_loosens(other, title, analysis)


def _until_it_loosens(other: Neighbour, title: str, analysis: Analysis) -> Iterator[Hazard]:
    checks, name = analysis.policy_checks, code(other.name)
    if not any(map(enforcing.is_policy, other.old.by_kind)):
        return
    told = {one.write.subject for one in checks.of_the_sync}
    today = Inventory([*(r for r in analysis.after if r.id not in other.new), *other.old])
    for one in checks.denied_by(today):
        if one.write.subject not in told and not one.denial.is_open:
            told.add(one.write.subject)
            yield Hazard(
                "warning",
                one.write.subject,
                f"may be denied until Application {name} has synced",
                f"That changes {one.policy.id.shown}, which today denies it{one.denial.why}.",
                f"Sync {name} first.",
                (before(title, None),),
                (other.name,),
            )


def _until_it_lets_go(other: Neighbour, title: str, analysis: Analysis) -> Iterator[Hazard]:
    """What would break the other Application as it is today, and not as it will be."""
    if not (found := breakages(analysis, {other.name: other.old})):
        return
    later = {(one.user, one.cause) for one in breakages(analysis, {other.name: other.new})}
    ending = (one for one in found if (one.user, one.cause) not in later)
    name = code(other.name)
    fix = f"Sync {name} first."
    steps: tuple[Step, ...] = (before(title, None),)
    backwards = Analysis(
        replace(analysis.upgrade, old=analysis.upgrade.new, new=analysis.upgrade.old)
    )
    if breakages(backwards, {other.name: other.new}):
        fix = (
            f"No order works, as {name} also needs what this brings. "
            "Keep both the old and the new, and remove the old in a later pull request."
        )
        steps = ()
    for cause, (first, *_) in grouped(ending, lambda one: one.cause).items():
        if cause and analysis.new_owner(cause):
            continue
        verb = "be pruned" if cause in analysis.pruned else "change"
        yield Hazard(
            "warning",
            cause or analysis.application,
            f"may {verb} while Application {name} still uses it",
            f"Until that has synced, it has {first.user.shown}. {first.evidence}",
            fix,
            steps,
            (other.name,),
        )


def _brings(other: Neighbour, key: ResourceId, analysis: Analysis) -> bool:
    if key not in other.new and key not in other.new.makers:
        return False
    earlier = (other.old, other.old.makers, analysis.after, analysis.before)
    return not any(key in objects for objects in earlier)


def _needs(
    resource: Resource, other: Neighbour, brought: webhooks.WebhookIndex, analysis: Analysis
) -> Iterator[str]:
    crd, earlier = other.new.crds.get(resource.type), other.old.crds.get(resource.type)
    if crd and _brings(other, crd.id, analysis):
        yield f"is defined by {crd.id.shown}"
    elif crd and earlier and resource.version in set(crds.served(crd)) - set(crds.served(earlier)):
        yield f"uses version {code(resource.version)} of {crd.id.shown}"
    namespace = ResourceId(*kinds.NAMESPACE, "", resource.id.namespace)
    if _brings(other, namespace, analysis):
        yield f"goes into {namespace.shown}"
    for ref in references(resource):
        if not ref.optional and ref.certain and _brings(other, ref.target, analysis):
            yield f"{ref.verb} {ref.target.shown}"
    if resource.id not in analysis.before:
        request = webhooks.request_for(resource, "CREATE", other.new)
        for webhook in brought.watching(request):
            if webhook.sees(request, other.new):
                yield f"must be admitted by webhook {code(webhook.name)}"
