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
_PUBLIC_IN_SECRET = (("metadata",), ("type",), ("immutable",), ("apiVersion",))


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
            old, new = (Resource(side.id, _undescribed(side.body)) for side in (old, new))
            shown = [*deltas(old, new), *_sync_annotations(old, new)]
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


def _undescribed(value: Json) -> Json:
    """A field that is itself named `description` has a schema, not a text, and stays."""
    if isinstance(value, dict):
        kept = ((k, v) for k, v in value.items() if k != "description" or not isinstance(v, str))
        return {key: _undescribed(item) for key, item in kept}
    return [_undescribed(item) for item in value] if isinstance(value, list) else value


def _whole(
    resource: Resource, is_new: bool, analysis: Analysis, register: SecretRegister
) -> tuple[FieldChange, ...]:
    """Not for a first install, nor for a CRD, nor where values could be in any field."""
    is_private = resource.id.group == kinds.APPLICATION[0] or secrets.is_secret(resource.body)
    if not analysis.old or resource.type == kinds.CRD or is_private:
        return ()
    again = analysis.upgrade.new.second_render if is_new else analysis.upgrade.old.second_render
    if again is not None and resource.id in again and again[resource.id].body != resource.body:
        return ()
    shown = (key for key in resource.body if key not in ("apiVersion", "kind", "metadata"))
    whole = secret_fields.of_object(resource).whole
    values = {key: register.value(resource.body[key], key, whole) for key in shown}
    return tuple(
        FieldChange((key,), key, None if is_new else value, value if is_new else None)
        for key, value in values.items()
    )


def _shown(
    differing: list[Delta],
    old: Resource,
    new: Resource,
    random: list[FieldPath],
    register: SecretRegister,
) -> Iterator[FieldChange]:
    """A value that is made up at each render is hidden as well: it may be a password."""
    for path, was, now in (delta for delta in differing if not delta.is_stamp):
        secret = secrets.is_secret(new.body) and not any(within(path, p) for p in _PUBLIC_IN_SECRET)
        values = new.id.group == kinds.APPLICATION[0] and not HELM_VALUES.isdisjoint(path)
        hidden = secret or values or any(within(at, path) or within(path, at) for at in random)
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
