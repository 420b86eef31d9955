"""The list of changes that a plan shows."""

from collections.abc import Iterator

from planner.argocd.pruning import Fate
from planner.diff.fields import Delta, comparable, deltas
from planner.diff.renames import Rename
from planner.kube import kinds, secrets
from planner.kube.fields import FieldPath, Json, dotted, get, mapping, within
from planner.kube.redaction import HELM_VALUES, Redactor
from planner.kube.resource import Resource, ResourceId
from planner.kube.server.defaults import Amount
from planner.model.plan import Change, FieldChange
from planner.model.upgrade import Upgrade
from planner.text import HIDDEN

_STAYS = {
    Fate.AWAITS_PRUNE: "stays until a sync prunes it",
    Fate.PROTECTED: "stays in the cluster: Prune=false",
    Fate.LEFT: "stays in the cluster: it is not pruned",
}
# What a Secret may show of its changes; anything else could be a value in the wrong place.
_PUBLIC_IN_SECRET = (("metadata",), ("type",), ("immutable",), ("apiVersion",))


def changes(
    upgrade: Upgrade, renames: dict[ResourceId, Rename], redactor: Redactor
) -> list[Change]:
    successors = {rename.new: rename for rename in renames.values()}
    found = []
    for new in upgrade.desired:
        rename = successors.get(new.id)
        old = upgrade.old.get(rename.old if rename else new.id)
        if old is None:
            found.append(Change("create", str(new.id)))
            continue
        differing = deltas(old, new)
        again = upgrade.again.get(new.id) if upgrade.again else None
        random = [delta.path for delta in deltas(again, new)] if again and differing else []
        fields = tuple(_shown(differing, old, new, random, redactor))
        folded = tuple(dict.fromkeys(str(delta.path[-1]) for delta in differing if delta.is_stamp))
        if rename:
            found.append(
                Change("rename", str(new.id), str(old.id), fields, folded, rename.evidence)
            )
        elif differing:
            found.append(Change("update", str(new.id), None, fields, folded))
    for key, fate in upgrade.removed.items():
        if key not in renames:
            found.append(Change("delete", str(key), note=_STAYS.get(fate, "")))
        elif renames[key].new not in upgrade.desired:
            found.append(
                Change("rename", str(renames[key].new), str(key), note=renames[key].evidence)
            )
    return sorted(found, key=lambda change: change.resource)


def _shown(
    differing: list[Delta],
    old: Resource,
    new: Resource,
    random: list[FieldPath],
    redactor: Redactor,
) -> Iterator[FieldChange]:
    """A value that is made up at each render is hidden as well: it may be a password."""
    for path, was, now in (delta for delta in differing if not delta.is_stamp):
        secret = secrets.is_secret(new.body) and not any(within(path, p) for p in _PUBLIC_IN_SECRET)
        values = new.id.group == kinds.APPLICATION[0] and not HELM_VALUES.isdisjoint(path)
        hidden = (
            secret or values or any(within(inner, path) or within(path, inner) for inner in random)
        )
        both = [
            HIDDEN
            if hidden and value is not None
            else redactor.value(_written(value, side, path), str(path[-1]))
            for value, side in ((was, old), (now, new))
        ]
        yield FieldChange(dotted(path, comparable(old if now is None else new)), *both)


def _written(value: Json, side: Resource, path: FieldPath) -> Json:
    """A whole block as its manifest has it, without the server's defaults."""
    raw = get(side.body, *path)
    if mapping(value) and mapping(raw) and get(comparable(side), *path) is value:
        return raw
    return str(value) if isinstance(value, Amount) else value
