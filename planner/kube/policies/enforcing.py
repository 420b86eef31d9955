"""All that judges a write: the policies that are evaluated, and those that are only named."""

from collections.abc import Iterator

from planner.common import globs
from planner.common.text import code
from planner.kube import kinds, webhooks
from planner.kube.inventory import Inventory
from planner.kube.kinds import Kind
from planner.kube.policies import built_in, kyverno
from planner.kube.policies.policy import Policy
from planner.kube.policies.writes import Write
from planner.kube.resource import Resource
from planner.yamlio.fields import mapping, mappings, strings

GATEKEEPER = "constraints.gatekeeper.sh"
_MUTATING: Kind = (kinds.ADMISSION, "MutatingAdmissionPolicy")
#: Besides these, each kind of Gatekeeper's group is one.
KINDS = (
    *(kinds.ADMISSION_POLICY, kinds.POLICY_BINDING, _MUTATING),
    *(*kyverno.WITH_RULES, *kyverno.VALIDATING, kyverno.MUTATING, *kyverno.EXCEPTIONS),
)


def is_policy(kind: Kind) -> bool:
    return kind in KINDS or kind[0] == GATEKEEPER


def policies(objects: Inventory) -> list[Policy]:
    return [*built_in.policies(objects), *kyverno.policies(objects)]


class Others:
    """The policies and webhooks that are not evaluated."""

    def __init__(self, objects: Inventory) -> None:
        self._objects = objects
        self._webhooks = webhooks.WebhookIndex(list(webhooks.webhooks(objects)), objects)
        self._named: set[tuple[int, str]] = set()
        self._constraints = objects.of_kind(*(k for k in objects.by_kind if k[0] == GATEKEEPER))

    def seeing(self, write: Write) -> Iterator[str]:
        """A webhook is named once for all requests that no webhook tells apart."""
        watching = self._webhooks.watching(write.request)
        if watching and (key := (id(watching), write.operation)) not in self._named:
            self._named.add(key)
            seen = (one for one in watching if one.sees(write.request, self._objects) is not False)
            yield from (f"webhook {code(webhook.name)}" for webhook in seen)
        found = [*kyverno.not_in_cel(self._objects, write), *self._mutating_policies(write)]
        found += (one for one in self._constraints if _constrains(one, write))
        yield from (policy.id.shown for policy in found)

    def mutator(self, write: Write) -> str:
        """One that may change the object before a policy sees it."""
        for webhook in self._webhooks.watching(write.request):
            if webhook.configuration.id.kind.startswith("Mutating"):
                return f"webhook {code(webhook.name)}"
        found = [*self._mutating_policies(write), *kyverno.mutating(self._objects, write)]
        if write.resource.type == kinds.POD:
            found += self._objects.in_namespace(write.request.namespace, kinds.LIMIT_RANGE)
        return found[0].id.shown if found else ""

    def _mutating_policies(self, write: Write) -> Iterator[Resource]:
        for policy in self._objects.of_kind(_MUTATING):
            if built_in.sees(mapping(policy.spec, "matchConstraints"), {}, write) is not False:
                yield policy


def _constrains(constraint: Resource, write: Write) -> bool:
    wanted, key = mapping(constraint.spec, "match"), write.resource.id

    def lists(where: object, field: str, value: str, default: bool = True) -> bool:
        listed = strings(where, field)
        return any(globs.matches(value, glob) for glob in listed) if listed else default

    of_kind = (
        lists(one, "apiGroups", key.group) and lists(one, "kinds", key.kind)
        for one in mappings(wanted, "kinds") or [{}]
    )
    home = write.request.home
    return (
        constraint.spec.get("enforcementAction") not in ("dryrun", "warn")
        and write.operation != "DELETE"
        and any(of_kind)
        and (not home or lists(wanted, "namespaces", home))
        and not lists(wanted, "excludedNamespaces", home, False)
        and write.has_labels(wanted.get("labelSelector"))
        and write.is_in(wanted.get("namespaceSelector")) is not False
    )
