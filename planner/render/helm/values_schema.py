"""A chart whose `values.schema.json` would have Helm read another file or URL.

A pull request may not have it do that. So we fetch what is at a URL ourselves, and give Helm a
schema that holds all of it.
"""

import json
import os
import re
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urldefrag, urljoin

from planner.common.errors import PlannerError
from planner.common.text import code, decode, listing
from planner.model.not_checked import NotChecked, Reason
from planner.sources import chart_archives
from planner.sources.git import public
from planner.system import files
from planner.system.workspace import Workspace
from planner.yamlio.fields import Body, Json, mapping, string

_DEEPEST, _MOST_URLS = 10, 100
_REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")
#: What each keyword that leads to another schema may hold. Helm has the drafts built in.
_ALLOWED = {
    **dict.fromkeys(_REFERENCES, re.compile("#.*|")),
    "$id": re.compile("#.*|https?://.*|"),
    "$schema": re.compile(
        r"https?://json-schema\.org/(draft-0[467]/|draft/20(19-09|20-12)/)?schema#?"
    ),
}
_FETCHED = "fetched-by-planner"


class SelfContained(NamedTuple):
    folder: Path
    #: What could not be fetched.
    missing: tuple[str, ...] = ()

    def note(self, values: object) -> NotChecked:
        """It is new if the schemas or these values change."""
        schemas = [p.read_bytes() for p in sorted(self.folder.rglob("values.schema.json"))]
        basis = sha256(repr((schemas, values)).encode()).hexdigest()
        parts = listing(code(public(name)) for name in self.missing)
        message = (
            f"Some values were not checked against `values.schema.json`: {parts} could not be read."
        )
        return NotChecked(
            Reason.SCHEMA_NOT_USED, message, "Run `planner check` on the branch.", basis
        )


def self_contained(folder: Path, workspace: Workspace, stand_in: bool = True) -> SelfContained:
    """A copy, if need be. What is missing accepts anything or, without `stand_in`, nothing."""

    def make() -> SelfContained:
        if not _reaches_outside(folder, workspace):
            return SelfContained(folder)
        return in_place(
            files.copy_folder(folder, workspace.folder() / "chart"), workspace, stand_in
        )

    return workspace.once(("self-contained", folder, stand_in), make)


def in_place(copy: Path, workspace: Workspace, stand_in: bool = True) -> SelfContained:
    return SelfContained(copy, tuple(dict.fromkeys(_rewrite(copy, workspace, stand_in, 0))))


def _rewrite(folder: Path, workspace: Workspace, stand_in: bool, depth: int) -> Iterator[str]:
    for path in list(_schemas_and_archives(folder)):
        if path.suffix == ".json" and _refers_outside(path):
            bundle = _Bundle(workspace, stand_in)
            text = json.dumps(bundle.of(path))
            path.unlink()
            path.write_text(text, encoding="utf-8")
            yield from bundle.missing
        elif path.suffix == ".tgz":
            if depth > _DEEPEST:
                raise PlannerError(f"{path.name}: its charts are nested too deep")
            if _reaches_outside(unpacked := chart_archives.unpack(path, workspace), workspace):
                path.unlink()
                copy = files.copy_folder(unpacked, path.with_suffix(".unpacked"))
                yield from _rewrite(copy, workspace, stand_in, depth + 1)


class _Bundle:
    def __init__(self, workspace: Workspace, stand_in: bool) -> None:
        self._workspace = workspace
        self._stand_in: Body = {} if stand_in else {"not": {}}
        #: By URL, the pointer to its place in the whole. Empty if it cannot be had.
        self._places: dict[str, str] = {}
        self._parts: Body = {}
        self.missing: list[str] = []

    def of(self, path: Path) -> Body:
        try:
            root = mapping(json.loads(files.read_text(path)))
            base = urldefrag(string(root, "$id")).url
            self._places[base] = "#"
            whole = mapping(self._inlined(root, base))
        except (ValueError, RecursionError, PlannerError):
            self.missing.append(path.name)
            return self._stand_in
        if _ALLOWED["$schema"].fullmatch(string(root, "$schema")):
            whole["$schema"] = root["$schema"]
        return whole | {
            "definitions": mapping(whole, "definitions") | {_FETCHED: {"definitions": self._parts}}
        }

    def _inlined(self, value: Json, base: str) -> Json:
        if isinstance(value, list):
            return [self._inlined(item, base) for item in value]
        if not isinstance(value, dict):
            return value
        found = {}
        for key, item in value.items():
            if key not in _ALLOWED or not isinstance(item, str):
                found[key] = self._inlined(item, base)
            elif key in _REFERENCES:
                if not (pointer := self._pointer(urljoin(base, item))):
                    return self._stand_in
                found["$ref"] = pointer
        return found

    def _pointer(self, reference: str) -> str:
        """Empty if it leads to nothing that we may read."""
        url, fragment = urldefrag(reference)
        if url not in self._places:
            self._fetch(url)
        if (place := self._places[url]) and fragment[:1] in ("", "/"):
            return place + fragment
        self.missing.append(reference if place else url)
        return ""

    def _fetch(self, url: str) -> None:
        from planner.sources.downloads import download

        name, self._places[url] = str(len(self._places)), ""
        if re.match("https?://", url) and len(self._places) <= _MOST_URLS:
            try:
                document = json.loads(
                    decode(
                        self._workspace.once(
                            ("schema", url), lambda: download(url, self._workspace)
                        )
                    )
                )
            except (ValueError, PlannerError):
                return
            self._places[url] = f"#/definitions/{_FETCHED}/definitions/{name}"
            self._parts[name] = self._inlined(document, url)


def _schemas_and_archives(folder: Path) -> Iterator[Path]:
    for parent, _, names in os.walk(folder, followlinks=True):
        for path in (Path(parent, name) for name in names):
            is_subchart = path.suffix == ".tgz" and "charts" in str(path.relative_to(folder))
            if is_subchart or path.name.endswith("values.schema.json"):
                yield path


def _reaches_outside(folder: Path, workspace: Workspace, depth: int = 0) -> bool:
    """In a chart or any subchart. A URL counts too, since its answer could name a file."""
    for path in _schemas_and_archives(folder):
        if path.suffix == ".tgz":
            unpacked = chart_archives.unpack(path, workspace).parent
            if depth > _DEEPEST or _reaches_outside(unpacked, workspace, depth + 1):
                return True
        elif _refers_outside(path):
            return True
    return False


def _refers_outside(path: Path) -> bool:
    outside = []

    def look(pairs: list[tuple[str, Json]]) -> None:
        for key, value in pairs:
            if key in _ALLOWED and isinstance(value, str) and not _ALLOWED[key].fullmatch(value):
                outside.append(value)

    try:
        json.loads(files.read_text(path) or "{}", object_pairs_hook=look)
    except (ValueError, RecursionError, PlannerError):
        return True  # Helm may read more of it than we can.
    return bool(outside)
