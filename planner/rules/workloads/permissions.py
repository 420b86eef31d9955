"""The rule on what workloads may no longer do at the API server."""

from collections.abc import Iterator
from functools import cache, cached_property
from itertools import product
from typing import NamedTuple

from planner.analysis.analysis import Analysis
from planner.analysis.diff.workload_updates import WorkloadUpdate
from planner.common.groups import grouped
from planner.common.text import code, listing
from planner.kube import accounts, builtin, kinds, pods
from planner.kube.inventory import Inventory
from planner.kube.rbac import Grant, Grants, Permissions, role_of
from planner.kube.resource import Resource, ResourceId
from planner.model.findings import Hazard
from planner.rules.registry import rule
from planner.yamlio.fields import mapping

#: What `*` is taken to stand for. Few programs would miss `deletecollection`.
_VERBS = ("get", "list", "watch", "create", "update", "patch", "delete")
#: Rights that no program calls: they are for admission, or for APIs that are gone.
_NOT_CALLED = {"podsecuritypolicies", "securitycontextconstraints"}
_GONE_GROUP = "extensions"
_MOST_RIGHTS = 20_000


class _Right(NamedTuple):
    group: str
    resource: str
    verb: str


@rule("permission-lost", rank=190, forward_only=True)
def permission_lost(analysis: Analysis) -> Iterator[Hazard]:
    """A workload loses its token, its account, its cloud identity or some of its rights.

    A token that is no longer mounted counts if the account has rights or logs in to Vault, and no
    other workload still uses it. Rules that are taken away count only if the image stays, since a
    new image may need less. A pruned Secret of type `service-account-token` revokes that token for
    whoever holds a copy.

    Fix: set the chart's value that keeps the token, the account or the rule.
    """
    rights = _Rights(analysis)
    for pair in analysis.workload_updates.values() if rights.may_differ else analysis.changed_pods:
        if found := dict(rights.losses(pair)):
            yield Hazard(
                "warning",
                pair.new.id,
                "may lose rights that it needs",
                " ".join(found.values()),
                "Keep what it loses, unless the program does not use that.",
                subjects=tuple(found),
                origins=tuple({pods.account(pair.old)} & analysis.pruned.keys()),
            )
    for key in analysis.pruned:
        if account := accounts.token_owner(analysis.old[key]):
            successor = analysis.new_object(key)
            yield Hazard(
                "warning",
                key,
                "will be deleted, which revokes the token in it",
                f"It is a long-lived token of {account.shown}."
                + (f" {successor.id.shown} gets another one." if successor else ""),
                "Keep the Secret if anything outside holds the token, or give that a new one.",
            )


class _Rights:
    def __init__(self, analysis: Analysis) -> None:
        self._analysis = analysis
        # Many workloads may share an account.
        self._is_alone = cache(self._find_is_alone)
        self._uses = cache(self._find_uses)
        self._taken = cache(self._find_taken)
        self._unseen_roles = cache(self._find_unseen_roles)
        self._kept = cache(self._find_kept)
        self._lost_rights = cache(self._find_lost_rights)

    @cached_property
    def may_differ(self) -> bool:
        old, new = self._analysis.old, self._analysis.new
        listed = (r for r in old if r.id.group == kinds.RBAC or r.type == kinds.SERVICE_ACCOUNT)
        return any(r.id not in new or new[r.id].body != r.body for r in listed)

    @cached_property
    def _before(self) -> Permissions:
        return Permissions(self._analysis.in_use)

    @cached_property
    def _after(self) -> Permissions:
        return Permissions(self._analysis.after)

    def losses(self, pair: WorkloadUpdate) -> Iterator[tuple[str, str]]:
        """Each with its subject."""
        analysis, old, new = self._analysis, pair.old, pair.new
        keeps = old.id == new.id and analysis.admission.keeps_old_account(old, new)
        was, now = pods.account(old), pods.account(old if keeps else new)
        if was == now and not self.may_differ and accounts.has_token(new, analysis.after):
            return
        had_token = accounts.has_token(old, analysis.in_use)
        if now.name == "default" and was.name != "default" and not self._uses(self._after, now):
            why = self._uses(self._before, was) if had_token else ""
            if why := why or _identity(analysis.in_use.get(was)):
                yield "account", f"It falls back to `default` from {was.shown}, which {why}."
            return
        account = analysis.after.get(now)
        if account and (why := _identity(analysis.in_use.get(was))) and not _identity(account):
            yield "identity", f"{was.shown} {why}. Afterwards {now.shown} lacks that annotation."
        if had_token:
            yield from self._of_the_token(pair, was, now)

    def _of_the_token(
        self, pair: WorkloadUpdate, was: ResourceId, now: ResourceId
    ) -> Iterator[tuple[str, str]]:
        after, is_same = self._analysis.after, _same_program(pair)
        if not accounts.has_token(pair.new, after):
            rights = self._uses(self._after, now) or (
                self._uses(self._before, was) if is_same else ""
            )
            if why := _vault(pair.new) or (rights if self._is_alone(was, now) else ""):
                yield "token", f"Its token is no longer mounted, though {now.shown} {why}."
        elif (
            is_same
            and (now in after or was == now)
            and (lost := self._taken(was, now, _changed_words(pair)))
        ):
            yield "rules", f"Its image stays, and {now.shown} {lost}."

    def _find_is_alone(self, was: ResourceId, now: ResourceId) -> bool:
        """No user of the account keeps a token, so its rights are not meant for another."""
        analysis = self._analysis
        users = [user for user, _ in analysis.after.referrers.get(now, ())]
        successors = (analysis.new_object(u.id) for u, _ in analysis.in_use.referrers.get(was, ()))
        users += filter(None, successors)
        return not any(pods.is_workload(u) and accounts.has_token(u, analysis.after) for u in users)

    def _find_uses(self, permissions: Permissions, account: ResourceId) -> str:
        """Completes "which …", if the account has a right that a program could use."""
        for binding in permissions.bindings.get(account, ()):
            role = role_of(binding)
            is_used = any(set(g.resources) - _NOT_CALLED for g in permissions.grants_of(binding))
            if role and (is_used or _is_unseen(role, permissions.objects)):
                return f"has the rights of {role.shown}"
        return ""

    def _find_taken(self, was: ResourceId, now: ResourceId, changed: str) -> str:
        had, has = self._unseen_roles(self._before, was), self._unseen_roles(self._after, now)
        if has - had:
            return ""
        if lost_roles := sorted(had - has):
            return f"loses the rights of {listing(role.shown for role, _ in lost_roles)}"
        lost = [
            (right, grant)
            for right, grant in self._lost_rights(was, now)
            if right.resource.partition("/")[0].removesuffix("s") not in changed
            and (grant.namespace or "namespace" not in changed)
        ]
        return f"can no longer {_worded(lost, self._kept(now))}" if lost else ""

    def _find_unseen_roles(
        self, side: Permissions, account: ResourceId
    ) -> set[tuple[ResourceId, str]]:
        bound = ((role_of(b), b.id.namespace) for b in side.bindings.get(account, ()))
        return {(role, at) for role, at in bound if role and _is_unseen(role, side.objects)}

    def _find_kept(self, account: ResourceId) -> Grants:
        return Grants(self._after.grants(account))

    def _find_lost_rights(self, was: ResourceId, now: ResourceId) -> list[tuple[_Right, Grant]]:
        kept, lost = self._kept(now), []
        same = set(kept.all)
        for grant in self._before.grants(was):
            if grant in same:
                continue
            verbs = _VERBS if "*" in grant.verbs else sorted(grant.verbs)
            if len(grant.groups) * len(grant.resources) * len(verbs) > _MOST_RIGHTS:
                continue
            names = [self._new_name(name, grant) for name in grant.names]
            for group, resource, verb in product(grant.groups, grant.resources, verbs):
                plural = resource.partition("/")[0]
                is_needless = plural in self._dropped_kinds or plural in _NOT_CALLED
                if group == _GONE_GROUP or is_needless or _is_mistake(group, plural):
                    continue
                # A rule with several groups names each resource under all of them.
                if not all(
                    any(
                        other.allows(one, resource, verb, grant.namespace, name)
                        for one in grant.groups
                        for other in kept.about(one, resource)
                    )
                    for name in names or [""]
                ):
                    lost.append((_Right(group, resource, verb), grant))
        return lost

    @cached_property
    def _dropped_kinds(self) -> set[str]:
        old, new = self._analysis.old, self._analysis.new
        return {old.plural(kind) for kind in old.crds.keys() - new.crds}

    def _new_name(self, name: str, grant: Grant) -> str:
        return self._new_names.get((grant.namespace, name), name)

    @cached_property
    def _new_names(self) -> dict[tuple[str, str], str]:
        renames = self._analysis.renames.values()
        return {(at, r.old.name): r.new.name for r in renames for at in ("", r.old.namespace)}


@cache
def _is_mistake(group: str, plural: str) -> bool:
    """A built-in resource under a group that does not have it, which grants nothing."""
    homes = {name.partition("/")[0] for name, k in builtin.KINDS.items() if k["plural"] == plural}
    return bool(homes) and group in kinds.BUILTIN_GROUPS and group not in homes


def _is_unseen(role: ResourceId, objects: Inventory) -> bool:
    """As a built-in role is. One of OpenShift's for a security constraint gives no API rights."""
    return role not in objects and role.name != "cluster-admin" and ":scc:" not in role.name


def _identity(account: Resource | None) -> str:
    keys = [key for key in accounts.IDENTITIES if account and account.annotation(key)]
    return f"has a cloud identity through {code(keys[0])}" if keys else ""


def _vault(workload: Resource) -> str:
    notes = mapping(pods.template(workload), "metadata", "annotations")
    return "logs in to Vault with it" if notes.get(accounts.VAULT) == "true" else ""


def _same_program(pair: WorkloadUpdate) -> bool:
    """Every old container still runs its image, from whichever registry."""
    old, new = (
        {(image.name, image.tag or image.digest) for image in pods.images(side).values()}
        for side in (pair.old, pair.new)
    )
    return old <= new


def _changed_words(pair: WorkloadUpdate) -> str:
    """A setting that changes along with a right probably turns off what needed it."""
    old, new = (
        {word for name, value in pods.settings(side) for word in f"{name}={value}".split()}
        for side in (pair.old, pair.new)
    )
    return " ".join(sorted(old ^ new)).lower()


def _worded(lost: list[tuple[_Right, Grant]], kept: Grants) -> str:
    def where(right: _Right, grant: Grant) -> str:
        near = kept.about(right.group, right.resource)
        if not any(other.allows(*right, other.namespace, "") for other in near):
            return ""
        return f" in {code(grant.namespace)}" if grant.namespace else " in every namespace"

    by_resource: dict[tuple[str, str], list[str]] = {}
    for right, grant in lost:
        name = ".".join(filter(None, (right.resource, right.group)))
        by_resource.setdefault((name, where(right, grant)), []).append(right.verb)
    verbs = {key: tuple(dict.fromkeys(found)) for key, found in by_resource.items()}
    parts = [
        f"{code(', '.join(own))} {listing((code(name) for name, _ in keys), 3)}{place}"
        for (own, place), keys in grouped(verbs, lambda key: (verbs[key], key[1])).items()
    ]
    return "; nor ".join(parts[:3]) + ("; and more" if len(parts) > 3 else "")
