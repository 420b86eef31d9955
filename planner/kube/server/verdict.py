"""Predicts the API server's answer to one apply of a built-in kind."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import chain, repeat

from planner.common.groups import grouped
from planner.common.text import code
from planner.kube import builtin, kinds
from planner.kube.builtin import FieldType
from planner.kube.cel import newer_functions
from planner.kube.resource import Resource
from planner.kube.server import (
    field_rules,
    gated_rules,
    immutable,
    object_rules,
    pod_rules,
    ratcheted,
)
from planner.kube.server.defaults import defaulted, stored
from planner.kube.server.field_rules import DNS_LABEL, DNS_NAME, Form
from planner.kube.server.immutable import Update
from planner.kube.server.lacking import as_read, lacking
from planner.kube.server.merge import Mode, Ownership, applied, item_key
from planner.kube.server.refusal import Refusal
from planner.kube.server.structure import repeated_keys, structure
from planner.yamlio.fields import (
    Body,
    FieldPath,
    Json,
    dotted,
    merge_patch,
    put,
    sequence,
    string,
    within,
)

_CHECKS = {**pod_rules.CHECKS, **object_rules.CHECKS}
_NAMES: dict[str, Form] = {
    "CronJob": Form(DNS_NAME.pattern, 52, "a lower-case DNS name of at most 52 characters"),
    "CSIDriver": Form(f"(?i){DNS_NAME.pattern}", 63, "a DNS name of at most 63 characters"),
    "Job": Form(DNS_NAME.pattern, 63, "a lower-case DNS name of at most 63 characters"),
    "Namespace": DNS_LABEL,
    "Service": DNS_LABEL,
    **dict.fromkeys(
        ("Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding", "PodDisruptionBudget"),
        Form("[^/%]+", 2**31, "free of `/` and `%`"),
    ),
    **dict.fromkeys(("APIService", "FlowSchema", "IPAddress"), Form(".+", 2**31, "set")),
}

#: The first minor version that checks all of a StatefulSet's pod template.
_CHECKS_STATEFUL_PODS = 34
_OF_PODS = re.compile(r"spec\.template\.spec(?!\.(restartPolicy|activeDeadlineSeconds))")
_SWALLOWED = "client-side apply loses the change among the repeated items"


def refusals(
    new: Resource,
    old: Resource | None,
    live: Resource | None,
    mode: Mode,
    minor: int,
    owners: Ownership | None = None,
) -> list[Refusal]:
    """`old` is the manifest last applied, and `live` the cluster's object where it is known.

    With no `owners`, `old` was applied in the same way, and nobody else owns a field.
    """
    unread = [field.at for field in lacking(new, minor) if not field.is_known]
    if mistyped := [
        Refusal(dotted(at, new.body), f"must be {wanted}")
        for at, wanted in structure(new).mistyped
        if not any(within(at, outer) for outer in unread)
    ]:
        return mistyped
    if new.field_type is builtin.ANY:
        return []
    found = list(_of_the_request(new, old, mode, minor))
    old, live = (side and as_read(side, minor) for side in (old, live))
    judged = _of_the_content(as_read(new, minor), old, live, mode, minor, owners)
    if new.type == kinds.STATEFUL_SET and minor < _CHECKS_STATEFUL_PODS:
        judged = [one._replace(in_pods=bool(_OF_PODS.match(one.field))) for one in judged]
    return list(dict.fromkeys(found + [_with_cause(one, new, minor) for one in judged]))


def _with_cause(refusal: Refusal, new: Resource, minor: int) -> Refusal:
    """What is left may be invalid only because the server has dropped a field beside it."""
    for field in lacking(new, minor) if not refusal.immutable else ():
        holder = dotted(field.at[:-1], new.body)
        if field.when and holder and refusal.field in (holder, holder.rpartition("[")[0]):
            cause = f"{code(field.at[-1])} {field.when}"
            return refusal._replace(reason=f"{refusal.reason}, and {cause}")
    return refusal


def _of_the_content(
    new: Resource,
    old: Resource | None,
    live: Resource | None,
    mode: Mode,
    minor: int,
    owners: Ownership | None,
) -> list[Refusal]:
    before = _live_state(old, live, new)
    found = list(newer_functions.refusals(new.type, before, stored(new), minor))
    if before is None or (old and mode is not Mode.REPLACE and old.body == new.body):
        found += _invalid_alone(new, minor)
        return found + ratcheted.refusals(new.type, before, stored(new), minor)
    owners = owners or Ownership(old.body if old else None)
    result = applied(before, new.body, new.field_type, mode, owners)
    result = immutable.as_updated(new.type, before, defaulted(result, new.field_type))
    found += _invalid(result, new.field_type, minor)
    found += ratcheted.refusals(new.type, before, result, minor)
    update = Update(before, result, minor)
    certain = set(immutable.refusals(new.type, _without_repeats(update, old, mode)))
    found += [
        refusal if refusal in certain else refusal._replace(unless=_SWALLOWED)
        for refusal in immutable.refusals(new.type, update)
    ]
    return found


def _without_repeats(update: Update, old: Resource | None, mode: Mode) -> Update:
    """Where the live list repeats a key, client-side apply merges namesakes into one another."""
    if old is None or mode is not Mode.CLIENT:
        return update
    sides = [update.live, update.new]
    for at, list_type in structure(old).clashing:
        lists = [sequence(side, *at) for side in sides]
        repeated = {key for items in lists for key in repeated_keys(items, list_type, mode)}
        for number, items in enumerate(lists):
            if items:
                kept = [item for item in items if item_key(item, list_type, mode) not in repeated]
                sides[number] = put(sides[number], at, kept)
    return update._replace(live=sides[0], new=sides[1])


def _live_state(old: Resource | None, live: Resource | None, new: Resource) -> Body | None:
    if new.type == kinds.SECRET:  # A live Secret's values may have been withheld.
        live = None
    known = [side.body for side in (old, live) if side and not structure(side).mistyped]
    # A live object given in part, say for its status alone, says nothing of the rest.
    if not known or (not old and live and set(live.body) <= {"apiVersion", "kind", "metadata"}):
        return None
    body = merge_patch(*known) if len(known) == 2 else known[0]
    return immutable.as_created(new.type, defaulted(body, new.field_type))


def of_the_form(new: Resource, minor: int) -> Iterator[Refusal]:
    """What keeps a manifest from being read by its schema, as server-side apply does."""
    for field in lacking(new, minor):
        # A release after the table's may have added what the table does not know.
        if not field.is_known and (field.when or minor <= builtin.MINOR):
            yield Refusal(dotted(field.at, new.body), field.when or "is not a field of this kind")
    for at, list_type in structure(new).clashing:
        for key in repeated_keys(sequence(new.body, *at), list_type, Mode.SERVER):
            yield Refusal(dotted(at, new.body), f"has {code('/'.join(key))} more than once")


def _of_the_request(
    new: Resource, old: Resource | None, mode: Mode, minor: int
) -> Iterator[Refusal]:
    if mode is Mode.SERVER:
        yield from of_the_form(new, minor)
    for at, list_type in structure(new).clashing:
        items, field = sequence(new.body, *at), dotted(at, new.body)
        if mode is Mode.CLIENT and old and _misordered(sequence(old.body, *at), items, list_type):
            yield Refusal(field, "repeats a key in items apart, which cannot be patched in")
    if old and new.type == kinds.STORAGE_CLASS and new.body.get("parameters") == {}:
        yield Refusal("parameters", "is a literal `{}`, which counts as a change", immutable=True)


def _misordered(before: list[Json], after: list[Json], list_type: FieldType) -> bool:
    """Client-side apply gathers the changed items of one key, and may find them out of order.

    It matches the items of a repeated key from the last to the first.
    """
    key_of = partial(item_key, list_type=list_type, mode=Mode.CLIENT)
    had = grouped(before, key_of)
    patch = [
        key
        for key, items in grouped(after, key_of).items()
        for now, was in zip(items[::-1], chain(had.get(key, [])[::-1], repeat(None)), strict=False)
        if now != was
    ]
    order = map(key_of, after)
    return bool(before) and not all(key in order for key in patch)


def _invalid_alone(resource: Resource, minor: int) -> list[Refusal]:
    if (_invalid_alone, minor) not in resource.memo:
        found = _invalid(stored(resource), resource.field_type, minor)
        resource.memo[_invalid_alone, minor] = found
    return list(resource.memo[_invalid_alone, minor])


def _invalid(body: Body, field_type: FieldType, minor: int) -> list[Refusal]:
    found: list[Refusal] = []

    def walk(value: Json, value_type: FieldType, at: FieldPath) -> None:
        if value_type.form == "list":
            for index, item in enumerate(value):
                walk(item, value_type.child(), (*at, index))
        elif value_type.form == "struct":
            problems = list(field_rules.problems(value_type, value, minor))
            problems += gated_rules.problems(value_type.name, value, minor)
            if check := _CHECKS.get(value_type.name):
                problems += check(value)
            for field, reason in problems:
                found.append(Refusal(f"{dotted(at, body)}.{field}".strip("."), reason))
            for key, item in value.items():
                # The server checks a claim template only when it makes a claim from it.
                if isinstance(item, dict | list) and key != "volumeClaimTemplates":
                    walk(item, value_type.child(key), (*at, key))

    walk(body, field_type, ())
    name, wanted = string(body, "metadata", "name"), _NAMES.get(field_type.name, DNS_NAME)
    if name and not wanted.fits(name):
        found.append(Refusal("metadata.name", f"must be {wanted.called}"))
    return found
