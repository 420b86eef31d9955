"""Sets a chart's version where it is written."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from planner.argocd.application import revision_of
from planner.common.errors import PlannerError
from planner.common.text import code
from planner.edit.application_file import ApplicationFile
from planner.edit.changeset import Changeset
from planner.edit.made_application import MadeApplication
from planner.render.helm import lock_files
from planner.render.kustomize import kustomization
from planner.system import files
from planner.yamlio.edit import value_of
from planner.yamlio.fields import Body, FieldPath, Json, leaves, mappings, put
from planner.yamlio.writer import as_text


def set_revision(file: ApplicationFile, index: int, version: str, changes: Changeset) -> str:
    """In an ApplicationSet, the template's own version, or the element or file that gives it.

    Returns what the user must do, if it is written in none of those.
    """
    if isinstance(file, MadeApplication):
        return file.set_revision(index, version)
    application = file.reread() or file.application
    current, document = revision_of(application.sources[index]), application.document.value
    own: FieldPath = (*application.source_path(index), "targetRevision")
    edits = [partial(file.edit_document, partial(_with, own, version))]
    if application.is_generated:
        edits = [partial(file.edit_document, one) for one in _bumps(document, current, version)]
        for path in file.generator_files():
            text = changes.text(path)
            if current in text and not changes.encrypted_by(path):
                bumps = _bumps(value_of(text, files.shown(path)), current, version)
                edits += (partial(changes.edit_yaml, path, one) for one in bumps)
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


def _bumps(body: Json, current: str, version: str) -> list[Callable[[Body], Body]]:
    """One for each place where it has the version."""
    return [partial(_with, at, version) for at, value in leaves(body) if as_text(value) == current]


def _with(place: FieldPath, version: str, body: Body) -> Json:
    return put(body, place, version)


def pinned(pins: Mapping[str, str], key: str, body: Body) -> Body:
    """With those versions for the charts that it lists under `key`."""
    entries = mappings(body, key)
    now = [{**e, "version": pins[e["name"]]} if e.get("name") in pins else e for e in entries]
    return {**body, key: now} if now != entries else body


def set_pins(folder: Path, pins: Mapping[str, str], changes: Changeset) -> list[str]:
    """In a kustomization's `helmCharts`, or in an umbrella chart and its lock."""
    if path := kustomization.file_in(folder):
        changes.edit_yaml(path, partial(pinned, pins, "helmCharts"))
        return []
    stem = "requirements" if (folder / "requirements.yaml").is_file() else "Chart"
    chart, lock = folder / f"{stem}.yaml", folder / f"{stem}.lock"
    changes.edit_yaml(chart, partial(pinned, pins, "dependencies"))
    if lock.is_file():
        wanted = value_of(changes.text(chart), files.shown(chart))

        def locked(body: Body) -> Body:
            if not isinstance(body.get("dependencies"), list):
                raise PlannerError("the chart's lock file has no `dependencies`")
            body = pinned(pins, "dependencies", body)
            lists = (mappings(side, "dependencies") for side in (wanted, body))
            return {**body, "digest": lock_files.digest(*lists)}

        changes.edit_yaml(lock, locked)
    if any(folder.glob("charts/*.tgz")):
        return [f"Run {code(f'helm dependency build {files.shown(folder)}')} to renew `charts/`."]
    return []
