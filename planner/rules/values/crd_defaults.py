"""The part of `default-changed` that is about the defaults in a CRD's schema."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress

from planner.analysis.analysis import Analysis
from planner.analysis.crds.schema_changes import OtherDefault, other_defaults
from planner.common.text import code, listing, shorten, verbatim
from planner.kube import crds
from planner.kube.resource import Resource
from planner.kube.server import managed_fields
from planner.model.findings import Hazard
from planner.yamlio.fields import Json, leaves, mapping, select, within

#: These follow the operator's own release.
_VERSION = re.compile(r"(?i).*(image|tag|version)")


def crd_defaults(analysis: Analysis) -> Iterator[Hazard]:
    for old, new in analysis.updated_crds():
        if not (found := _changed(old, new)):
            continue
        kind = crds.defined_kind(new.body)
        rest = analysis.cluster.rest
        objects = [*analysis.after.of_kind(kind), *(rest.of_kind(kind) if rest else ())]
        relying = sorted({r.id for r in objects if any(_leaves_out(r, one.at) for one in found)})
        is_unused = kind in analysis.cluster.complete and not objects
        sentences = [
            f"The default of {verbatim(one.at)} goes from {_shown(one.old)} to {_shown(one.new)}."
            for one in found[:3]
        ]
        if len(found) > 3:
            sentences.append(f"And {len(found) - 3} more.")
        if relying:
            sentences.append(f"It is left out in {listing(key.shown for key in relying)}.")
        has_value = any(one.new is not None for one in found)
        which = "another" if has_value else "no"
        yield Hazard(
            "warning" if relying or (has_value and not is_unused) else "note",
            new.id,
            f"will give {which} default to objects that leave a field out",
            " ".join(sentences),
            "Set the field in your objects. Those that exist keep their stored value until they "
            "are replaced or made again.",
            subjects=tuple(one.at for one in found),
        )


def _changed(old: Resource, new: Resource) -> list[OtherDefault]:
    had, found = crds.versions(old), dict[str, OtherDefault]()
    for name, version in crds.versions(new).items():
        if version.served and name in had:
            found |= {one.at: one for one in other_defaults(had[name].schema, version.schema)}
    return [one for one in found.values() if _matters(one)]


def _matters(default: OtherDefault) -> bool:
    """A default block that only gains fields is like a first default."""
    if _duration(default.old) and _duration(default.old) == _duration(default.new):
        return False
    kept = set(map(repr, leaves(default.new)))
    lost = [path for path, value in leaves(default.old) if repr((path, value)) not in kept]
    return any(not _VERSION.fullmatch(str((default.at, *path)[-1])) for path in lost)


def _duration(value: Json) -> str:
    """Go writes `1h` as `1h0m0s`. Empty if it is no duration."""
    is_one = isinstance(value, str) and re.fullmatch("([0-9]+[hms])+", value)
    return re.sub("(?<=[hm])0[ms]", "", value) if is_one else ""


def _leaves_out(resource: Resource, at: str) -> bool:
    """A live object shows the default, so it is what was applied, or is owned, that tells."""
    parent, _, field = at.rpartition(".")
    body = resource.body
    with suppress(ValueError):
        body = json.loads(resource.last_applied)
    if any(field not in mapping(block) for _, block in select(body, parent)):
        return True
    applied = [e for e in managed_fields.entries(resource.body) if e.get("operation") == "Apply"]
    owned = [path for e in applied for path in managed_fields.paths(e.get("fieldsV1"), body)]
    present = (path for path, _ in select(body, at) if applied)
    return any(not any(within(o, path) or within(path, o) for o in owned) for path in present)


def _shown(value: Json) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return "none" if value is None else code(shorten(text, 80))
