"""ValidatingAdmissionPolicies, each with a binding that denies."""

from collections.abc import Iterator
from functools import partial

from planner.kube import kinds
from planner.kube.inventory import Inventory
from planner.kube.policies.policy import Policy
from planner.kube.policies.writes import Write
from planner.kube.resource import ResourceId
from planner.kube.webhooks import covers
from planner.yamlio.fields import Body, mapping, mappings, string, strings


def policies(objects: Inventory) -> Iterator[Policy]:
    for binding in objects.of_kind(kinds.POLICY_BINDING):
        name = string(binding.spec, "policyName")
        policy = objects.get(ResourceId(*kinds.ADMISSION_POLICY, "", name))
        if policy and "Deny" in strings(binding.spec, "validationActions"):
            limits = (
                mapping(policy.spec, "matchConstraints"),
                mapping(binding.spec, "matchResources"),
            )
            yield Policy(
                (policy, binding),
                policy.spec,
                partial(sees, *limits),
                mapping(binding.spec, "paramRef"),
            )


def sees(constraints: Body, narrowed: Body, write: Write) -> bool | None:
    """No policy sees the admission policies themselves, so that none can lock itself in."""
    is_exempt = write.resource.id.group == kinds.ADMISSION and "Policy" in write.resource.id.kind
    if is_exempt or not mappings(constraints, "resourceRules"):
        return False
    answers = [_matches(limit, write) for limit in (constraints, narrowed)]
    return False not in answers and (all(answers) or None)


def _matches(limit: Body, write: Write) -> bool | None:
    is_exact, request = limit.get("matchPolicy") == "Exact", write.request
    wanted, excluded = (mappings(limit, key) for key in ("resourceRules", "excludeResourceRules"))
    if wanted and not any(covers(rule, request, is_exact) for rule in wanted):
        return False
    if any(covers(rule, request, is_exact) for rule in excluded):
        return False
    return write.has_labels(limit.get("objectSelector")) and write.is_in(
        limit.get("namespaceSelector")
    )
