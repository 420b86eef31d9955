"""The list of changes that a plan shows."""

from collections.abc import Iterator

from planner.analysis.analysis import Analysis
from planner.argocd.annotations import PATCHED_KEYS
from planner.argocd.diff import Delta, comparable, deltas
from planner.common.passwords import HIDDEN
from planner.kube import kinds, secret_fields, secrets
from planner.kube.redaction import HELM_VALUES, SecretRegister
from planner.kube.resource import Resource
from planner.kube.server.defaults import Amount
from planner.model.plan import Change, FieldChange
from planner.yamlio.fields import FieldPath, Json, dotted, get, mapping, within

# What a Secret may show of its changes; anything else could be a value in the wrong place.
_PUBLIC_IN_SECRET = (("metadata",), ("type",), ("immutable",), ("apiVersion",), ("kind",))
_SECRETS_KEYS = (("data",), ("stringData",))


def changes(analysis: Analysis, register: SecretRegister) -> list[Change]:
    successors = {rename.new: rename for rename in analysis.renames.values()}
    found = []
    for new in analysis.desired:
        rename = successors.get(new.id)
        old = analysis.old.get(rename.old if rename else new.id)
        if old is None:
            found.append(Change("create", new.id, whole=_whole(new, True, analysis, register)))
            continue
        differing = [*deltas(old, new), *_sync_annotations(old, new)]
        random = analysis.random_fields(new) if differing else []
        folded = tuple(dict.fromkeys(str(delta.path[-1]) for delta in differing if delta.is_stamp))
        shown = differing
        if new.type == kinds.CRD and differing:
            shown = list(_beside_descriptions(differing))
            if len(shown) < len(differing):
                folded += ("descriptions",)
        fields = tuple(_shown(shown, old, new, random, register))
        if rename:
            found.append(Change("rename", new.id, old.id, fields, folded, rename.evidence))
        elif differing:
            found.append(Change("update", new.id, None, fields, folded))
    for key, how in analysis.removed.items():
        if (rename := analysis.renames.get(key)) is None:
            whole = _whole(analysis.old[key], False, analysis, register)
            found.append(Change("delete", key, removal=how, whole=whole))
        elif rename.new not in analysis.desired:
            found.append(Change("rename", rename.new, key, rename_evidence=rename.evidence))
    return sorted(found, key=lambda change: str(change.resource))


def _sync_annotations(old: Resource, new: Resource) -> Iterator[Delta]:
    """`deltas` leaves them out, so that a patched object still compares as itself."""
    for key in sorted(PATCHED_KEYS):
        if (was := old.annotations.get(key)) != (now := new.annotations.get(key)):
            yield Delta(("metadata", "annotations", key), was, now)


def _beside_descriptions(differing: list[Delta]) -> Iterator[Delta]:
    for path, *sides in differing:
        is_text = path[-1] == "description" and all(isinstance(s, str | None) for s in sides)
        was, now = map(_undescribed, sides)
        if not is_text and was != now:
            yield Delta(path, was, now)


def _undescribed(value: Json) -> Json:
    """A field that is itself named `description` has a schema, not a text, and stays."""
    if isinstance(value, dict):
        kept = ((k, v) for k, v in value.items() if k != "description" or not isinstance(v, str))
        return {key: _undescribed(item) for key, item in kept}
    return [_undescribed(item) for item in value] if isinstance(value, list) else value


def _whole(resource: Resource, is_new: bool, analysis: Analysis, register: SecretRegister) -> Json:
    """A CRD is without its descriptions."""
    again = analysis.upgrade.new.second_render if is_new else analysis.upgrade.old.second_render
    other = (again.get(resource.id) if again is not None else None) or resource
    whole = secret_fields.of_object(resource).whole

    def shown(value: Json, second: Json, path: FieldPath) -> Json:
        is_private = bool(path) and _is_private(resource, path)
        has_keys = isinstance(value, dict) and (not is_private or path in _SECRETS_KEYS)
        if has_keys and (value != second or is_private or _may_be_private(resource)):
            return {key: shown(v, get(second, key), (*path, key)) for key, v in value.items()}
        if (
            isinstance(value, list)
            and not is_private
            and (value != second or _may_be_private(resource))
        ):
            return [shown(v, get(second, n), (*path, n)) for n, v in enumerate(value)]
        key = next((step for step in reversed(path) if isinstance(step, str)), "")
        return HIDDEN if is_private or value != second else register.value(value, key, whole)

    if resource.type == kinds.CRD:
        return shown(_undescribed(resource.body), _undescribed(other.body), ())
    return shown(resource.body, other.body, ())


def _may_be_private(resource: Resource) -> bool:
    return resource.id.group == kinds.APPLICATION[0] or secrets.is_secret(resource.body)


def _is_private(resource: Resource, path: FieldPath) -> bool:
    if resource.id.group == kinds.APPLICATION[0]:
        return not HELM_VALUES.isdisjoint(path)
    return secrets.is_secret(resource.body) and not any(within(path, p) for p in _PUBLIC_IN_SECRET)


def _shown(
    differing: list[Delta],
    old: Resource,
    new: Resource,
    random: list[FieldPath],
    register: SecretRegister,
) -> Iterator[FieldChange]:
    """A value that is made up at each render is hidden as well: it may be a password."""
    for path, was, now in (delta for delta in differing if not delta.is_stamp):
        hidden = _is_private(new, path) or any(
            within(at, path) or within(path, at) for at in random
        )
        body = comparable(old if now is None else new)
        key = next((step for step in reversed(path) if isinstance(step, str)), "")
        before, after = [
            HIDDEN
            if value is not None and hidden
            else register.value(
                _written(value, side, path), key, secret_fields.of_object(side).whole
            )
            for value, side in ((was, old), (now, new))
        ]
        yield FieldChange(path, dotted(path, body), before, after)


def _written(value: Json, side: Resource, path: FieldPath) -> Json:
    """A whole block as its manifest has it, without the server's defaults."""
    raw = get(side.body, *path)
    if mapping(value) and mapping(raw) and get(comparable(side), *path) is value:
        return raw
    return str(value) if isinstance(value, Amount) else value
