"""Sets a chart's version where it is written."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from planner.argocd.application import revision_of
from planner.common.errors import PlannerError
from planner.common.text import code
from planner.edit.application_file import ApplicationFile
from planner.edit.changeset import Changeset
from planner.render.helm import lock_files
from planner.render.kustomize import kustomization
from planner.system import files
from planner.yamlio.edit import edit_map, value_of
from planner.yamlio.fields import Body, FieldPath, Json, leaves, mappings, put
from planner.yamlio.writer import as_text


def set_revision(file: ApplicationFile, index: int, version: str, changes: Changeset) -> str:
    """In an ApplicationSet, the template's own version, or the element or file that gives it.

    Returns what the user must do, if it is written in none of those.
    """
    application = file.reread() or file.application
    current, document = revision_of(application.sources[index]), application.document.value
    own: FieldPath = (*application.source_path(index), "targetRevision")
    edits = [partial(file.edit_document, partial(_with, own, version))]
    if application.is_generated:
        places = (at for at, value in leaves(document) if as_text(value) == current)
        edits = [partial(file.edit_document, partial(_with, at, version)) for at in places]
        for path in file.generator_files():
            edits += _edits_in(path, current, version, changes)
    for edit in edits:
        saved = changes.saved()
        edit()
        if (edited := file.reread()) and edited.body == put(application.body, own, version):
            return ""
        changes.restore(saved)
    return (
        f"The version is not written in {code(application.document.file)} itself: "
        f"set it to {code(version)} where the generator reads it."
    )


def _edits_in(path: Path, current: str, version: str, changes: Changeset) -> list[partial[None]]:
    """One for each place where the file has the version."""
    name, text = files.shown(path), changes.text(path)
    is_candidate = current in text and not changes.encrypted_by(path)
    found = leaves(value_of(text, name)) if is_candidate else ()
    return [
        partial(
            changes.edit,
            path,
            partial(edit_map, change=partial(_with, at, version), file=name),
        )
        for at, value in found
        if as_text(value) == current
    ]


def _with(place: FieldPath, version: str, body: Body) -> Json:
    return put(body, place, version)


def pinned(pins: Mapping[str, str], key: str, body: Body) -> Body:
    """With those versions for the charts that it lists under `key`."""
    entries = mappings(body, key)
    now = [{**e, "version": pins[e["name"]]} if e.get("name") in pins else e for e in entries]
    return {**body, key: now} if now != entries else body


def set_pins(folder: Path, pins: Mapping[str, str], changes: Changeset) -> list[str]:
    """In a kustomization's `helmCharts`, or in an umbrella chart and its lock."""

    def edit(path: Path, change: Callable[[Body], Body]) -> None:
        changes.edit(path, lambda text: edit_map(text, change, files.shown(path)))

    if path := kustomization.file_in(folder):
        edit(path, partial(pinned, pins, "helmCharts"))
        return []
    stem = "requirements" if (folder / "requirements.yaml").is_file() else "Chart"
    chart, lock = folder / f"{stem}.yaml", folder / f"{stem}.lock"
    edit(chart, partial(pinned, pins, "dependencies"))
    if lock.is_file():
        wanted = value_of(changes.text(chart), files.shown(chart))

        def locked(body: Body) -> Body:
            if not isinstance(body.get("dependencies"), list):
                raise PlannerError("the chart's lock file has no `dependencies`")
            body = pinned(pins, "dependencies", body)
            lists = (mappings(side, "dependencies") for side in (wanted, body))
            return {**body, "digest": lock_files.digest(*lists)}

        edit(lock, locked)
    if any(folder.glob("charts/*.tgz")):
        return [f"Run {code(f'helm dependency build {files.shown(folder)}')} to renew `charts/`."]
    return []
