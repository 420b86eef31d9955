"""Kyverno's policies that enforce: those in CEL, and the names of the others."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from planner.common import globs
from planner.kube.inventory import Inventory
from planner.kube.policies import built_in
from planner.kube.policies.policy import Policy, meets
from planner.kube.policies.writes import Write
from planner.kube.resource import Resource
from planner.yamlio.fields import Body, get, mapping, mappings, select, string, strings

_OLDER, _NEWER = "kyverno.io", "policies.kyverno.io"
WITH_RULES = ((_OLDER, "ClusterPolicy"), (_OLDER, "Policy"))
VALIDATING = ((_NEWER, "ValidatingPolicy"), (_NEWER, "NamespacedValidatingPolicy"))
MUTATING = (_NEWER, "MutatingPolicy")
EXCEPTIONS = ((_OLDER, "PolicyException"), (_NEWER, "PolicyException"))
#: Those that its chart leaves out by default.
_LEFT_OUT = ("kube-system", "kube-public", "kube-node-lease", "kyverno")
_PEOPLE = ("subjects", "roles", "clusterRoles")


def policies(objects: Inventory) -> Iterator[Policy]:
    for policy in objects.of_kind(*VALIDATING):
        actions, how = strings(policy.spec, "validationActions"), mapping(policy.spec, "evaluation")
        is_on = get(how, "admission", "enabled") is not False and how.get("mode") != "JSON"
        if is_on and "Deny" in (actions or ["Deny"]):
            yield _with_exceptions(
                Policy((policy,), policy.spec, partial(_is_constrained, policy)), objects
            )
    for policy, rule in _enforced(objects):
        if checks := mapping(rule, "validate", "cel"):
            spec = checks | {
                "validations": checks.get("expressions"),
                "matchConditions": rule.get("celPreconditions"),
                "failurePolicy": policy.spec.get("failurePolicy"),
            }
            own = Policy(
                (policy,),
                spec,
                partial(_sees, policy, rule),
                mapping(checks, "paramRef"),
                spares_old_faults=get(rule, "validate", "allowExistingViolations") is not False,
            )
            yield _with_exceptions(own, objects, rule)


def not_in_cel(objects: Inventory, write: Write) -> Iterator[Resource]:
    """The policies that see the write by a pattern, a condition or a signature."""
    for policy, rule in _enforced(objects):
        if not mapping(rule, "validate", "cel") and _sees(policy, rule, write) is not False:
            yield policy


def mutating(objects: Inventory, write: Write) -> Iterator[Resource]:
    for policy in objects.of_kind(*WITH_RULES):
        rules = (rule for rule in mappings(policy.spec, "rules") if rule.get("mutate"))
        if any(_sees(policy, rule, write) is not False for rule in rules):
            yield policy
    yield from (
        one for one in objects.of_kind(MUTATING) if _is_constrained(one, write) is not False
    )


def _enforced(objects: Inventory) -> Iterator[tuple[Resource, Body]]:
    for policy in objects.of_kind(*WITH_RULES):
        for rule in (
            mappings(policy.spec, "rules") if policy.spec.get("admission") is not False else ()
        ):
            checks = [rule["validate"]] if rule.get("validate") else mappings(rule, "verifyImages")
            usual = string(policy.spec, "validationFailureAction")
            if any((string(one, "failureAction") or usual).lower() == "enforce" for one in checks):
                yield policy, rule


def _is_constrained(policy: Resource, write: Write) -> bool | None:
    is_near = "Namespaced" not in policy.id.kind or policy.id.namespace == write.request.namespace
    return is_near and built_in.sees(mapping(policy.spec, "matchConstraints"), {}, write)


def _sees(policy: Resource, rule: Body, write: Write) -> bool | None:
    if policy.id.kind == "Policy" and policy.id.namespace != write.request.namespace:
        return False
    is_in = _selects(mapping(rule, "match"), write)
    is_out = is_in is not False and _selects(mapping(rule, "exclude"), write)
    return is_in is not False and is_out is not True and ((is_in and is_out is False) or None)


def _selects(block: Body, write: Write) -> bool | None:
    """What asks for certain people is taken not to mean Argo CD."""
    entries = mappings(block, "any") or mappings(block, "all") or [block]
    answers = [
        bool(mapping(one, "resources"))
        and not any(map(one.get, _PEOPLE))
        and _describes(one["resources"], write)
        for one in entries
    ]
    deciding = not mappings(block, "all")
    return deciding if deciding in answers else None if None in answers else not deciding


def _describes(wanted: Body, write: Write) -> bool | None:
    def lists(key: str, value: str) -> bool:
        return any(globs.matches(value, glob) for glob in strings(wanted, key) or ["*"])

    resource, notes = write.resource, mapping(wanted, "annotations").items()
    names = (resource.id.kind, f"{resource.version}/{resource.id.kind}")
    return (
        any(lists("kinds", name) for name in (*names, f"{resource.api_version}/{names[0]}"))
        and write.operation in (strings(wanted, "operations") or ["CREATE", "UPDATE"])
        and lists("names", resource.id.name)
        and globs.matches(resource.id.name, string(wanted, "name") or "*")
        and lists("namespaces", write.request.home)
        and all(globs.matches(resource.annotation(key), str(glob)) for key, glob in notes)
        and write.has_labels(wanted.get("selector"))
        and write.is_in(wanted.get("namespaceSelector"))
    )


def _with_exceptions(policy: Policy, objects: Inventory, rule: Body | None = None) -> Policy:
    named = tuple(e for e in objects.of_kind(*EXCEPTIONS) if _names(e, policy.id.name, rule))

    def sees(write: Write) -> bool | None:
        is_seen = policy.sees(write)
        return is_seen is not False and not any(_excepts(e, write) for e in named) and is_seen

    exemption = partial(_exemption, policy.parts[0], named, rule)
    return replace(policy, sees=sees, exemption=exemption, exceptions=named)


def _names(exception: Resource, policy: str, rule: Body | None) -> bool:
    return any(ref.get("name") == policy for ref in mappings(exception.spec, "policyRefs")) or any(
        string(one, "policyName").rpartition("/")[2] == policy
        and any(globs.matches(string(rule, "name"), glob) for glob in strings(one, "ruleNames"))
        for one in mappings(exception.spec, "exceptions")
    )


def _excepts(exception: Resource, write: Write) -> bool | None:
    """None if it may, by a condition that is not evaluated."""
    spec = exception.spec
    if exception.id.group == _NEWER:
        answer = meets(mappings(spec, "matchConditions"), write)
    else:
        answer = _selects(mapping(spec, "match"), write)
    is_partial = any(map(spec.get, ("conditions", "podSecurity", "images", "allowedValues")))
    return None if answer and is_partial else answer


def _exemption(
    policy: Resource, exceptions: tuple[Resource, ...], rule: Body | None, write: Write
) -> str:
    for exception in exceptions:
        if _excepts(exception, write) is None:
            return f"{exception.id.shown} exempts it"
    if write.request.home in _LEFT_OUT:
        return "Kyverno leaves that namespace out, as it does by default"
    has_people = any(select(rule, f"exclude.*[].{key}") for key in _PEOPLE)
    has_overrides = policy.spec.get("validationFailureActionOverrides") or any(
        get(rule, *at) for at in (("validate", "failureActionOverrides"), ("preconditions",))
    )
    return "the policy's other conditions exempt it" if has_people or has_overrides else ""
