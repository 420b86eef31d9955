"""A kustomization's patches, in a file of the planner's own.

They are PatchTransformers with targets, since those do not fail the build when an object is gone.
"""

import re
from collections.abc import Mapping
from pathlib import Path

from planner.analysis.diff.similarity import has_generated_name
from planner.analysis.graph.replay import SKIP_DRY_RUN
from planner.argocd.annotations import SYNC_OPTIONS, with_options
from planner.common.errors import PlannerError
from planner.edit.changeset import Changeset
from planner.kube import kinds
from planner.kube.inventory import Inventory
from planner.kube.resource import Resource, ResourceId
from planner.model.plan import Patch
from planner.render.kustomize import kustomization
from planner.render.kustomize.pins import repinned
from planner.system import files
from planner.yamlio import reader
from planner.yamlio.fields import (
    Body,
    from_pointer,
    mapping,
    mappings,
    merge_patch,
    pointer,
    sequence,
    string,
)
from planner.yamlio.style import Style

FILE_NAME = "planner-patches.yaml"
_ADDED = ("ServerSideApply=true", SKIP_DRY_RUN)
_REMOVED = ("Replace=true", "ServerSideApply=false")
_HEADER = "# Written by `planner apply`, which updates it at each version.\n"


def write(
    folder: Path,
    patches: Mapping[ResourceId, Patch],
    objects: Inventory,
    unpatched: Inventory,
    pins: Mapping[str, str],
    changes: Changeset,
) -> dict[ResourceId, Body]:
    """Merges with what it wrote before, and drops what no longer has an object.

    `unpatched` is the render without its file. Returns the annotations that the file now sets.
    """
    path = folder / FILE_NAME
    earlier, written, entries = _read(path, changes), {}, []
    for resource in objects:
        target = _target(resource, objects)
        notes = dict(earlier.get(_identity(target), {}))
        if resource.id in patches:
            notes |= patches[resource.id].annotations
        own = unpatched.get(resource.id) or resource
        if SYNC_OPTIONS in notes:
            # One annotation holds the chart's options too, which may have changed.
            had = str(notes[SYNC_OPTIONS]).split(",")
            added = tuple(option for option in _ADDED if option in had)
            removed = tuple(option for option in _REMOVED if option not in had)
            notes |= with_options(own, added, removed)
        written[resource.id] = notes
        needed = {key: value for key, value in notes.items() if own.annotations.get(key) != value}
        if needed:
            entries.append(_transformer(target, needed))
    text = _HEADER + "---\n".join(Style().block(entry, 0) + "\n" for entry in entries)
    if entries != [d.value for d in reader.documents(changes.text(path), FILE_NAME)]:
        changes.put(path, text.encode() if entries else None)

    def refer(body: Body) -> Body:
        return repinned(pins, _listing_own_file(body, bool(entries)))

    file = kustomization.file_in(folder) or folder / kustomization.FILE_NAMES[0]
    changes.edit_yaml(file, refer)
    return written


def _listing_own_file(kustomization: Body, is_wanted: bool) -> Body:
    listed = sequence(kustomization, "transformers")
    others = [entry for entry in listed if entry not in (FILE_NAME, f"./{FILE_NAME}")]
    is_listed = others != listed
    if is_listed == is_wanted:
        return kustomization
    wanted = [*listed, FILE_NAME] if is_wanted else others
    return mapping(merge_patch(kustomization, {"transformers": wanted or None}))


def _read(path: Path, changes: Changeset) -> dict[tuple[str, ...], Body]:
    text, name = changes.text(path), files.shown(path)
    if text and not text.startswith(_HEADER.strip()):
        raise PlannerError(f"{name}: was not written by the planner; move it out of the way")
    return {
        _identity(mapping(entry, "target")): {
            str(from_pointer(string(step, "path"), None)[-1]): step.get("value")
            for step in mappings(reader.single(string(entry, "patch"), name))
        }
        for entry, *_ in reader.documents(text, name)
    }


def _identity(target: Body) -> tuple[str, ...]:
    return tuple(string(target, key) for key in ResourceId._fields)


def _target(resource: Resource, objects: Inventory) -> Body:
    """Its fields are regular expressions. A generator's hash is added only after transformers."""
    group, kind, _, name = resource.id
    pattern = _escaped(name)
    if resource.type in kinds.DATA and has_generated_name(resource):
        pattern = _escaped(name.rpartition("-")[0]) + "(-[a-z0-9]{7,})?"
    namesakes = sum(other.id.name == name for other in objects.of_kind(resource.type))
    written = string(resource.body, "metadata", "namespace") or "default"
    namespace = written if namesakes > 1 else ""
    target = {"group": group, "kind": kind, "namespace": namespace, "name": pattern}
    return {key: value for key, value in target.items() if value}


def _escaped(name: str) -> str:
    return re.sub(
        r"[^\w:-]", lambda odd: f"[{odd[0]}]" if odd[0] == "." else re.escape(odd[0]), name
    )


def _transformer(target: Body, notes: Body) -> Body:
    """A removal adds first, since removing what a later version lacks would fail the build."""
    steps = []
    for key, value in sorted(notes.items()):
        path = pointer(("metadata", "annotations", key))
        steps.append({"op": "add", "path": path, "value": value or ""})
        if value is None:
            steps.append({"op": "remove", "path": path})
    name = re.sub("[^a-z0-9]+", "-", " ".join(_identity(target)).lower()).strip("-")
    return {
        "apiVersion": "builtin",
        "kind": "PatchTransformer",
        "metadata": {"name": name},
        "target": target,
        "patch": Style().block(steps, 0) + "\n",
    }
