"""Finds a `values.schema.json` that would have Helm read another file or URL."""

import json
import os
import re
from pathlib import Path

from planner.common.errors import PlannerError
from planner.model.not_checked import NotChecked, Reason
from planner.sources import chart_archives
from planner.system import files
from planner.system.workspace import Workspace
from planner.yamlio.fields import Json

NOT_VALIDATED = NotChecked(
    Reason.SCHEMA_NOT_USED,
    "The values were not checked against `values.schema.json`: it refers to another file or a URL, "
    "which a pull request may not have Helm read.",
)
_DEEPEST = 10
_INSIDE = re.compile("#.*|")
#: What each keyword that leads to another schema may hold. Helm has the drafts built in.
_ALLOWED = {
    **dict.fromkeys(("$ref", "$dynamicRef", "$recursiveRef"), _INSIDE),
    "$id": re.compile("#.*|https?://.*|"),
    "$schema": re.compile(
        r"https?://json-schema\.org/(draft-0[467]/|draft/20(19-09|20-12)/)?schema#?"
    ),
}


def reaches_outside(folder: Path, workspace: Workspace, depth: int = 0) -> bool:
    """In a chart or any subchart. A URL counts too, since its answer could name a file."""
    for parent, _, names in os.walk(folder, followlinks=True):
        for path in (Path(parent, name) for name in names):
            if path.name.endswith("values.schema.json") and _refers_outside(path):
                return True
            if path.suffix == ".tgz" and "charts" in str(path.relative_to(folder)):
                unpacked = chart_archives.unpack(path, workspace).parent
                if depth > _DEEPEST or reaches_outside(unpacked, workspace, depth + 1):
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
