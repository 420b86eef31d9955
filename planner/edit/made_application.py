"""Edits of an Application that a chart or a kustomization makes, in the files that it is made from.

Where a field comes from is found by trying: each likely place is edited, and the Application is
made again to see whether the edit arrived.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from pathlib import Path

from planner.argocd.application import Application, is_same_source, revision_of
from planner.common import globs
from planner.common.errors import PlannerError
from planner.common.text import code, listing
from planner.edit import chart_templates
from planner.edit.application_file import ApplicationFile
from planner.edit.changeset import Changeset
from planner.edit.values_places import Spot
from planner.load.target import Named, UpgradeTarget
from planner.render.source import ResolvedSource
from planner.system import files
from planner.values.shapes import parsed
from planner.yamlio import reader
from planner.yamlio.edit import edit_map, value_of
from planner.yamlio.fields import (
    Body,
    FieldPath,
    Json,
    dotted,
    get,
    leaves,
    mapping,
    put,
    string,
    within,
    without,
)
from planner.yamlio.pieces import Piece, pieces
from planner.yamlio.places import Place
from planner.yamlio.writer import as_text

_MOST_TRIES = 24
_PROBE = "planner-probe"


def application_file(target: UpgradeTarget, changes: Changeset) -> ApplicationFile | None:
    if (application := target.new.context.application) is None:
        return None
    if target.named and not target.request.application:
        return MadeApplication(application, target.named, target, changes)
    return ApplicationFile(application, target, changes)


class MadeApplication(ApplicationFile):
    def __init__(
        self, application: Application, named: Named, target: UpgradeTarget, changes: Changeset
    ) -> None:
        super().__init__(application, target, changes)
        self._named = named
        found = (*named.made_from, *(self.generator_files() if application.is_generated else ()))
        self._files = [path for path in found if path.is_file() and not changes.encrypted_by(path)]

    def marked(self, below: FieldPath) -> list[FieldPath]:
        """A render has no comments, so what the planner added earlier stays."""
        return []

    def edit(self, change: Callable[[Body], Body], marked: re.Pattern[str] | None = None) -> None:
        first = (self.reread() or self.application).body
        for path, value in _differences(first, change(first), ()):
            body = (self.reread() or self.application).body
            writes = (
                partial(spot.set, self._changes, partial(with_value, rest, value))
                for spot, rest in self._candidates(body, path)
            )
            if not self._first(writes, partial(_has_only, body, path, value)):
                raise PlannerError(
                    f"nothing was written, since no place in {self._places} sets "
                    f"{code(dotted(path))} of {code(self.application.name)}. "
                    "Make the change that `planner plan` prints by hand"
                )

    def path_of(self, at: ResolvedSource, *below: str | int) -> FieldPath:
        app = self.application
        index = next((n for n, one in enumerate(app.sources) if is_same_source(one, at.source)), 0)
        return *app.source_path(index), *below

    def spot(self, at: ResolvedSource, *below: str | int) -> Spot | None:
        app, path = self.application, self.path_of(at, *below)
        for spot, rest in islice(self._candidates(app.body, path), _MOST_TRIES):
            held = get(self._value_at(spot), *rest)
            own = replace(spot, path=(*spot.path, *rest), is_text=isinstance(held, str))
            probe, saved = (
                partial(with_value, (_PROBE,) if "parameters" not in below else ("name",), _PROBE),
                self._changes.saved(),
            )
            if self._first(
                [partial(own.set, self._changes, probe)],
                lambda body: _PROBE in repr(get(body, *path)),
            ):
                self._changes.restore(saved)
                return own
        return None

    def pieces(self) -> list[tuple[Spot, Piece]]:
        """Of all that it is made from, each with its document."""
        return [(spot, piece) for file in self._files for spot, piece in self._pieces(file)]

    def set_revision(self, index: int, version: str) -> str:
        """Returns what the user must do, if it is written nowhere that we can tell."""
        app = self.reread() or self.application
        current = revision_of(app.sources[index])
        path = (*app.source_path(index), "targetRevision")
        wanted = put(app.body, path, version)
        writes = chain(self._in_own_patch(path, version), self._bumps(current, version))
        if self._first(writes, lambda body: body == wanted):
            return ""
        return f"The version was not found in {self._places}: set it to {code(version)} yourself."

    @property
    def _places(self) -> str:
        return listing((code(files.shown(path)) for path in self._files), 3) or code(
            self._named.home
        )

    def _first(
        self, writes: Iterable[Callable[[], None]], is_right: Callable[[Body], bool]
    ) -> bool:
        """Keeps the first that makes the Application right."""
        for write in islice(writes, _MOST_TRIES):
            saved = self._changes.saved()
            with suppress(PlannerError):
                write()
                if (made := self.reread()) and is_right(made.body):
                    return True
            self._changes.restore(saved)
        return False

    def _in_own_patch(self, path: FieldPath, version: str) -> Iterator[Callable[[], None]]:
        """An overlay's patch wins over the base that others share."""
        for file in self._files:
            if not self._changes.readers(file) and not chart_templates.is_template(file):
                for spot, value in self._nodes(file):
                    if not spot.path and self._may_be_own(value) and value["kind"] == "Application":
                        yield partial(spot.set, self._changes, partial(with_value, path, version))

    def _bumps(self, current: str, version: str) -> Iterator[Callable[[], None]]:
        """Where other environments share a default, this one's values get their own version."""
        own, changes = self._named.own_values, self._changes
        for path in self._files:
            text = changes.text(path)
            if own and own != path and changes.readers(path):
                for spot, value in self._nodes(path):
                    if not isinstance(value, dict | list) and as_text(value) == current:
                        yield partial(
                            changes.edit_yaml, own, partial(with_value, spot.path, version)
                        )
            found = (
                re.finditer(rf"(?<![\w.-]){re.escape(current)}(?![\w.-])", text)
                if current
                else iter(())
            )
            for match in sorted(found, key=partial(_distance, self.application.name)):
                for written in (version, f'"{version}"'):  # Unquoted, 1.10 is a number.
                    bumped = text[: match.start()] + written + text[match.end() :]
                    yield partial(changes.edit, path, partial(_always, bumped))

    def _candidates(self, body: Body, path: FieldPath) -> Iterator[tuple[Spot, FieldPath]]:
        """Places that look like the field or a map above it, each with the rest of the way."""
        nodes = [node for file in self._files for node in self._nodes(file)]
        nodes.sort(key=lambda node: self.application.name not in node[0].path)
        for size in range(len(path), 1, -1):
            if wanted := _opened(_at(body, path[:size])):
                yield from (
                    (spot, path[size:])
                    for spot, value in nodes
                    if _is_part_of(_opened(value), wanted)
                )
        for spot, value in nodes:
            if not spot.path and self._may_be_own(value):
                yield (
                    spot,
                    (*(("spec", "template") if value["kind"] != body["kind"] else ()), *path),
                )

    def _may_be_own(self, value: Json) -> bool:
        """A kustomization may add to its name, and a template may fill it in."""
        pattern = chart_templates.MARK.sub("*", string(value, "metadata", "name"))
        own = self.application.document.value
        is_named = globs.matches(string(own, "metadata", "name"), f"*{pattern}*")
        return get(value, "kind") == own["kind"] and is_named

    def _pieces(self, file: Path) -> Iterator[tuple[Spot, Piece]]:
        name, text = files.shown(file), self._changes.text(file)
        text = chart_templates.masked(text) if chart_templates.is_template(file) else text
        with suppress(PlannerError):  # Not all of these files are YAML.
            for number, chunk in enumerate(reader.chunks(text, name)):
                for piece in pieces(value_of(chunk.text, name), Place(name, chunk.text)):
                    yield Spot(file.resolve(), number, ()), piece

    def _nodes(self, file: Path) -> Iterator[tuple[Spot, Json]]:
        """But for those inside a text."""
        for spot, piece in self._pieces(file):
            if piece.place.path == piece.path:
                yield replace(spot, path=piece.path), piece.value

    def _value_at(self, spot: Spot) -> Json:
        return next((value for one, value in self._nodes(spot.file) if one == spot), None)


def _opened(value: Json) -> Json:
    """`values: |` counts as the map that it holds."""
    return (mapping(parsed(value)) or value) if isinstance(value, str) and ": " in value else value


def _at(value: Json, path: FieldPath) -> Json:
    for step in path:
        value = get(_opened(value), step)
    return value


def _has_only(before: Body, path: FieldPath, value: Json, body: Body) -> bool:
    """It has that value, and nothing else has changed."""
    changed = (at for at, _ in _differences(before, body, ()))
    return _at(body, path) == value and all(within(at, path) or within(path, at) for at in changed)


def _is_part_of(part: Json, whole: Json) -> bool:
    """A maker may add to what it is given, and fill in what is a template."""
    found = list(leaves(part))
    if not found or not isinstance(part, type(whole)):
        return False
    is_filled = re.compile(rf"\{{\{{|{chart_templates.MARK.pattern}").search
    fixed = [(path, value) for path, value in found if not is_filled(str(value))]
    return bool(fixed) and all(get(whole, *path) == value for path, value in fixed)


def _differences(old: Json, new: Json, at: FieldPath) -> Iterator[tuple[FieldPath, Json]]:
    """Each value or list that changes. None is for one that goes."""
    old, new = _opened(old), _opened(new)
    if isinstance(new, dict) and new and isinstance(old, dict | None):
        for key in {**mapping(old), **new}:
            yield from _differences(get(old, key), new.get(key), (*at, key))
    elif isinstance(old, list) and isinstance(new, list) and at[-1] == "sources":
        for index, item in enumerate(new):
            yield from _differences(get(old, index), item, (*at, index))
    elif old != new:
        yield at, new


def with_value(path: FieldPath, new: Json, value: Json) -> Json:
    """Also where the way leads into a text of YAML."""
    for size in range(len(path)):
        if isinstance(text := get(value, *path[:size]), str):
            return put(
                value, path[:size], edit_map(text, partial(with_value, path[size:], new), "values")
            )
    return without(value, path) if new is None else put(value, path, new)


def _always(text: str, _: str) -> str:
    return text


def _distance(name: str, match: re.Match[str]) -> int:
    """From the last mention of the name before it."""
    found = match.string.rfind(name, 0, match.start())
    return match.start() - found if found >= 0 else len(match.string)
