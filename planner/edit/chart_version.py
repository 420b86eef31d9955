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
from planner.render.helm import charts, lock_files
from planner.render.kustomize import kustomization
from planner.render.kustomize.pins import image_key, image_of, repinned, with_chart_versions
from planner.render.source import ResolvedSource
from planner.sources.chart_archives import metadata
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


def set_pins(at: ResolvedSource, changes: Changeset) -> None:
    """In a kustomization and its bases, or in an umbrella chart, its lock and its archives."""
    if not kustomization.file_in(at.path):
        _in_umbrella(at.path, at.pins, changes)
        return
    own, *bases = filter(None, map(kustomization.file_in, at.kustomize_inputs().folders))
    changes.edit_yaml(own, partial(repinned, at.pins))
    for base in bases:
        pins = dict(at.pins)
        for entry in mappings(kustomization.read(base.parent), "images"):
            # An overlay can have a tag of its own, and leave the base to the others.
            if changes.readers(base) and image_key(image := image_of(entry)) in pins:
                tag = pins.pop(image_key(image))
                changes.edit_yaml(own, partial(_with_image, image.repository, tag))
        changes.edit_yaml(base, partial(repinned, pins))


def _with_image(name: str, tag: str, body: Body) -> Body:
    entries = mappings(body, "images")
    is_set = any(image_of(entry).repository == name and "newTag" in entry for entry in entries)
    return body if is_set else {**body, "images": [*entries, {"name": name, "newTag": tag}]}


def _in_umbrella(folder: Path, pins: Mapping[str, str], changes: Changeset) -> None:
    stem = "requirements" if (folder / "requirements.yaml").is_file() else "Chart"
    chart, lock = folder / f"{stem}.yaml", folder / f"{stem}.lock"
    changes.edit_yaml(chart, partial(with_chart_versions, pins, "dependencies"))
    wanted = mappings(value_of(changes.text(chart), files.shown(chart)), "dependencies")

    def locked(body: Body) -> Body:
        if not isinstance(body.get("dependencies"), list):
            raise PlannerError("the chart's lock file has no `dependencies`")
        body = with_chart_versions(pins, "dependencies", body)
        return {**body, "digest": lock_files.digest(wanted, mappings(body, "dependencies"))}

    if lock.is_file():
        changes.edit_yaml(lock, locked)
    for dependency in (one for one in wanted if one.get("name") in pins):
        _renew_archive(folder, dependency, changes)


def _renew_archive(folder: Path, dependency: Body, changes: Changeset) -> None:
    """Helm renders what is in charts/, whichever version Chart.yaml names."""
    name, workspace = dependency["name"], changes.workspace
    for entry, chart in charts.vendored(folder, workspace).items():
        if metadata(chart).get("name") != name:
            continue
        if entry.is_dir():
            raise PlannerError(
                f"nothing was written, since Helm would go on rendering {files.shown(entry)}. "
                "Delete that copy of the chart, or replace it by hand"
            )
        archive = charts.dependency_repository(dependency, workspace).archive(dependency["version"])
        changes.put(entry, None)
        changes.put(entry.with_name(archive.name), archive.read_bytes())
